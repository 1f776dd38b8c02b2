/*
 * histories.c
 *		Reading and writing keys' histories, and deleted rows.
 *
 * An entry's positions are the newest, its rivals and a refused write, as
 * position.c packs them.  Its columns are packed pairs of a name and a
 * position, or for a deleted row of a name and a value.  Users have stored
 * these bytes, so others need another SR_HISTORY_VERSION.
 */
#include "postgres.h"

#include "utils/builtins.h"

#include "pipeline/history/histories.h"

bytea *
SrTruncationKey(void)
{
	return cstring_to_text("");
}

static bytea *
DeletedRowKey(void)
{
	return cstring_to_text_with_len("\0", 2);
}

SrHistories
SrHistoriesOpen(int32 pipeline, TupleDesc columns, const SrOrder *order)
{
	SrHistories histories = {SrStoreOpen(pipeline), columns, order};

	initStringInfo(&histories.buffer);
	return histories;
}

void
SrHistoriesClose(SrHistories *histories)
{
	SrStoreClose(histories->store);
}

/* One for each column; null where none is named */
static SrPackedValue *
UnpackColumns(TupleDesc columns, SrSpan packed)
{
	SrPackedValue *values = palloc0(columns->natts * sizeof(SrPackedValue));
	const char *at = packed.data;
	const char *end = packed.data + packed.length;

	while (at < end)
	{
		SrPackedValue name;
		SrPackedValue value;
		char *wanted;

		at = SrReadPacked(SrReadPacked(at, end, &name), end, &value);
		wanted = SrPackedText(&name);
		for (int i = 0; i < columns->natts; i++)
		{
			if (namestrcmp(&TupleDescAttr(columns, i)->attname, wanted) == 0)
				values[i] = value;
		}
	}
	return values;
}

static void
PackColumnName(StringInfo packed, TupleDesc columns, int position)
{
	const char *name = NameStr(TupleDescAttr(columns, position)->attname);

	SrPackBytes(packed, SR_PACKED_TEXT, name, (int) strlen(name));
}

static StringInfoData
InputOf(const char *data, int length)
{
	return (StringInfoData){unconstify(char *, data), length};
}

static SrHistory
UnpackHistory(SrHistories *histories, bytea *key, const SrStoredHistory *stored)
{
	const SrOrder *order = histories->order;
	const SrEntry *entry = &stored->entry;
	int version = stored->place.version;
	int count = histories->columns->natts;
	StringInfoData in = InputOf(entry->positions.data, entry->positions.length);
	SrHistory history = {key, &sr_origin, .place = stored->place};
	SrPackedValue *columns;

	while (in.cursor < in.len)
	{
		const SrPosition *next = SrUnpackPosition(&in, order, version);

		if ((next->flags & SR_POSITION_REFUSED) != 0)
			history.refused = next;
		else if (history.newest == &sr_origin)
			history.newest = next;
		else
			history.rivals =
				lappend(history.rivals, unconstify(SrPosition *, next));
	}
	if (entry->columns.length == 0)
		return history;

	columns = UnpackColumns(histories->columns, entry->columns);
	history.column_positions = palloc0(count * sizeof(SrPosition *));
	for (int i = 0; i < count; i++)
	{
		if (columns[i].tag != SR_PACKED_BYTES)
			continue;
		in = InputOf(columns[i].data, (int) columns[i].number);
		history.column_positions[i] = SrUnpackPosition(&in, order, version);
	}
	pfree(columns);
	return history;
}

SrHistory
SrHistoryRead(SrHistories *histories, bytea *key)
{
	SrStoredHistory stored = SrStoreRead(histories->store, key);

	return UnpackHistory(histories, key, &stored);
}

/* The buffer has so many bytes of columns, and then the positions. */
static void
WriteBuffer(SrHistories *histories, bytea *key, SrHistoryPlace place,
			int columns_length)
{
	StringInfo buffer = &histories->buffer;

	SrStoreWrite(
		histories->store, key, place,
		(SrSpan){buffer->data + columns_length, buffer->len - columns_length},
		(SrSpan){buffer->data, columns_length});
	resetStringInfo(buffer);
}

static void
PackColumnPositions(SrHistories *histories, const SrPosition **positions)
{
	StringInfoData packed;

	initStringInfo(&packed);
	for (int i = 0; i < histories->columns->natts; i++)
	{
		if (positions[i] == NULL)
			continue;
		resetStringInfo(&packed);
		SrPackPosition(&packed, histories->order, positions[i]);
		PackColumnName(&histories->buffer, histories->columns, i);
		SrPackBytes(&histories->buffer, SR_PACKED_BYTES, packed.data,
					packed.len);
	}
	pfree(packed.data);
}

void
SrHistoryWrite(SrHistories *histories, SrHistory *history)
{
	StringInfo buffer = &histories->buffer;
	int columns_length;
	ListCell *cell;

	if (!history->changed)
		return;
	if (history->column_positions != NULL)
		PackColumnPositions(histories, history->column_positions);
	columns_length = buffer->len;
	SrPackPosition(buffer, histories->order, history->newest);
	foreach(cell, history->rivals)
		SrPackPosition(buffer, histories->order, lfirst(cell));
	if (history->refused != NULL)
		SrPackPosition(buffer, histories->order, history->refused);
	WriteBuffer(histories, history->key, history->place, columns_length);
	history->changed = false;
}

typedef struct Visit
{
	SrHistories *histories;
	SrHistoryCallback callback;
	void *arg;
} Visit;

static void
VisitHistory(bytea *key, const SrStoredHistory *stored, void *arg)
{
	Visit *visit = arg;
	SrHistory history = UnpackHistory(visit->histories, key, stored);

	visit->callback(&history, visit->arg);
}

void
SrHistoriesScan(SrHistories *histories, SrHistoryCallback callback, void *arg)
{
	SrStoreScan(histories->store, NULL, VisitHistory,
				&(Visit){histories, callback, arg});
}

bool
SrHistoryExists(SrHistories *histories, bytea *key)
{
	return SrStoreRead(histories->store, key).place.version != 0;
}

SrDeletedRow
SrDeletedRowRead(SrHistories *histories, bytea *link)
{
	SrStoredHistory stored =
		SrStoreRead(histories->store, link != NULL ? link : DeletedRowKey());
	StringInfoData in =
		InputOf(stored.entry.positions.data, stored.entry.positions.length);
	SrDeletedRow deleted = {NULL, SrNullRow(histories->columns->natts)};
	SrPackedValue *columns;
	SrPackedType *types;

	if (in.len == 0)
		return deleted;
	deleted.position =
		SrUnpackPosition(&in, histories->order, stored.place.version);
	if (stored.entry.columns.length == 0)
		return deleted;
	columns = UnpackColumns(histories->columns, stored.entry.columns);
	types = SrPackedTypes(histories->columns);
	for (int i = 0; i < histories->columns->natts; i++)
	{
		deleted.row.nulls[i] = columns[i].tag == SR_PACKED_NULL;
		if (!deleted.row.nulls[i])
			deleted.row.values[i] = SrUnpackValue(&columns[i], &types[i]);
	}
	return deleted;
}

void
SrDeletedRowWrite(SrHistories *histories, bytea *link,
				  const SrDeletedRow *deleted)
{
	bytea *key = link != NULL ? link : DeletedRowKey();
	SrStoredHistory stored = SrStoreRead(histories->store, key);
	StringInfo buffer = &histories->buffer;
	SrPackedType *types;
	int columns_length;

	if (deleted->position == NULL)
	{
		if (stored.entry.positions.length > 0)
			SrStoreDeleteRow(histories->store, stored.place);
		return;
	}
	types = SrPackedTypes(histories->columns);
	for (int i = 0; i < histories->columns->natts; i++)
	{
		PackColumnName(buffer, histories->columns, i);
		SrPackValue(buffer, &types[i], deleted->row.values[i],
					deleted->row.nulls[i]);
	}
	columns_length = buffer->len;
	SrPackPosition(buffer, histories->order, deleted->position);
	WriteBuffer(histories, key, stored.place, columns_length);
}
