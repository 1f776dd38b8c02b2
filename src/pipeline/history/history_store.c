/*
 * history_store.c
 *		Where the bytes of keys' histories are kept.
 */
#include "postgres.h"

#include "access/xact.h"
#include "miscadmin.h"
#include "utils/builtins.h"
#include "utils/fmgroids.h"
#include "utils/memutils.h"

#include "base/catalog.h"
#include "pipeline/history/history_store.h"
#include "pipeline/history/segment_stack.h"

/* For fewer keys, a segment costs more than their rows do. */
#define MIN_SEGMENT_KEYS 200

/* The columns of sr_pipeline_key */
enum
{
	KEY_PIPELINE,
	KEY_KEY,
	KEY_ROW_POSITION,
	KEY_COLUMN_POSITIONS,
	KEY_VERSION,
	KEY_COLUMNS
};

static const SrStateColumn key_columns[KEY_COLUMNS + 1] = {
	[KEY_PIPELINE] = {"pipeline", INT4OID, SR_STATE_KEY},
	[KEY_KEY] = {"key", BYTEAOID, SR_STATE_KEY},
	[KEY_ROW_POSITION] = {"row_position", BYTEAOID},
	[KEY_COLUMN_POSITIONS] = {"column_positions", BYTEAOID, SR_STATE_NULLABLE},
	[KEY_VERSION] = {"version", INT2OID},
};

/* Moves along the rows, which are compared with ascending keys on the way */
typedef struct RowCursor
{
	SrStateScan scan;
	bool is_open;
	bool is_at_end;
	bytea *key; /* a copy of the current row's, which may be compressed */
} RowCursor;

struct SrHistoryStore
{
	MemoryContext context; /* of scans, which allocate as they go */
	int32 pipeline;
	SrStateTable *rows;
	SrSegmentStack *stack;

	/* One scan serves single lookups until a write outdates its snapshot. */
	SrStateScan lookup;
	bool lookup_is_open;

	int pass_keys; /* 0 outside a pass */

	/* For a pass with enough keys for a segment */
	RowCursor cursor;
	SrSegmentWriter writer;
	int64 known_keys;
};

SrHistoryStore *
SrStoreOpen(int32 pipeline)
{
	SrHistoryStore *store = palloc(sizeof(SrHistoryStore));

	*store = (SrHistoryStore){CurrentMemoryContext, pipeline,
							  SrStateOpen(SrExtensionTable(SR_KEY_TABLE),
										  key_columns, RowExclusiveLock),
							  SrStackOpen(pipeline)};
	return store;
}

static void
EndLookups(SrHistoryStore *store)
{
	if (store->lookup_is_open)
		SrStateEndScan(&store->lookup);
	store->lookup_is_open = false;
}

void
SrStoreClose(SrHistoryStore *store)
{
	EndLookups(store);
	SrStackClose(store->stack);
	SrStateClose(store->rows);
}

static bool
MayBeInSegment(SrSpan key)
{
	return key.length > 0 && key.length <= SR_MAX_SEGMENT_KEY &&
		   key.data[0] != SR_PACKED_NULL;
}

static bytea *
BytesOf(SrSpan span)
{
	return cstring_to_text_with_len(span.length > 0 ? span.data : "",
									span.length);
}

static SrStateScan
ScanFrom(SrHistoryStore *store, bytea *least)
{
	ScanKeyData condition;

	ScanKeyInit(&condition, KEY_KEY + 1, BTGreaterEqualStrategyNumber,
				F_BYTEAGE, PointerGetDatum(least));
	return SrStateBeginScan(store->rows, store->pipeline, 1, &condition);
}

/* Call whenever the cursor's scan has moved. */
static void
EnterRow(RowCursor *cursor, bool found)
{
	if (cursor->key != NULL)
		pfree(cursor->key);
	cursor->is_at_end = !found;
	cursor->key =
		found ? DatumGetByteaPCopy(cursor->scan.row.values[KEY_KEY]) : NULL;
}

static void
CloseCursor(RowCursor *cursor)
{
	EnterRow(cursor, false);
	if (cursor->is_open)
		SrStateEndScan(&cursor->scan);
}

/* Negative if the cursor's row comes before the key.  The end comes last. */
static int
CompareRowWith(const RowCursor *cursor, SrSpan key)
{
	return cursor->is_at_end ? 1 : SrCompareSpans(SrSpanOf(cursor->key), key);
}

/* The scan that is at the key's row, or NULL.  The key must stay in memory. */
static SrStateScan *
AdvanceToRow(SrHistoryStore *store, RowCursor *cursor, bytea *key)
{
	ScanKeyData condition;
	int order = -1;

	if (cursor->is_open)
		order = CompareRowWith(cursor, SrSpanOf(key));
	else
		cursor->scan = ScanFrom(store, key);
	if (order < 0)
	{
		ScanKeyInit(&condition, KEY_KEY + 1, BTGreaterEqualStrategyNumber,
					F_BYTEAGE, PointerGetDatum(key));
		EnterRow(cursor, SrStateSeek(&cursor->scan, store->pipeline, &condition,
									 cursor->is_open));
		cursor->is_open = true;
		order = CompareRowWith(cursor, SrSpanOf(key));
	}
	return order == 0 ? &cursor->scan : NULL;
}

static SrStateScan *
LookUpRow(SrHistoryStore *store, bytea *key)
{
	SrStateScan *scan = &store->lookup;
	ScanKeyData condition;

	ScanKeyInit(&condition, KEY_KEY + 1, BTEqualStrategyNumber, F_BYTEAEQ,
				PointerGetDatum(key));
	if (store->lookup_is_open)
		SrStateRescan(scan, store->pipeline, &condition);
	else
		*scan = SrStateBeginScan(store->rows, store->pipeline, 1, &condition);
	store->lookup_is_open = true;
	return SrStateNext(scan, ForwardScanDirection) ? scan : NULL;
}

static SrStateScan *
FindRow(SrHistoryStore *store, bytea *key)
{
	return store->pass_keys >= MIN_SEGMENT_KEYS
			   ? AdvanceToRow(store, &store->cursor, key)
			   : LookUpRow(store, key);
}

/* The result points into the row. */
static SrStoredHistory
HistoryOfRow(const SrStateScan *scan, bytea *key)
{
	const Datum *values = scan->row.values;
	SrStoredHistory stored = {
		{SrSpanOf(key), SrSpanOf(DatumGetByteaPP(values[KEY_ROW_POSITION]))},
		{scan->at, DatumGetInt16(values[KEY_VERSION])}};

	SrCheckHistoryVersion(stored.place.version, 1);
	if (!scan->row.nulls[KEY_COLUMN_POSITIONS])
		stored.entry.columns =
			SrSpanOf(DatumGetByteaPP(values[KEY_COLUMN_POSITIONS]));
	return stored;
}

static SrStoredHistory
HistoryOfEntry(const SrEntry *entry)
{
	return (SrStoredHistory){*entry, {.version = SR_HISTORY_VERSION}};
}

static void
CopySpan(SrSpan *span)
{
	if (span->length > 0)
		span->data = memcpy(palloc(span->length), span->data, span->length);
}

SrStoredHistory
SrStoreRead(SrHistoryStore *store, bytea *key)
{
	MemoryContext caller = MemoryContextSwitchTo(store->context);
	SrStateScan *row = FindRow(store, key);
	const SrEntry *entry = NULL;
	SrStoredHistory stored = {0};

	if (row == NULL && MayBeInSegment(SrSpanOf(key)))
		entry = SrStackFind(store->stack, key);
	if (store->pass_keys == 0)
		SrStackRewind(store->stack);
	MemoryContextSwitchTo(caller);

	if (row != NULL)
		stored = HistoryOfRow(row, key);
	else if (entry != NULL)
		stored = HistoryOfEntry(entry);
	stored.entry.key = SrSpanOf(key);
	CopySpan(&stored.entry.positions);
	CopySpan(&stored.entry.columns);
	return stored;
}

static void
WriteRow(SrHistoryStore *store, bytea *key, ItemPointer old, SrSpan positions,
		 SrSpan columns)
{
	Datum values[KEY_COLUMNS] = {
		[KEY_PIPELINE] = Int32GetDatum(store->pipeline),
		[KEY_KEY] = PointerGetDatum(key),
		[KEY_ROW_POSITION] = PointerGetDatum(BytesOf(positions)),
		[KEY_COLUMN_POSITIONS] = PointerGetDatum(BytesOf(columns)),
		[KEY_VERSION] = Int16GetDatum(SR_HISTORY_VERSION),
	};
	bool nulls[KEY_COLUMNS] = {[KEY_COLUMN_POSITIONS] = columns.length == 0};

	SrStateWrite(store->rows, ItemPointerIsValid(old) ? old : NULL, values,
				 nulls);
	pfree(DatumGetPointer(values[KEY_ROW_POSITION]));
	pfree(DatumGetPointer(values[KEY_COLUMN_POSITIONS]));
}

void
SrStoreWrite(SrHistoryStore *store, bytea *key, SrHistoryPlace place,
			 SrSpan positions, SrSpan columns)
{
	SrEntry entry = {SrSpanOf(key), positions, columns};

	EndLookups(store);
	if (store->pass_keys < MIN_SEGMENT_KEYS || !MayBeInSegment(entry.key))
	{
		WriteRow(store, key, &place.row, positions, columns);
		return;
	}
	if (ItemPointerIsValid(&place.row))
		SrStateDelete(store->rows, &place.row);
	SrSegmentAdd(&store->writer, &entry);
	store->known_keys += place.version != 0;
}

void
SrStoreBeginPass(SrHistoryStore *store, int count)
{
	store->pass_keys = count;
	store->cursor = (RowCursor){0};
	store->writer = SrStackBegin(store->stack);
	store->known_keys = 0;
}

void
SrStoreEndPass(SrHistoryStore *store)
{
	MemoryContext caller = MemoryContextSwitchTo(store->context);

	CloseCursor(&store->cursor);
	SrStackRewind(store->stack);
	SrStackPush(store->stack, &store->writer, store->known_keys);
	store->pass_keys = 0;
	MemoryContextSwitchTo(caller);
}

typedef struct Visit
{
	SrStoredCallback callback;
	void *arg;
	MemoryContext scratch;

	/* The rows are read side by side with the segments. */
	RowCursor rows;
} Visit;

static void
NextRow(RowCursor *cursor)
{
	EnterRow(cursor, SrStateNext(&cursor->scan, ForwardScanDirection));
}

static void
VisitRow(Visit *visit)
{
	MemoryContext caller = MemoryContextSwitchTo(visit->scratch);
	SrStoredHistory stored = HistoryOfRow(&visit->rows.scan, visit->rows.key);

	visit->callback(visit->rows.key, &stored, visit->arg);
	MemoryContextSwitchTo(caller);
	MemoryContextReset(visit->scratch);
	NextRow(&visit->rows);
}

static void
VisitEntry(const SrEntry *entry, void *arg)
{
	Visit *visit = arg;
	SrStoredHistory stored = HistoryOfEntry(entry);
	MemoryContext caller;
	int order;

	while ((order = CompareRowWith(&visit->rows, entry->key)) <= 0)
	{
		VisitRow(visit);
		if (order == 0)
			return;
	}
	caller = MemoryContextSwitchTo(visit->scratch);
	visit->callback(BytesOf(entry->key), &stored, visit->arg);
	MemoryContextSwitchTo(caller);
	MemoryContextReset(visit->scratch);
}

static bool
StartsWith(SrSpan key, SrSpan prefix)
{
	return key.length >= prefix.length &&
		   memcmp(key.data, prefix.data, prefix.length) == 0;
}

void
SrStoreScan(SrHistoryStore *store, bytea *prefix, SrStoredCallback callback,
			void *arg)
{
	/* Real keys start with a byte above that of a packed null. */
	Visit visit = {
		callback,
		arg,
		AllocSetContextCreate(CurrentMemoryContext, "pipeline history",
							  ALLOCSET_DEFAULT_SIZES),
		{ScanFrom(store, prefix != NULL ? prefix : cstring_to_text("\1")),
		 .is_open = true}};

	NextRow(&visit.rows);
	if (prefix == NULL)
		SrStackScan(store->stack, VisitEntry, &visit);
	while (!visit.rows.is_at_end &&
		   (prefix == NULL ||
			StartsWith(SrSpanOf(visit.rows.key), SrSpanOf(prefix))))
		VisitRow(&visit);
	CloseCursor(&visit.rows);
	MemoryContextDelete(visit.scratch);
}

static int
CompareKeys(const ListCell *a, const ListCell *b)
{
	return SrCompareSpans(SrSpanOf(lfirst(a)), SrSpanOf(lfirst(b)));
}

int64
SrStoreErase(SrHistoryStore *store, List *keys)
{
	MemoryContext caller = MemoryContextSwitchTo(store->context);
	bytea **distinct = palloc(list_length(keys) * sizeof(bytea *));
	bool *found = palloc0(list_length(keys));
	int count = 0;
	int64 erased = 0;
	ListCell *cell;

	list_sort(keys, CompareKeys);
	foreach(cell, keys)
	{
		if (count == 0 || CompareKeys(cell - 1, cell) != 0)
			distinct[count++] = lfirst(cell);
	}
	SrStackErase(store->stack, distinct, count, found);

	EndLookups(store);
	SrStoreBeginPass(store, count);
	for (int i = 0; i < count; i++)
	{
		SrStateScan *row = FindRow(store, distinct[i]);

		if (row != NULL)
			SrStateDelete(store->rows, &row->at);
		erased += found[i] || row != NULL;
	}
	SrStoreEndPass(store);
	EndLookups(store);
	CommandCounterIncrement();
	pfree(distinct);
	pfree(found);
	MemoryContextSwitchTo(caller);
	return erased;
}

void
SrStoreDeleteRow(SrHistoryStore *store, SrHistoryPlace place)
{
	EndLookups(store);
	SrStateDelete(store->rows, &place.row);
}

static void
DeleteRow(bytea *key, const SrStoredHistory *stored, void *store)
{
	SrStoreDeleteRow(store, stored->place);
}

void
SrStoreEraseOthers(SrHistoryStore *store)
{
	SrStoreScan(store, cstring_to_text_with_len("\0", 1), DeleteRow, store);
	CommandCounterIncrement();
}
