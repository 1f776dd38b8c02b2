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
	bool keeps_rows;
	const int64 *listed; /* NULL to take every row */

	/* Values of the column that orders the rows, or positions in that list */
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

/* Takes rows of a range while the slice has room.  Returns where to go on. */
static int64
TakeRows(const PackedFeed *self, SrStateTable *table, SrSlice *slice,
		 int64 next, int64 last)
{
	bool by_time = self->table->columns[ORDER_COLUMN].type == TIMESTAMPTZOID;
	ScanKeyData range[2];
	SrStateScan scan;

	ScanKeyInit(&range[0], ORDER_COLUMN + 1, BTGreaterEqualStrategyNumber,
				by_time ? F_TIMESTAMPTZ_GE : F_INT8GE, Int64GetDatum(next));
	ScanKeyInit(&range[1], ORDER_COLUMN + 1, BTLessEqualStrategyNumber,
				by_time ? F_TIMESTAMPTZ_LE : F_INT8LE, Int64GetDatum(last));
	scan = SrStateBeginScan(table, self->pipeline, lengthof(range), range);
	while (!SrSliceIsFull(slice) && SrStateNext(&scan, ForwardScanDirection))
	{
		if (self->keeps_rows || SrStateTryDelete(&scan))
			next = self->table->add_events(slice, &scan.row);
	}
	SrStateEndScan(&scan);
	return next;
}

static void
Claim(SrFeed *feed, SrSlice *slice)
{
	PackedFeed *self = (PackedFeed *) feed;
	SrStateTable *table = OpenTable(
		self->table, self->keeps_rows ? AccessShareLock : RowExclusiveLock);

	if (self->listed == NULL)
		self->next = TakeRows(self, table, slice, self->next, self->last);
	else
	{
		for (; self->next <= self->last && !SrSliceIsFull(slice); self->next++)
			(void) TakeRows(self, table, slice, self->listed[self->next],
							self->listed[self->next]);
	}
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

SrFeed *
SrListedFeed(const SrPackedTable *table, int32 pipeline, const int64 *keys,
			 int64 count, bool keeps_rows, MemoryContext context)
{
	PackedFeed *self = MemoryContextAlloc(context, sizeof(PackedFeed));
	Size size = count * sizeof(int64);

	*self = (PackedFeed){
		.feed = {Claim, Record, GiveBack},
		.table = table,
		.pipeline = pipeline,
		.keeps_rows = keeps_rows,
		.listed = memcpy(MemoryContextAllocHuge(context, size), keys, size),
		.last = count - 1};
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
