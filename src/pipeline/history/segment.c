/*
 * segment.c
 *		Many keys' histories, sorted by key and packed into page-sized chunks.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "utils/builtins.h"
#include "utils/fmgroids.h"

#include "base/catalog.h"
#include "base/varint.h"
#include "pipeline/history/ordinal.h"
#include "pipeline/history/segment.h"

/* The columns of sr_pipeline_segment */
enum
{
	CHUNK_PIPELINE,
	CHUNK_SEGMENT,
	CHUNK_LAST_KEY,
	CHUNK_ENTRIES,
	CHUNK_VERSION,
	CHUNK_COLUMNS
};

static const SrStateColumn chunk_columns[CHUNK_COLUMNS + 1] = {
	[CHUNK_PIPELINE] = {"pipeline", INT4OID, SR_STATE_KEY},
	[CHUNK_SEGMENT] = {"segment", INT8OID, SR_STATE_KEY},
	[CHUNK_LAST_KEY] = {"last_key", BYTEAOID, SR_STATE_KEY},
	[CHUNK_ENTRIES] = {"entries", BYTEAOID},
	[CHUNK_VERSION] = {"version", INT2OID},
};

/* What is left of a page for last_key and entries */
#define CHUNK_SIZE ((int) MaxHeapTupleSize - 64)

/* The most that the lengths of an entry's three parts can take */
#define LENGTHS_SIZE (3 * SR_MAX_VARINT_LENGTH)

/* Only an entry tells where the next is, so the CPU needs a hint. */
#define READ_AHEAD 1024

struct SrSegmentCursor
{
	SrSegment segment;
	bool consumes;
	SrStateScan scan;
	ScanKeyData conditions[2];

	enum
	{
		AT_START,
		AT_ENTRY,
		AT_END
	} place;
	SrEntry entry;

	/* Of the current chunk */
	SrSpan last_key;
	SrSpan entries;
	const char *next;
	bytea *detoasted; /* NULL unless the entries had to be copied */
};

void
SrCheckHistoryVersion(int version, int oldest)
{
	if (version < oldest || version > SR_HISTORY_VERSION)
		ereport(
			ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
			errmsg("a key's history has unknown version %d", version),
			errhint(
				"Install the release of the extension that stored it, or a later one."));
}

SrStateTable *
SrSegmentTableOpen(void)
{
	return SrStateOpen(SrExtensionTable(SR_SEGMENT_TABLE), chunk_columns,
					   RowExclusiveLock);
}

SrSegmentCursor *
SrSegmentOpen(const SrSegment *segment, bool consumes)
{
	SrSegmentCursor *cursor = palloc(sizeof(SrSegmentCursor));

	*cursor = (SrSegmentCursor){*segment, consumes};
	ScanKeyInit(&cursor->conditions[0], CHUNK_SEGMENT + 1,
				BTEqualStrategyNumber, F_INT8EQ,
				Int64GetDatum(segment->number));
	ScanKeyInit(&cursor->conditions[1], CHUNK_LAST_KEY + 1,
				BTGreaterEqualStrategyNumber, F_BYTEAGE,
				CStringGetTextDatum(""));
	cursor->scan = SrStateBeginScan(segment->table, segment->pipeline, 2,
									cursor->conditions);
	return cursor;
}

void
SrSegmentRewind(SrSegmentCursor *cursor)
{
	cursor->place = AT_START;
}

static pg_attribute_always_inline const char *
ReadSpan(const char *at, const char *end, SrSpan *span)
{
	uint64 length = 0;

	at = (const char *) SrReadVarint((const uint8 *) at, (const uint8 *) end,
									 &length);
	if (unlikely(at == NULL || length > (uint64) (end - at)))
		SrReportCorruptHistory();
	*span = (SrSpan){at, (int) length};
	return at + length;
}

static inline const char *
EndOfChunk(const SrSegmentCursor *cursor)
{
	return cursor->entries.data + cursor->entries.length;
}

static pg_attribute_always_inline void
ReadEntry(SrSegmentCursor *cursor)
{
	const char *end = EndOfChunk(cursor);
	const char *at = ReadSpan(cursor->next, end, &cursor->entry.key);

	SrPrefetch(at + Min(READ_AHEAD, end - at), 1);
	at = ReadSpan(at, end, &cursor->entry.positions);
	cursor->next = ReadSpan(at, end, &cursor->entry.columns);
}

/* Go to the first entry of the scan's row, if the scan has found one. */
static void
EnterChunk(SrSegmentCursor *cursor, bool found)
{
	const Datum *values = cursor->scan.row.values;
	bytea *entries;

	cursor->place = found ? AT_ENTRY : AT_END;
	if (!found)
		return;
	SrCheckHistoryVersion(DatumGetInt16(values[CHUNK_VERSION]), 2);
	entries = DatumGetByteaPP(values[CHUNK_ENTRIES]);
	if (cursor->detoasted != NULL)
		pfree(cursor->detoasted);
	cursor->detoasted =
		PointerGetDatum(entries) != values[CHUNK_ENTRIES] ? entries : NULL;
	cursor->last_key = SrSpanOf(DatumGetByteaPP(values[CHUNK_LAST_KEY]));
	cursor->entries = SrSpanOf(entries);
	cursor->next = cursor->entries.data;
	SrPrefetch(cursor->next, READ_AHEAD);
	ReadEntry(cursor);
	if (cursor->consumes)
		SrStateDelete(cursor->segment.table, &cursor->scan.at);
}

const SrEntry *
SrSegmentNext(SrSegmentCursor *cursor)
{
	if (cursor->place == AT_ENTRY && cursor->next < EndOfChunk(cursor))
		ReadEntry(cursor);
	else if (cursor->place != AT_END)
		EnterChunk(cursor, SrStateNext(&cursor->scan, ForwardScanDirection));
	return cursor->place == AT_ENTRY ? &cursor->entry : NULL;
}

const SrEntry *
SrSegmentFind(SrSegmentCursor *cursor, bytea *key)
{
	SrSpan wanted = SrSpanOf(key);
	int order;

	if (cursor->place == AT_START ||
		(cursor->place == AT_ENTRY &&
		 SrCompareSpans(wanted, cursor->last_key) > 0))
	{
		cursor->conditions[1].sk_argument = PointerGetDatum(key);
		EnterChunk(cursor,
				   SrStateSeek(&cursor->scan, cursor->segment.pipeline,
							   cursor->conditions, cursor->place == AT_ENTRY));
	}
	if (cursor->place == AT_END)
		return NULL;
	while ((order = SrCompareSpans(cursor->entry.key, wanted)) < 0)
		ReadEntry(cursor);
	return order == 0 ? &cursor->entry : NULL;
}

SrSegmentWriter
SrSegmentBegin(const SrSegment *segment)
{
	SrSegmentWriter writer = {*segment};

	writer.segment.count = 0;
	SrBeginBytes(&writer.chunk);
	return writer;
}

static void
WriteChunk(SrSegmentWriter *writer)
{
	bytea *last_key = cstring_to_text_with_len(
		writer->chunk.data + writer->last_key_at, writer->last_key_length);
	Datum values[CHUNK_COLUMNS] = {
		[CHUNK_PIPELINE] = Int32GetDatum(writer->segment.pipeline),
		[CHUNK_SEGMENT] = Int64GetDatum(writer->segment.number),
		[CHUNK_LAST_KEY] = PointerGetDatum(last_key),
		[CHUNK_ENTRIES] = PointerGetDatum(SrEndBytes(&writer->chunk)),
		[CHUNK_VERSION] = Int16GetDatum(SR_HISTORY_VERSION),
	};
	bool nulls[CHUNK_COLUMNS] = {false};

	if (writer->chunk.len > VARHDRSZ)
		SrStateWrite(writer->segment.table, NULL, values, nulls);
	writer->chunk.len = VARHDRSZ;
	pfree(last_key);
}

static inline char *
WriteSpan(char *at, SrSpan span)
{
	at = (char *) SrWriteVarint((uint8 *) at, span.length);
	return span.length > 0 ? SrCopyBytes(at, span.data, span.length) : at;
}

void
SrSegmentAdd(SrSegmentWriter *writer, const SrEntry *entry)
{
	StringInfo chunk = &writer->chunk;
	int size = LENGTHS_SIZE + entry->key.length + entry->positions.length +
			   entry->columns.length;
	char *at;

	if (chunk->len + size + entry->key.length > CHUNK_SIZE)
		WriteChunk(writer);
	if (chunk->maxlen - chunk->len <= size)
		enlargeStringInfo(chunk, size);
	at = WriteSpan(chunk->data + chunk->len, entry->key);
	writer->last_key_at = (int) (at - chunk->data) - entry->key.length;
	writer->last_key_length = entry->key.length;
	at = WriteSpan(WriteSpan(at, entry->positions), entry->columns);
	chunk->len = (int) (at - chunk->data);
	writer->segment.count++;
}

void
SrSegmentEnd(SrSegmentWriter *writer)
{
	WriteChunk(writer);
	pfree(writer->chunk.data);
}

/* Store the current entry and the rest of its chunk again. */
static void
PutBack(SrSegmentCursor *cursor)
{
	SrSegmentWriter writer = SrSegmentBegin(&cursor->segment);

	SrSegmentAdd(&writer, &cursor->entry);
	while (cursor->next < EndOfChunk(cursor))
	{
		ReadEntry(cursor);
		SrSegmentAdd(&writer, &cursor->entry);
	}
	SrSegmentEnd(&writer);
}

void
SrSegmentClose(SrSegmentCursor *cursor)
{
	if (cursor->consumes && cursor->place == AT_ENTRY)
		PutBack(cursor);
	SrStateEndScan(&cursor->scan);
	if (cursor->detoasted != NULL)
		pfree(cursor->detoasted);
	pfree(cursor);
}

/* Rewrite the current chunk without the keys.  Returns how many it passed. */
static int
EraseInChunk(SrSegmentCursor *cursor, bytea *const *keys, int count,
			 bool *found)
{
	SrSegmentWriter writer = SrSegmentBegin(&cursor->segment);
	int passed = 0;

	SrStateDelete(cursor->segment.table, &cursor->scan.at);
	cursor->next = cursor->entries.data;
	while (cursor->next < EndOfChunk(cursor))
	{
		bool erased = false;

		ReadEntry(cursor);
		for (; passed < count; passed++)
		{
			int order =
				SrCompareSpans(SrSpanOf(keys[passed]), cursor->entry.key);

			if (order > 0)
				break;
			if (order == 0)
				found[passed] = erased = true;
		}
		if (!erased)
			SrSegmentAdd(&writer, &cursor->entry);
	}
	SrSegmentEnd(&writer);
	return passed;
}

void
SrSegmentErase(const SrSegment *segment, bytea *const *keys, int count,
			   bool *found)
{
	SrSegmentCursor *cursor = SrSegmentOpen(segment, false);

	for (int i = 0; i < count;)
		i += SrSegmentFind(cursor, keys[i]) == NULL
				 ? 1
				 : EraseInChunk(cursor, keys + i, count - i, found + i);
	SrSegmentClose(cursor);
}
