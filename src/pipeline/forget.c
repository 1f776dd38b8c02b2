/*
 * forget.c
 *		Erasing what a pipeline keeps of some messages.
 *
 * A key's history does not say which messages it came from.  So we find the
 * keys by reading the matching messages, wherever they still are.
 *
 * The condition may name the very person who is erased, so it is not kept.  We
 * keep only a count, by which a rebuild tells whether the source has lost them.
 */
#include "postgres.h"

#include "access/xact.h"
#include "miscadmin.h"
#include "tcop/utility.h"
#include "utils/builtins.h"
#include "utils/datum.h"
#include "utils/guc.h"
#include "utils/memutils.h"
#include "utils/snapmgr.h"

#include "base/arguments.h"
#include "base/catalog.h"
#include "pipeline/blame.h"
#include "pipeline/choose.h"
#include "pipeline/dead_letter.h"
#include "pipeline/gap.h"
#include "pipeline/health.h"
#include "pipeline/owner.h"
#include "pipeline/query_settings.h"
#include "pipeline/sink.h"
#include "pipeline/source.h"

SR_FUNCTION(sr_forget);

typedef struct Forget
{
	SrPipeline *pipeline;
	const SrSourceMethods *source;
	TupleDesc desc; /* of events */
	void *policy;
	SrChooser *chooser;

	SrFilter *condition;
	TupleDesc condition_desc;
	SrRowTest *test;

	SrSink *sink; /* NULL if there is no history */
	SrForgottenKeys keys;
	int64 erased;

	/* Matches that pass the pipeline's filter */
	int64 source_rows;
	int64 copies; /* pending rows and dead letters */

	/* The source's matching rows, gathered in a memory context of their own */
	SrSlice *slice;
	MemoryContext slices;
} Forget;

/* Returns how many of the events are the pipeline's. */
static int64
ForgetEvents(Forget *forget, SrSlice *slice)
{
	int64 count = 0;

	SrFilterEvents(forget->chooser, slice);
	for (int i = 0; i < slice->count; i++)
		count += slice->events[i].outcome != SR_HIDDEN;
	if (forget->sink != NULL && slice->count > 0)
	{
		/* Only the keys are read under a run's settings, not the condition. */
		int guc_level = SrUseQuerySettings(forget->pipeline->value_settings);

		SrSinkMethodsOf(forget->pipeline)
			->add_keys(forget->sink, slice, &forget->keys);
		AtEOXact_GUC(true, guc_level);
	}
	return count;
}

/* A row that the owner may not see, or that cannot be read, does not match. */
static void
EraseMatches(SrSlice *slice, bool *erased, void *arg)
{
	Forget *forget = arg;
	SrRow *rows = palloc(slice->count * sizeof(SrRow));

	if (forget->policy != NULL)
		forget->source->hide(forget->policy, slice->events, slice->count);
	for (int i = 0; i < slice->count; i++)
		rows[i] = SrNullRow(forget->condition_desc->natts);
	SrUnpackEvents(SrUnpackerCreate(forget->condition_desc), slice->events,
				   slice->count, rows);
	for (int i = 0; i < slice->count; i++)
	{
		erased[i] = slice->events[i].outcome == SR_PENDING &&
					SrRowPasses(forget->test, &rows[i]);
		if (erased[i])
			forget->erased++;
		else
			slice->events[i].outcome = SR_HIDDEN;
	}
	if (memchr(erased, true, slice->count) != NULL)
	{
		SrUnpackSlice(slice);
		forget->copies += ForgetEvents(forget, slice);
	}
}

static void
FlushSourceRows(Forget *forget)
{
	MemoryContext caller = MemoryContextSwitchTo(forget->slices);

	if (forget->slice != NULL)
		forget->source_rows += ForgetEvents(forget, forget->slice);
	MemoryContextReset(forget->slices);
	forget->slice = SrSmallSlice(forget->desc);
	MemoryContextSwitchTo(caller);
}

static bool
AddSourceRow(TupleTableSlot *slot, void *arg)
{
	Forget *forget = arg;
	MemoryContext caller = MemoryContextSwitchTo(forget->slices);
	SrRow row = SrNullRow(forget->desc->natts);
	Size bytes = 0;

	slot_getallattrs(slot);
	for (int i = 0; i < forget->desc->natts; i++)
	{
		Form_pg_attribute column = TupleDescAttr(forget->desc, i);
		Datum value = slot->tts_values[i];

		row.nulls[i] = slot->tts_isnull[i];
		if (row.nulls[i])
			continue;
		row.values[i] =
			column->attlen == -1
				? PointerGetDatum(PG_DETOAST_DATUM_COPY(value))
				: datumCopy(value, column->attbyval, column->attlen);
		bytes += datumGetSize(row.values[i], column->attbyval, column->attlen);
	}
	SrSliceAdd(forget->slice, bytes)->source = row;
	MemoryContextSwitchTo(caller);
	if (SrSliceIsFull(forget->slice))
		FlushSourceRows(forget);
	return true;
}

static void
ForgetSourceRows(Forget *forget)
{
	forget->slices = AllocSetContextCreate(
		CurrentMemoryContext, "forgotten rows", ALLOCSET_DEFAULT_SIZES);
	FlushSourceRows(forget);
	SrSqlExecute(&(SrStatement){
		.sql = psprintf("SELECT %s FROM %s WHERE %s",
						SrQuotedNames(SrAttributeNames(forget->desc)),
						SrRelationName(forget->pipeline->options->source),
						SrFilterSql(forget->condition, NULL)),
		.receive = AddSourceRow,
		.receive_arg = forget});
	FlushSourceRows(forget);
}

static void
AddForgotten(int32 id, int64 count)
{
	SrPipeline *pipeline = SrPipelineOpen(id, NoLock);

	if (pipeline->forgotten != NULL)
		count += pg_strtoint64(pipeline->forgotten);
	pipeline->forgotten = psprintf("%lld", (long long) count);
	SrPipelineUpdate(pipeline);
}

Datum
sr_forget(PG_FUNCTION_ARGS)
{
	char *name = SrRequiredText(fcinfo, 0, "name");
	char *condition = SrRequiredText(fcinfo, 1, "condition");
	Forget forget = {0};
	const SrSinkMethods *sink;
	bool has_history;
	SrCaller caller;
	Oid source;

	PreventCommandIfReadOnly("sr_forget()");
	forget.pipeline = SrPipelineTakeOver(SrPipelineId(name, false));
	source = forget.pipeline->options->source;
	if (!OidIsValid(source))
		SrPipelineCheckWhole(forget.pipeline);

	caller = SrBecomeOwner(forget.pipeline, false);
	forget.source = SrSourceMethodsOf(source);
	forget.policy = forget.source->open_policy(source);
	forget.desc = forget.source->describe(forget.pipeline);
	forget.condition = SrFilterParse(source, condition, "condition");
	forget.condition_desc = SrFilterDesc(forget.condition);
	forget.test = SrRowTestCreate(forget.condition, forget.condition_desc);
	forget.chooser = SrChooserCreate(forget.pipeline, forget.desc);

	sink = SrSinkMethodsOf(forget.pipeline);
	has_history = sink->forget != NULL && OidIsValid(forget.pipeline->target) &&
				  forget.pipeline->column_set != NULL;
	if (has_history)
		forget.sink = sink->open(forget.pipeline, forget.desc);
	if (has_history || !forget.pipeline->backfill_pending)
		ForgetSourceRows(&forget);
	if (forget.source->erase != NULL)
		forget.source->erase(forget.pipeline, forget.desc, EraseMatches,
							 &forget);
	SrPackedErase(&sr_dead_letters, forget.pipeline->id, forget.desc,
				  EraseMatches, &forget);
	if (has_history)
		forget.erased +=
			sink->forget(forget.pipeline, &forget.keys, forget.condition);
	if (forget.source_rows > 0)
		AddForgotten(forget.pipeline->id, forget.source_rows - forget.copies);
	SrHealthEraseText(forget.pipeline->id);
	SrRestoreCaller(&caller);
	PG_RETURN_INT64(forget.erased);
}
