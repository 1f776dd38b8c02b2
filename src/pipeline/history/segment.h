/*
 * segment.h
 *		Many keys' histories, sorted by key and packed into page-sized chunks.
 *
 * A chunk is a row of sr_pipeline_segment, and is indexed by its last key.  Its
 * bytes are each entry's three parts in turn, every one after its length as a
 * varint.  Users store them, so other bytes need another SR_HISTORY_VERSION.
 */
#ifndef SR_PIPELINE_HISTORY_SEGMENT_H
#define SR_PIPELINE_HISTORY_SEGMENT_H

#include "pipeline/state.h"

/* Of the bytes of keys and positions.  Version 1 had no segments. */
#define SR_HISTORY_VERSION 2

/* Any key may end a chunk, so all must fit the index. */
#define SR_MAX_SEGMENT_KEY 500

typedef struct SrSpan
{
	const char *data;
	int length;
} SrSpan;

/* A key's history as bytes; histories.c says what they mean. */
typedef struct SrEntry
{
	SrSpan key;
	SrSpan positions;
	SrSpan columns;
} SrEntry;

typedef struct SrSegment
{
	SrStateTable *table;
	int32 pipeline;
	int64 number;
	int64 count; /* of entries, when it was written */
} SrSegment;

static inline SrSpan
SrSpanOf(const bytea *bytes)
{
	return (SrSpan){VARDATA_ANY(bytes), (int) VARSIZE_ANY_EXHDR(bytes)};
}

/* In the order of bytea */
static inline int
SrCompareSpans(SrSpan a, SrSpan b)
{
	int order = memcmp(a.data, b.data, Min(a.length, b.length));

	return order != 0 ? order : a.length - b.length;
}

/* Raises an error unless the version is between the oldest and the current. */
extern void SrCheckHistoryVersion(int version, int oldest);

extern SrStateTable *SrSegmentTableOpen(void);

/* Sees the segment as it was at the start.  Use it in one memory context. */
typedef struct SrSegmentCursor SrSegmentCursor;

/* If it consumes, the entries that it has moved past are gone at its close. */
extern SrSegmentCursor *SrSegmentOpen(const SrSegment *segment, bool consumes);
extern void SrSegmentClose(SrSegmentCursor *cursor);
extern void SrSegmentRewind(SrSegmentCursor *cursor);

/* An entry lasts until the cursor moves.  NULL is the end. */
extern const SrEntry *SrSegmentNext(SrSegmentCursor *cursor);

/*
 * The key's entry, or NULL.  Until the next rewind, keys must ascend and stay
 * in memory.
 */
extern const SrEntry *SrSegmentFind(SrSegmentCursor *cursor, bytea *key);

typedef struct SrSegmentWriter
{
	SrSegment segment;
	StringInfoData chunk;
	int last_key_at; /* in the chunk */
	int last_key_length;
} SrSegmentWriter;

/*
 * Begin, add entries in the order of their keys, and end.  The writer's copy of
 * the segment counts just those.
 */
extern SrSegmentWriter SrSegmentBegin(const SrSegment *segment);
extern void SrSegmentAdd(SrSegmentWriter *writer, const SrEntry *entry);
extern void SrSegmentEnd(SrSegmentWriter *writer);

/* Erase ascending keys, and set found for those that it had. */
extern void SrSegmentErase(const SrSegment *segment, bytea *const *keys,
						   int count, bool *found);

#endif
