/*
 * output.h
 *		The table that a transform fills, and the rows that it gives.
 *
 * With a transform, the sinks read events as they would without one, but the
 * target's set, descriptor and key are those of "message".  Each change is then
 * turned into one for the output: the columns that the query returns, with the
 * table's names and types.  Only that is written, or kept in a key's history.
 */
#ifndef SR_PIPELINE_SINK_OUTPUT_H
#define SR_PIPELINE_SINK_OUTPUT_H

#include "pipeline/sink/target.h"
#include "pipeline/transform/transform.h"

typedef struct SrTransformOutput
{
	SrTargetTable table; /* has only a pipeline, a set, columns and a key */

	/* NULL and NIL until a schema has told what a message is */
	SrTransform *transform;
	List *message; /* SrColumns */
	List *columns; /* SrColumns that are filled */
	List *results; /* for each of those, its position in the query's result */

	/* For each of the key's columns; NIL until messages have told the key */
	List *key_in_message;
	List *key_in_table;
	List *key_fields; /* positions in a framed key's set, or -1 */

	/* Columns that the table had before their field came, with a default */
	List *awaiting;
} SrTransformOutput;

/* What describes the rows that reach the table */
static inline SrTargetTable *
SrWrittenTable(SrTargetTable *target)
{
	return target->output != NULL ? &target->output->table : target;
}

/* output.c */

/* Takes over the set of the table's columns, and gives the target another. */
extern void SrOutputOpen(SrTargetTable *target);

/*
 * Plan the query for the message's columns as they are, and give the output's
 * set its columns.  Returns false if no schema has been met.
 */
extern bool SrOutputFit(SrTargetTable *target);

/* Without this, a misspelled field would load nulls unnoticed. */
extern void SrOutputWarn(const SrTransformOutput *output);

/* Once the table is altered: give the old rows the awaited defaults. */
extern void SrOutputFillDefaults(SrTransformOutput *output);

/* SrTargetDescribe, for both the message and the table */
extern void SrOutputDescribe(SrTargetTable *target);

/* output_key.c */

/* The columns that a message has only from its key_column */
extern List *SrKeyOnlyColumns(const SrTargetTable *target);

/* Find the key's columns, and set the pipeline's target_key to them. */
extern void SrOutputFindKey(SrTargetTable *target);

/* output_rows.c */

typedef struct SrOutputRun SrOutputRun;

/* Like SrTransformStart */
extern SrOutputRun *SrOutputStart(const SrTargetTable *target);

/* Turn a message's change into the table's, or skip its event. */
extern bool SrOutputChange(SrOutputRun *run, SrChange *change, SrError *error);

#endif
