/*
 * packed_feed.h
 *		A table of packed rows as a feed: the queue, or the dead letters.
 */
#ifndef SR_PIPELINE_PACKED_FEED_H
#define SR_PIPELINE_PACKED_FEED_H

#include "pipeline/feed.h"
#include "pipeline/state.h"

/*
 * One of our tables that holds packed rows.  The second column of its key has
 * 64 bits, and gives the order in which to take them.
 */
typedef struct SrPackedTable
{
	const char *name;
	const SrStateColumn *columns;

	/* Adds a stored row's events, and returns the key at which to go on. */
	int64 (*add_events)(SrSlice *slice, const SrRow *stored);

	/* Leaves some of them out of the row.  NULL if a row has only one. */
	void (*remove_events)(SrRow *stored, const SrSlice *slice,
						  const bool *erased);
} SrPackedTable;

/* Feeds the rows that such a table has now for a pipeline, and deletes them. */
extern SrFeed *SrPackedFeed(const SrPackedTable *table, int32 pipeline,
							MemoryContext context);

/* The same for the rows with these keys.  One that keeps them only looks. */
extern SrFeed *SrListedFeed(const SrPackedTable *table, int32 pipeline,
							const int64 *keys, int64 count, bool keeps_rows,
							MemoryContext context);

/* Give the events, which have only packed rows, the slice's columns. */
extern void SrUnpackSlice(SrSlice *slice);

/* The caller holds the pipeline's ExclusiveLock. */
extern void SrPackedErase(const SrPackedTable *table, int32 pipeline,
						  TupleDesc desc, SrEraseTest test, void *arg);

#endif
