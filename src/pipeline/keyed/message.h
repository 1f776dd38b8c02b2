/*
 * message.h
 *		Decoding a keyed event's message once, for all that is needed of it.
 *
 * A message has parts: the target's row, the fields that order it and, in
 * Debezium's envelope, the operation and the key under "before".  Which of them
 * an event needs shows only as they are read, and a fault in any other must not
 * fail it.  So each part is converted when it is asked for.  If the body cannot
 * be read for all parts together, it is read again for each one that is needed.
 */
#ifndef SR_PIPELINE_KEYED_MESSAGE_H
#define SR_PIPELINE_KEYED_MESSAGE_H

#include "pipeline/sink/target.h"

typedef struct SrMessageReader SrMessageReader;
typedef struct SrMessagePart SrMessagePart;

/*
 * The target must be described.  Gives the part for its decoded columns.  Add
 * the others before the first event.
 */
extern SrMessageReader *SrMessageReaderCreate(const SrTargetTable *target,
											  SrMessagePart **row);

/* The key's columns, from their fields under "before" in place of "after" */
extern SrMessagePart *SrMessageAddOldKey(SrMessageReader *reader);

/* One column, for the field at a path */
extern SrMessagePart *SrMessageAddField(SrMessageReader *reader, List *path,
										Oid typid);

/* Turn to another event. */
extern void SrMessageStart(SrMessageReader *reader, const SrEvent *event);

/* For base, see SrRowPlanFill.  A tombstone leaves the row untouched. */
extern bool SrReadPart(SrMessagePart *part, const SrRow *base, SrRow *row,
					   SrError *error);

/*
 * Read the target's row, whose part starts at this position in it.  A column
 * that holds a placeholder is left null, and marked in the change.
 */
extern bool SrReadRow(SrMessagePart *part, int first, SrChange *change,
					  SrError *error);

/* A field as it was read, until the next call.  A tombstone's is absent. */
extern bool SrReadCell(SrMessagePart *part, const SrValue **cell,
					   SrError *error);

/* The type of the field just read, or NULL if the schema does not give one */
extern const SrType *SrCellType(const SrMessagePart *part);

static inline bool
SrReadField(SrMessagePart *part, NullableDatum *field, SrError *error)
{
	field->isnull = true;
	return SrReadPart(part, NULL, &(SrRow){&field->value, &field->isnull},
					  error);
}

#endif
