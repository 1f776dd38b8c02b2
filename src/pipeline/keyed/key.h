/*
 * key.h
 *		An event's key: from its key column, or else from its message.
 */
#ifndef SR_PIPELINE_KEYED_KEY_H
#define SR_PIPELINE_KEYED_KEY_H

#include "pipeline/keyed/message.h"

typedef struct SrKeyReader SrKeyReader;

/*
 * The target must be described, and have its key.  old_key is the part in which
 * a delete has its key, or NULL.
 */
extern SrKeyReader *SrKeyReaderCreate(SrTargetTable *target,
									  SrMessagePart *old_key);

/* Fill the key's columns in the event's row, and pack them as its key. */
extern bool SrReadKey(SrKeyReader *reader, SrChange *change, SrError *error);

/* For an update: set replaced, if its before image has another key. */
extern void SrReadReplacedKey(SrKeyReader *reader, SrChange *change);

/* Fails, for an event that comes while the target has no key yet. */
extern bool SrExplainMissingKey(SrTargetTable *target, const SrEvent *event,
								SrError *error);

#endif
