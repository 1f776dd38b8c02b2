/*
 * waiting.c
 *		Dead letters that are retried unasked: those that a foreign key refused,
 *		and tombstones that came before their key had a type.
 *
 * A retry rewrites the dead letter even if it fails, and an idle pipeline must
 * write nothing.  So we first ask the sink which of them would get through.
 */
#include "postgres.h"

#include "utils/memutils.h"
#include "utils/timestamp.h"

#include "base/catalog.h"
#include "base/hash.h"
#include "pipeline/choose.h"
#include "pipeline/dead_letter.h"
#include "pipeline/sink.h"
#include "pipeline/source.h"
#include "pipeline/waiting.h"

/*
 * A trigger can change a row so that it looks ready and yet fails every time.
 */
#define MAX_ATTEMPTS 100

/*
 * A worker pauses for at least this long, and spends at most a tenth of its
 * time looking.
 */
#define MIN_PAUSE_US 500000
#define PAUSE_FACTOR 10

typedef struct Pause
{
	int32 pipeline;
	TimestampTz until;
} Pause;

static HTAB *pauses = NULL;

/* Leaves only the ids of those that would get through, and returns how many. */
static int64
KeepReady(SrPipeline *pipeline, int64 *ids, int64 count)
{
	const SrSinkMethods *methods = SrSinkMethodsOf(pipeline);
	TupleDesc desc =
		SrSourceMethodsOf(pipeline->options->source)->describe(pipeline);
	SrChooser *chooser = SrChooserCreate(pipeline, desc);
	SrSink *sink = methods->open(pipeline, desc);
	SrFeed *waiting = SrListedFeed(&sr_dead_letters, pipeline->id, ids, count,
								   true, CurrentMemoryContext);
	MemoryContext slices = AllocSetContextCreate(
		CurrentMemoryContext, "waiting rows", ALLOCSET_DEFAULT_SIZES);
	MemoryContext caller = MemoryContextSwitchTo(slices);
	int64 ready = 0;

	for (;; MemoryContextReset(slices))
	{
		SrSlice *slice = SrSmallSlice(desc);
		ListCell *cell;

		waiting->claim(waiting, slice);
		if (slice->count == 0)
			break;
		SrChooseEvents(chooser, slice);
		foreach(cell, methods->find_ready(sink, slice))
			ids[ready++] = ((SrDeadLetter *) lfirst(cell))->id;
	}
	MemoryContextSwitchTo(caller);
	return ready;
}

static Pause *
FindPause(int32 pipeline, HASHACTION action)
{
	if (pauses == NULL)
	{
		MemoryContext caller = MemoryContextSwitchTo(TopMemoryContext);

		pauses =
			SrHashCreate("waiting pipelines", sizeof(int32), sizeof(Pause));
		MemoryContextSwitchTo(caller);
	}
	return hash_search(pauses, &pipeline, action, NULL);
}

static SrRows
WaitingIds(int32 pipeline, bool all)
{
	return SrCatalogRunOften(
		"SELECT id FROM @extschema@.sr_pipeline_dead_letter "
		"WHERE pipeline = $1 AND sqlstate = ANY ('{23503,42P18}') AND attempts < $2 ORDER BY id LIMIT $3",
		SR_ARGS(SrIntArg(pipeline), SrIntArg(MAX_ATTEMPTS),
				all ? SrNullArg(INT8OID) : SrBigintArg(1)),
		SR_SQL_READ_LATEST);
}

bool
SrHasWaitingLetters(int32 pipeline)
{
	if (WaitingIds(pipeline, false).count > 0)
		return true;
	FindPause(pipeline, HASH_REMOVE);
	return false;
}

SrFeed *
SrReadyLetters(SrPipeline *pipeline, MemoryContext context)
{
	TimestampTz began = GetCurrentTimestamp();
	SrRows rows = WaitingIds(pipeline->id, true);
	int64 *ids;
	int64 ready;
	TimestampTz now;

	FindPause(pipeline->id, HASH_REMOVE);
	if (rows.count == 0 || !OidIsValid(pipeline->target))
		return NULL;

	ids = palloc_extended(rows.count * sizeof(int64), MCXT_ALLOC_HUGE);
	for (int64 i = 0; i < rows.count; i++)
		ids[i] = DatumGetInt64(SrRowsDatum(&rows, i, 0));
	ready = KeepReady(pipeline, ids, rows.count);

	now = GetCurrentTimestamp();
	FindPause(pipeline->id, HASH_ENTER)->until =
		now + Max(MIN_PAUSE_US, PAUSE_FACTOR * (now - began));
	if (ready == 0)
		return NULL;
	return SrListedFeed(&sr_dead_letters, pipeline->id, ids, ready, false,
						context);
}

bool
SrWaitingIsPaused(int32 pipeline)
{
	Pause *pause = FindPause(pipeline, HASH_FIND);

	return pause != NULL && pause->until > GetCurrentTimestamp();
}

bool
SrWaitingIsDue(int32 pipeline)
{
	return FindPause(pipeline, HASH_FIND) != NULL &&
		   !SrWaitingIsPaused(pipeline);
}
