/*
 * packed.c
 *		Targets for the bytes that pipelines store: rows, keys, histories and
 *		segments.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "utils/builtins.h"
#include "utils/datum.h"

#include "../fuzz.h"
#include "pipeline/history/histories.h"
#include "pipeline/history/packed_key.h"
#include "pipeline/history/segment_stack.h"
#include "pipeline/keyed/key.h"
#include "pipeline/packed.h"

#define MAX_ORDER_ITEMS 4

extern Datum sr_packed_jsonb(PG_FUNCTION_ARGS);

/* Named "a", "b" and so on; seeds/stored.py has them too. */
static const Oid column_types[] = {
	INT2OID,  INT4OID, INT8OID,	   TIMESTAMPOID, TIMESTAMPTZOID,
	BYTEAOID, TEXTOID, VARCHAROID, NUMERICOID,	 DATEOID,
	UUIDOID,  BOOLOID, FLOAT8OID,  JSONBOID,	 TEXTARRAYOID};

static TupleDesc
Columns(void)
{
	TupleDesc desc = CreateTemplateTupleDesc(lengthof(column_types));

	for (int i = 0; i < desc->natts; i++)
		TupleDescInitEntry(desc, (AttrNumber) (i + 1), psprintf("%c", 'a' + i),
						   column_types[i],
						   column_types[i] == VARCHAROID ? 5 + VARHDRSZ : -1,
						   0);
	return desc;
}

static void
CheckSameBytes(const char *what, const bytea *first, const bytea *second)
{
	if (!datumIsEqual(PointerGetDatum(first), PointerGetDatum(second), false,
					  -1))
		elog(ERROR, "%s changed from %s to %s", what,
			 SrFuzzPrint(BYTEAOID, PointerGetDatum(first)),
			 SrFuzzPrint(BYTEAOID, PointerGetDatum(second)));
}

static SrRow
Unpack(TupleDesc desc, ArrayType *names, const bytea *bytes)
{
	SrRow row = SrNullRow(desc->natts);

	SrUnpackRow(SrUnpackerCreate(desc),
				&(SrPackedRow){names, VARDATA(bytes),
							   (const char *) bytes + VARSIZE(bytes)},
				&row);
	return row;
}

/* Each value must be one that its type can print. */
static void
CheckValues(const SrRow *row)
{
	for (int i = 0; i < lengthof(column_types); i++)
	{
		if (!row->nulls[i])
			SrFuzzPrint(column_types[i], row->values[i]);
	}
}

static bytea *
Pack(TupleDesc desc, const SrRow *row)
{
	SrPackedType *types = SrPackedTypes(desc);
	StringInfoData bytes;

	SrBeginBytes(&bytes);
	for (int i = 0; i < desc->natts; i++)
		SrPackValue(&bytes, &types[i], row->values[i], row->nulls[i]);
	return SrEndBytes(&bytes);
}

/* A key of all the columns that are not null must give itself again. */
static void
CheckKey(TupleDesc desc, const SrRow *row)
{
	SrPackedType *types = SrPackedTypes(desc);
	List *positions = NIL;
	List *names = NIL;
	bytea *key;
	SrRow again;

	for (int i = 0; i < desc->natts; i++)
	{
		if (row->nulls[i])
			continue;
		positions = lappend_int(positions, i);
		names = lappend(names, NameStr(TupleDescAttr(desc, i)->attname));
	}
	key = SrPackKey(row, positions, types);
	again = Unpack(desc, SrNameArray(names), key);
	CheckSameBytes("a key", key, SrPackKey(&again, positions, types));
}

/* As a key is read, where no value may be null */
static void
ReadKey(TupleDesc desc, List *names, const bytea *key)
{
	SrPackedType *types = SrPackedTypes(desc);
	const char *at = VARDATA(key);
	ListCell *cell;

	foreach(cell, names)
	{
		int position = SrFindName(SrAttributeNames(desc), lfirst(cell));
		SrPackedValue value;

		at = SrReadPacked(at, (const char *) key + VARSIZE(key), &value);
		if (position >= 0)
			SrFuzzPrint(column_types[position],
						SrUnpackValue(&value, &types[position]));
	}
}

/* A letter for each column's name; a packed row or key */
static void
FuzzPacked(const SrFormat *format, const SrFuzzInput *input)
{
	TupleDesc desc = Columns();
	bytea *bytes = SrFuzzBytea(0, input->parts[1]);
	List *names = NIL;
	SrRow row;
	SrRow again;

	for (size_t i = 0; i < input->parts[0].length; i++)
	{
		if (isalpha((unsigned char) input->parts[0].data[i]))
			names = lappend(names, pnstrdup(input->parts[0].data + i, 1));
	}

	sr_fuzz_may_raise = true;
	row = Unpack(desc, SrNameArray(names), bytes);
	sr_fuzz_may_raise = false;
	CheckValues(&row);
	again = Unpack(desc, SrNameArray(SrAttributeNames(desc)), Pack(desc, &row));
	CheckSameBytes("a row", Pack(desc, &row), Pack(desc, &again));
	CheckKey(desc, &row);

	sr_fuzz_may_raise = true;
	SrFuzzPrint(JSONBOID,
				DirectFunctionCall3(
					sr_packed_jsonb, PointerGetDatum(SrNameArray(names)),
					PointerGetDatum(bytes), CStringGetTextDatum("f")));
	ReadKey(desc, names, bytes);
}

/* A column's name, or "p" for a field and "s" for one of Debezium's "source" */
static SrOrder
MakeOrder(const char *letters, size_t count)
{
	SrOrder order = {.count = (int) Min(count, MAX_ORDER_ITEMS),
					 .items = palloc0(MAX_ORDER_ITEMS * sizeof(SrOrderItem))};

	for (int i = 0; i < order.count; i++)
	{
		uint8 column = letters[i] - 'a';

		if (column < lengthof(column_types) &&
			SrIsOrdinalType(column_types[column]))
			order.items[i].typid = column_types[column];
		order.items[i].in_source = letters[i] == 's';
	}
	return order;
}

static List *
PositionsOf(const SrHistory *history)
{
	List *positions = list_copy(history->rivals);

	positions = lcons(unconstify(SrPosition *, history->newest), positions);
	if (history->refused != NULL)
		positions =
			lappend(positions, unconstify(SrPosition *, history->refused));
	for (int i = 0; history->column_positions && i < lengthof(column_types);
		 i++)
	{
		if (history->column_positions[i] != NULL)
			positions =
				lappend(positions,
						unconstify(SrPosition *, history->column_positions[i]));
	}
	return positions;
}

/* Storing a history must change the outcome of no comparison. */
static void
CheckSameOrder(const SrOrder *order, List *positions, List *again)
{
	int count = list_length(positions);

	if (list_length(again) != count)
		elog(ERROR, "%d positions became %d", count, list_length(again));
	for (int i = 0; i < count; i++)
	{
		int next = (i + 1) % count;

		if (SrComparePositions(order, list_nth(positions, i),
							   list_nth(again, i)) != 0 ||
			SrComparePositions(order, list_nth(positions, i),
							   list_nth(positions, next)) !=
				-SrComparePositions(order, list_nth(again, next),
									list_nth(again, i)))
			elog(ERROR, "position %d has another place once it is stored", i);
	}
}

static void
CheckHistory(SrHistories *histories, bytea *key)
{
	SrHistory history = SrHistoryRead(histories, key);
	SrHistory again;

	sr_fuzz_may_raise = false;
	history.changed = true;
	SrHistoryWrite(histories, &history);
	again = SrHistoryRead(histories, key);
	CheckSameOrder(histories->order, PositionsOf(&history),
				   PositionsOf(&again));
}

static void
CheckDeletedRow(SrHistories *histories)
{
	SrDeletedRow deleted = SrDeletedRowRead(histories, NULL);
	SrDeletedRow again;

	sr_fuzz_may_raise = false;
	CheckValues(&deleted.row);
	SrDeletedRowWrite(histories, NULL, &deleted);
	again = SrDeletedRowRead(histories, NULL);
	CheckSameBytes("a deleted row", Pack(histories->columns, &deleted.row),
				   Pack(histories->columns, &again.row));
}

/*
 * A digit for the version, "d" for a deleted row or "k" for a key's history,
 * and the letters of order_by; row_position; column_positions
 */
static void
FuzzHistory(const SrFormat *format, const SrFuzzInput *input)
{
	SrFuzzPart choices = input->parts[0];
	bytea *key = cstring_to_text("key");
	SrOrder order;
	SrHistories histories;

	if (choices.length < 3)
		return;
	sr_fuzz_history = (SrStoredHistory){
		.entry = {SrSpanOf(key), SrSpanOf(SrFuzzBytea(0, input->parts[1])),
				  SrSpanOf(SrFuzzBytea(0, input->parts[2]))},
		.place.version =
			1 + (uint8) (choices.data[0] - '1') % SR_HISTORY_VERSION};
	order = MakeOrder(choices.data + 2, choices.length - 2);
	histories = SrHistoriesOpen(1, Columns(), &order);

	sr_fuzz_may_raise = true;
	if (choices.data[1] == 'd')
		CheckDeletedRow(&histories);
	else
		CheckHistory(&histories, key);
}

static bool
SameEntry(const SrEntry *a, const SrEntry *b)
{
	return a != NULL && b != NULL && SrCompareSpans(a->key, b->key) == 0 &&
		   SrCompareSpans(a->positions, b->positions) == 0 &&
		   SrCompareSpans(a->columns, b->columns) == 0;
}

/* The entries are written to a chunk again, which must then have them all. */
static void
CheckSegment(const SrSegment *segment)
{
	SrSegmentCursor *cursor = SrSegmentOpen(segment, false);
	SrSegmentWriter writer = SrSegmentBegin(segment);
	List *entries = NIL;
	const SrEntry *entry;
	ListCell *cell;

	while ((entry = SrSegmentNext(cursor)) != NULL)
	{
		entries = lappend(
			entries, memcpy(palloc(sizeof(SrEntry)), entry, sizeof(SrEntry)));
		SrSegmentAdd(&writer, entry);
	}
	SrSegmentEnd(&writer);

	sr_fuzz_may_raise = false;
	cursor = SrSegmentOpen(segment, false);
	foreach(cell, entries)
	{
		if (!SameEntry(lfirst(cell), SrSegmentNext(cursor)))
			elog(ERROR, "entry %d changed", foreach_current_index(cell));
	}
}

/* A chunk's last key; a key to find and erase; the chunk's entries */
static void
FuzzSegment(const SrFormat *format, const SrFuzzInput *input)
{
	Datum values[] = {Int32GetDatum(1), Int64GetDatum(1),
					  PointerGetDatum(SrFuzzBytea(0, input->parts[0])),
					  PointerGetDatum(SrFuzzBytea(0, input->parts[2])),
					  Int16GetDatum(SR_HISTORY_VERSION)};
	bool nulls[lengthof(values)] = {false};
	SrSegment segment = {SrSegmentTableOpen(), 1, 1};
	bytea *key = SrFuzzBytea(0, input->parts[1]);
	bool found = false;

	/* The stand-in has room for one chunk. */
	if (input->parts[2].length > BLCKSZ / 4)
		return;
	sr_fuzz_state_row = (SrRow){values, nulls};
	sr_fuzz_may_raise = true;
	CheckSegment(&segment);
	sr_fuzz_may_raise = true;
	SrSegmentErase(&segment, &key, 1, &found);

	/* This takes the first entry for the list of all segments. */
	(void) SrStackOpen(1);
}

/* Never class 08, which a pipeline would take for an outage that will pass */
static bool
BlamesTheBytes(int sqlstate)
{
	return sqlstate == ERRCODE_DATA_CORRUPTED || SrFuzzBlamesTheRow(sqlstate);
}

const SrFuzzTarget sr_fuzz_packed_targets[] = {
	{"packed", FuzzPacked, NULL, 80, BlamesTheBytes},
	{"history", FuzzHistory, NULL, 0, BlamesTheBytes},
	{"segment", FuzzSegment, NULL, 70, BlamesTheBytes},
	{NULL},
};
