/*
 * merge_plan.h
 *		Planning the statements that find a target's rows by their keys.
 */
#ifndef SR_PIPELINE_KEYED_MERGE_PLAN_H
#define SR_PIPELINE_KEYED_MERGE_PLAN_H

#include "base/sql.h"
#include "pipeline/sink/target.h"

/* What about a target bears on how its rows are written */
typedef struct SrTargetShape
{
	/* Of the table and its partitions */
	List *leaves;
	bool has_other_unique; /* or exclusion constraint: one that lacks the key */
	bool has_triggers;	   /* as foreign keys do */

	bool passes_values; /* a write may free a unique value for the next */

	/* Whether it matters in which order different keys' rows are written */
	bool sees_order;

	bool is_sharded; /* see table/citus.h */
	bool is_partitioned;
	bool is_pruned;		  /* a key tells which partition has its row */
	bool has_own_columns; /* that no event fills */

	/* Positions outside the key that are GENERATED ALWAYS AS IDENTITY */
	List *identities;

	/* Positions in the key whose equal values may be spelled differently */
	List *respelled;

	List *updated; /* the positions that an update sets */

	bool has_many_rows; /* a key may have several */
	List *row_key;		/* positions of a unique index's columns; may be NIL */
} SrTargetShape;

/* The flag says whether an event may give its key several rows. */
extern SrTargetShape SrTargetShapeOf(const SrTargetTable *target,
									 bool gives_many_rows);

/* As has_other_unique, but leaves out what only a partition has */
extern bool SrHasOtherUnique(Oid table, List *key);

/* Plan a statement so that it looks up each key in turn. */
extern void SrPlanToProbe(const SrTargetTable *target, SrStatement *statement);

/* Plan it so that it reads the whole target once. */
extern void SrPlanToScan(SrStatement *statement);

/* Whether that is the quicker way to find so many keys */
extern bool SrScanIsQuicker(const SrTargetShape *shape, int64 keys);

#endif
