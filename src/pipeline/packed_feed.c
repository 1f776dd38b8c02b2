/*
 * packed_feed.c
 *		A table of packed rows as a feed: the queue, or the dead letters.
 *
 * A runner claims a row by deleting it.  So other runners pass over it, and a
 * rollback brings it back.
 */
#include "postgres.h"

#include "access/xact.h"
#include "miscadmin.h"
#include "utils/fmgroids.h"
#include "utils/memutils.h"

#include "base/extension.h"
#include "pipeline/blame.h"
#include "pipeline/packed_feed.h"

#define ORDER_COLUMN 1

typedef struct PackedFeed
{
	SrFeed feed;
	const SrPackedTable *table;
	int32 pipeline;

	/* Values of the column that orders the rows */
	int64 batch_start;
	int64 next;
	int64 last; /* later rows are for the next run, so that this one ends */
} PackedFeed;

static SrStateTable *
OpenTable(const SrPackedTable *table, LOCKMODE lock)
{
	return SrStateOpen(SrExtensionTable(table->name), table->columns, lock);
}

void
SrUnpackSlice(SrSlice *slice)
{
	for (int i = 0; i < slice->count; i++)
		slice->events[i].source = SrNullRow(slice->desc->natts);
	SrUnpackEvents(SrUnpackerCreate(slice->desc), slice->events, slice->count,
				   NULL);
}

static void
Claim(SrFeed *feed, SrSlice *slice)
{
	PackedFeed *self = (PackedFeed *) feed;
	SrStateTable *table = OpenTable(self->table, RowExclusiveLock);
	bool by_time = self->table->columns[ORDER_COLUMN].type == TIMESTAMPTZOID;
	ScanKeyData range[2];
	SrStateScan scan;

	ScanKeyInit(&range[0], ORDER_COLUMN + 1, BTGreaterEqualStrategyNumber,
				by_time ? F_TIMESTAMPTZ_GE : F_INT8GE,
				Int64GetDatum(self->next));
	ScanKeyInit(&range[1], ORDER_COLUMN + 1, BTLessEqualStrategyNumber,
				by_time ? F_TIMESTAMPTZ_LE : F_INT8LE,
				Int64GetDatum(self->last));
	scan = SrStateBeginScan(table, self->pipeline, lengthof(range), range);
	while (!SrSliceIsFull(slice) && SrStateNext(&scan, ForwardScanDirection))
	{
		if (SrStateTryDelete(&scan))
			self->next = self->table->add_events(slice, &scan.row);
	}
	SrStateEndScan(&scan);
	SrStateClose(table);
	CommandCounterIncrement();
	SrUnpackSlice(slice);
}

static void
Record(SrFeed *feed)
{
	PackedFeed *self = (PackedFeed *) feed;

	self->batch_start = self->next;
}

static void
GiveBack(SrFeed *feed)
{
	PackedFeed *self = (PackedFeed *) feed;

	self->next = self->batch_start;
}

SrFeed *
SrPackedFeed(const SrPackedTable *table, int32 pipeline, MemoryContext context)
{
	PackedFeed *self = MemoryContextAlloc(context, sizeof(PackedFeed));
	SrStateTable *stored = OpenTable(table, AccessShareLock);
	SrStateScan scan = SrStateBeginScan(stored, pipeline, 0, NULL);

	*self = (PackedFeed){.feed = {Claim, Record, GiveBack},
						 .table = table,
						 .pipeline = pipeline,
						 .batch_start = PG_INT64_MIN,
						 .next = PG_INT64_MIN,
						 .last = PG_INT64_MIN};
	if (SrStateNext(&scan, BackwardScanDirection))
		self->last = DatumGetInt64(scan.row.values[ORDER_COLUMN]);
	SrStateEndScan(&scan);
	SrStateClose(stored);
	return &self->feed;
}

void
SrPackedErase(const SrPackedTable *table, int32 pipeline, TupleDesc desc,
			  SrEraseTest test, void *arg)
{
	SrStateTable *stored = OpenTable(table, RowExclusiveLock);
	SrStateScan scan = SrStateBeginScan(stored, pipeline, 0, NULL);
	MemoryContext scratch = AllocSetContextCreate(
		CurrentMemoryContext, "erased rows", ALLOCSET_DEFAULT_SIZES);

	while (SrStateNext(&scan, ForwardScanDirection))
	{
		MemoryContext caller = MemoryContextSwitchTo(scratch);
		SrSlice *slice = SrSliceCreate(desc, 1, 0);
		bool *erased;

		CHECK_FOR_INTERRUPTS();
		(void) table->add_events(slice, &scan.row);
		erased = palloc0(slice->count * sizeof(bool));
		test(slice, erased, arg);
		if (memchr(erased, false, slice->count) == NULL)
			(void) SrStateTryDelete(&scan);
		else if (memchr(erased, true, slice->count) != NULL)
		{
			table->remove_events(&scan.row, slice, erased);
			SrStateWrite(stored, &scan.at, scan.row.values, scan.row.nulls);
		}
		MemoryContextSwitchTo(caller);
		MemoryContextReset(scratch);
	}
	MemoryContextDelete(scratch);
	SrStateEndScan(&scan);
	SrStateClose(stored);
	CommandCounterIncrement();
}
