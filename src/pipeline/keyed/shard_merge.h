/*
 * shard_merge.h
 *		The merge's way of writing to a table whose rows are on other servers.
 */
#ifndef SR_PIPELINE_KEYED_SHARD_MERGE_H
#define SR_PIPELINE_KEYED_SHARD_MERGE_H

#include "pipeline/keyed/merge.h"

typedef struct SrShardMerge SrShardMerge;

/* It serves one transaction. */
extern SrShardMerge *SrShardMergeCreate(const SrTargetTable *target,
										const SrTargetShape *shape);

/* Run a statement that reads the changes; see merge_sql.h. */
extern SrRows SrShardMergeExecute(const SrShardMerge *merge,
								  const SrStatement *statement);

/*
 * Where a key may have many rows, each change names its row by the shape's
 * row_key, and SR_MERGE_WRITE always inserts.
 */
extern void SrShardMergeApply(const SrShardMerge *merge,
							  EphemeralNamedRelation changes, bool keeps);

#endif
