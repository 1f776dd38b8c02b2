/*
 * sink.h
 *		How a pipeline's events reach its target: a table of functions per mode.
 *
 * A batch opens the sink, or takes over the last batch's (see setup.h).  Then
 * it prepares and applies each of its slices.  It runs as the pipeline's owner,
 * and holds the pipeline's lock.  A sink lasts as long as the memory context in
 * which it was opened, and needs no closing.
 */
#ifndef SR_PIPELINE_SINK_H
#define SR_PIPELINE_SINK_H

#include "pipeline/event.h"
#include "pipeline/pipeline.h"
#include "table/filter.h"

typedef struct SrSink SrSink;

typedef enum SrSinkReadiness
{
	SR_SINK_READY,
	SR_SINK_ALTERED,   /* ready, but readers of the target wait for a commit */
	SR_SINK_NEEDS_LOCK /* the target must change, which needs ExclusiveLock */
} SrSinkReadiness;

/* The keys that sr_forget has met, which are erased many at a time */
typedef struct SrForgottenKeys
{
	List *waiting; /* lasts as long as the sink */
	int64 erased;
	bool has_spellings; /* see equal_keys.h */
} SrForgottenKeys;

#define SR_CANNOT_COUNT PG_INT64_MIN

typedef struct SrSinkMethods
{
	/* The source's columns that a new pipeline reads.  Names may repeat. */
	List *(*source_columns)(const SrPipeline *pipeline);

	/* Refuse a new pipeline that cannot work, and fill in its defaults. */
	void (*check)(SrPipeline *pipeline);

	/* Refuse source columns that a run would refuse.  May be NULL. */
	void (*check_source)(const SrPipeline *pipeline);

	/* The descriptor is that of the events' source rows. */
	SrSink *(*open)(SrPipeline *pipeline, TupleDesc source_desc);

	/*
	 * Make the target fit the slice's schemas.  All DDL runs here.  The flag
	 * says whether the batch holds ExclusiveLock.  An event whose schema cannot
	 * be found fails.
	 */
	SrSinkReadiness (*prepare)(SrSink *sink, SrSlice *slice, bool exclusive);

	/* Give each pending event its outcome.  The slice must not be empty. */
	void (*apply)(SrSink *sink, SrSlice *slice);

	/*
	 * For events that wait (see waiting.h): the SrDeadLetters of those
	 * that would get through by now.  This needs no prepare, and writes no
	 * row.
	 */
	List *(*find_ready)(SrSink *sink, SrSlice *slice);

	/*
	 * The first adds the pending events' keys, and may erase some.  The second
	 * erases what is remembered of the rest, and of any key that the condition
	 * matches if it reads nothing else, and returns how many that were in all.
	 * Both are NULL for a sink that remembers nothing.
	 */
	void (*add_keys)(SrSink *sink, SrSlice *slice, SrForgottenKeys *keys);
	int64 (*forget)(const SrPipeline *pipeline, SrForgottenKeys *keys,
					const SrFilter *condition);

	/*
	 * How many of the target's rows, at least, the pipeline did not put there.
	 * After SR_CANNOT_COUNT, a rebuild compares the rows themselves.
	 */
	int64 (*count_others)(const SrPipeline *pipeline);

	/* A slice is full when it reaches either limit. */
	int slice_rows;
	Size slice_bytes;

	/* A lower limit for the next slice, or 0 to end the batch.  May be NULL. */
	int (*slice_room)(SrSink *sink);

	/*
	 * Whether the sink holds nothing that ends with its transaction, so that
	 * the next batch may go on with it; see setup.h.  NULL for never.
	 */
	bool (*outlasts_commit)(const SrSink *sink);

	/* Whether several runners may apply slices at once, under ShareLock */
	bool shareable;
} SrSinkMethods;

extern const SrSinkMethods sr_append_sink;
extern const SrSinkMethods sr_keyed_sink;
extern const SrSinkMethods sr_raw_sink;

static inline const SrSinkMethods *
SrSinkMethodsOf(const SrPipeline *pipeline)
{
	static const SrSinkMethods *const by_mode[] = {
		[SR_PIPELINE_APPEND] = &sr_append_sink,
		[SR_PIPELINE_UPSERT] = &sr_keyed_sink,
		[SR_PIPELINE_DEBEZIUM] = &sr_keyed_sink,
		[SR_PIPELINE_RAW] = &sr_raw_sink};

	return by_mode[pipeline->mode];
}

#endif
