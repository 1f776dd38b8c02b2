/*
 * result_relation.h
 *		The executor's state for a table that we write without a plan.
 */
#ifndef SR_RESULT_RELATION_H
#define SR_RESULT_RELATION_H

#include "nodes/execnodes.h"

#if PG_VERSION_NUM < 160000
typedef bool TU_UpdateIndexes;
#define TU_None false
#define TU_All true
#endif

/*
 * With the table's indexes open, until ExecCloseIndices.  It has no triggers.
 */
extern ResultRelInfo *SrOpenResultRelation(Relation table);

/*
 * Index a row that has been stored.  Returns the deferrable constraints that it
 * may violate.  The flag is for an update's TU_Summarizing.
 */
extern List *SrIndexRow(ResultRelInfo *result, TupleTableSlot *slot,
						EState *estate, bool only_summarizing);

#endif
