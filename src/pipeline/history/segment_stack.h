/*
 * segment_stack.h
 *		All of a pipeline's segments, of which the newest that has a key counts.
 *
 * Changing histories in place would rewrite a page for almost every key.  So a
 * batch adds a segment instead, and segments of like size are merged, which
 * keeps their number logarithmic in that of the keys.
 *
 * A merge moves entries, in the order of their keys, into a new segment that
 * lies just above its inputs.  It can thus stop after any key, and so a large
 * one is spread over many batches.
 */
#ifndef SR_PIPELINE_HISTORY_SEGMENT_STACK_H
#define SR_PIPELINE_HISTORY_SEGMENT_STACK_H

#include "pipeline/history/segment.h"

/* Use it in one memory context, and close it in the same subtransaction. */
typedef struct SrSegmentStack SrSegmentStack;

extern SrSegmentStack *SrStackOpen(int32 pipeline);
extern void SrStackClose(SrSegmentStack *stack);

/* As SrSegmentFind and SrSegmentRewind */
extern const SrEntry *SrStackFind(SrSegmentStack *stack, bytea *key);
extern void SrStackRewind(SrSegmentStack *stack);

/* Calls back with each key's entry, in order.  The callback may erase keys. */
typedef void (*SrEntryCallback)(const SrEntry *entry, void *arg);
extern void SrStackScan(SrSegmentStack *stack, SrEntryCallback callback,
						void *arg);

/*
 * Begin a segment, fill it, and push it, which also does some merging.
 * known_keys is how many of its keys had a history before.
 */
extern SrSegmentWriter SrStackBegin(SrSegmentStack *stack);
extern void SrStackPush(SrSegmentStack *stack, SrSegmentWriter *writer,
						int64 known_keys);

/* As SrSegmentErase */
extern void SrStackErase(SrSegmentStack *stack, bytea *const *keys, int count,
						 bool *found);

#endif
