/*
 * heap_merge.h
 *		The merge's quick path: probing the key's index, and writing the heap.
 */
#ifndef SR_PIPELINE_KEYED_HEAP_MERGE_H
#define SR_PIPELINE_KEYED_HEAP_MERGE_H

#include "pipeline/keyed/merge.h"

typedef struct SrHeapMerge SrHeapMerge;

/*
 * Returns NULL unless the effect would be just that of the caller's MERGE.
 * Begin and end in the same subtransaction.
 */
extern SrHeapMerge *SrHeapMergeBegin(const SrTargetTable *target,
									 const SrTargetShape *shape);

/*
 * As SrMergeAdd.  Returns false, and leaves the row to MERGE, if another
 * transaction has changed it in the meantime.
 */
extern bool SrHeapMergeAdd(SrHeapMerge *heap, SrMergeAction action,
						   const SrRow *row, const bool *keep);

/* The same for a shape with has_many_rows, as SrMergeAddAt */
extern bool SrHeapMergeAddAt(SrHeapMerge *heap, SrMergeAction action,
							 const SrRow *row, const bool *keep,
							 ItemPointer at);
extern void SrHeapMergeEnd(SrHeapMerge *heap);

#endif
