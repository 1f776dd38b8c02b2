/*
 * rebuild.c
 *		Filling a pipeline's target afresh from its source.
 *
 * It is one transaction, which deletes the rows, starts the source over and
 * runs the pipeline.  TRUNCATE would be quicker, but it makes readers wait, and
 * shows an empty table to those with an older snapshot.
 */
#include "postgres.h"

#include "access/xact.h"
#include "commands/trigger.h"
#include "tcop/utility.h"
#include "utils/builtins.h"
#include "utils/guc.h"
#include "utils/memutils.h"
#include "utils/snapmgr.h"

#include "base/arguments.h"
#include "base/catalog.h"
#include "pipeline/choose.h"
#include "pipeline/gap.h"
#include "pipeline/owner.h"
#include "pipeline/query_settings.h"
#include "pipeline/rebuild.h"
#include "pipeline/rebuild_compare.h"
#include "pipeline/rebuild_target.h"
#include "pipeline/run.h"
#include "pipeline/sink.h"
#include "pipeline/source.h"
#include "pipeline/state.h"
#include "pipeline/status.h"
#include "registry/resolver.h"

SR_FUNCTION(sr_rebuild);

/* Inserts go on while pending rows are counted, so the count needs a limit. */
#define MAX_COUNT_ROUNDS 5

/* The source's rows that a pipeline has dealt with */
typedef struct Tally
{
	int64 applied; /* loaded or skipped */
	int64 dead_letters;
	char *sharer; /* another pipeline that has loaded the target, or NULL */
} Tally;

static Tally
ReadTally(const SrPipeline *pipeline)
{
	SrRows rows = SrCatalogReadLatest(
		"WITH counted AS (SELECT id, name, target::oid,"
		" coalesce(s.loaded, p.loaded) AS loaded, coalesce(s.skipped, p.skipped) AS skipped"
		" FROM @extschema@.sr_pipeline p"
		" LEFT JOIN @extschema@.sr_pipeline_status s ON pipeline = id) "
		"SELECT loaded + skipped,"
		" (SELECT count(*) FROM @extschema@.sr_pipeline_dead_letter WHERE pipeline = $1),"
		" (SELECT min(name) FROM counted o WHERE o.target = c.target AND o.id <> $1 AND o.loaded > 0) "
		"FROM counted c WHERE id = $1",
		SR_ARGS(SrIntArg(pipeline->id)));

	return (Tally){DatumGetInt64(SrRowsDatum(&rows, 0, 0)),
				   DatumGetInt64(SrRowsDatum(&rows, 0, 1)),
				   SrRowsText(&rows, 0, 2)};
}

/* Uses up the pending rows, and counts those that are the pipeline's. */
static int64
TakePending(const SrPipeline *pipeline)
{
	const SrSourceMethods *source =
		SrSourceMethodsOf(pipeline->options->source);
	SrFeed *feed = source->open_feed(pipeline, false, CurrentMemoryContext);
	TupleDesc desc = source->describe(pipeline);
	SrChooser *chooser = SrChooserCreate(pipeline, desc);
	MemoryContext slices = AllocSetContextCreate(
		CurrentMemoryContext, "pending rows", ALLOCSET_DEFAULT_SIZES);
	MemoryContext caller = MemoryContextSwitchTo(slices);
	int64 count = 0;

	for (bool more = true; more; MemoryContextReset(slices))
	{
		SrSlice *slice = SrSmallSlice(desc);

		feed->claim(feed, slice);
		SrChooseEvents(chooser, slice);
		for (int i = 0; i < slice->count; i++)
			count += slice->events[i].outcome != SR_HIDDEN;
		more = SrSliceIsFull(slice);
	}
	feed->record(feed);
	MemoryContextSwitchTo(caller);
	MemoryContextDelete(slices);
	return count;
}

typedef struct Count
{
	SrRowTest *filter; /* may be NULL */
	int64 rows;
} Count;

static bool
CountRow(TupleTableSlot *slot, void *arg)
{
	Count *count = arg;

	count->rows += count->filter == NULL || SrRowMayPass(count->filter, slot);
	return true;
}

/* As in a run, a row on which the filter fails counts. */
static int64
CountSource(const SrPipeline *pipeline)
{
	const SrSourceOptions *options = pipeline->options;
	List *names = NIL;
	Count count = {0};
	int guc_level = SrUseQuerySettings(pipeline->filter_settings);

	if (options->filter != NULL)
	{
		SrFilter *filter = SrFilterRestore(options->source, options->filter);

		names = filter->columns;
		count.filter = SrRowTestCreate(filter, SrFilterDesc(filter));
	}
	SrSqlExecute(&(SrStatement){
		.sql = psprintf("SELECT %s FROM %s", SrQuotedNames(names),
						SrRelationName(options->source)),
		.access = SR_SQL_READ_LATEST,
		.receive = CountRow,
		.receive_arg = &count});
	AtEOXact_GUC(true, guc_level);
	return count.rows;
}

/*
 * New rows must not make up for lost ones, so pending rows count as well.
 * Forgotten rows are meant to be gone, and give less than zero if they are not.
 */
static int64
CountMissing(const SrPipeline *pipeline, const Tally *tally)
{
	int64 known = tally->applied + tally->dead_letters;
	int64 taken = 1;

	if (pipeline->backfill_pending)
		return 0;
	SrSourceMethodsOf(pipeline->options->source)->prepare(pipeline);
	for (int round = 0; round < MAX_COUNT_ROUNDS && taken > 0; round++)
	{
		taken = TakePending(pipeline);
		known += taken;
	}
	if (pipeline->forgotten != NULL)
		known -= pg_strtoint64(pipeline->forgotten);
	if (pipeline->discarded != NULL)
		known += pg_strtoint64(pipeline->discarded);
	return known - CountSource(pipeline);
}

/* A pipeline that appends each row that is inserted into the target, or NULL */
static char *
FindFollower(Oid target)
{
	SrRows rows = SrCatalogReadLatest(
		"SELECT min(name) FROM @extschema@.sr_pipeline "
		"WHERE mode IN ('append', 'raw') AND source::oid IN (SELECT $1"
		" UNION SELECT relid::oid FROM pg_partition_tree($1)"
		" UNION SELECT relid::oid FROM pg_partition_ancestors($1))",
		SR_ARGS(SrOidArg(target)));

	return SrRowsText(&rows, 0, 0);
}

static void
Refuse(const SrPipeline *pipeline, const char *reasons, bool doubles,
	   const char *forced)
{
	ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
			errmsg("rebuilding pipeline \"%s\" would %s rows: %s",
				   pipeline->name, doubles ? "lose or double" : "lose",
				   reasons),
			doubles ? errhint("To accept that, run %s.", forced)
					: errhint("To lose them, run %s.", forced));
}

/* What must still be in the target after the load */
typedef struct Contents
{
	List *edited;	   /* see SrEditedColumns */
	SrRowHashes *rows; /* NULL if the counts have shown that none is lost */
} Contents;

/* All reasons are given at once, because force overrides them all. */
static Contents
CheckNothingIsLost(const SrPipeline *pipeline, const Tally *tally,
				   const char *forced)
{
	bool has_loaded =
		OidIsValid(pipeline->target) && pipeline->column_set != NULL;
	Contents contents = {has_loaded ? SrEditedColumns(pipeline) : NIL};
	int64 missing = CountMissing(pipeline, tally);
	int64 others = OidIsValid(pipeline->target)
					   ? SrSinkMethodsOf(pipeline)->count_others(pipeline)
					   : 0;
	char *cascade = SrCascadingTable(pipeline->target);
	char *follower =
		pipeline->loaded > 0 ? FindFollower(pipeline->target) : NULL;
	StringInfoData reasons;

	/* A topic loses messages by itself, so its count proves nothing. */
	bool may_undo_erasure =
		pipeline->forgotten != NULL &&
		(missing != 0 || SrIsTopic(pipeline->options->source));

	initStringInfo(&reasons);
	if (missing > 0)
		appendStringInfo(&reasons,
						 "; its source no longer has %lld of its rows",
						 (long long) missing);
	if (tally->sharer != NULL)
		appendStringInfo(&reasons, "; pipeline \"%s\" shares its target",
						 tally->sharer);
	if (others > 0)
		appendStringInfo(&reasons,
						 "; it did not load %lld of its target's rows",
						 (long long) others);
	if (cascade != NULL)
		appendStringInfo(&reasons, "; deleting from its target changes %s",
						 cascade);
	if (follower != NULL)
		appendStringInfo(
			&reasons, "; pipeline \"%s\" would append its target's rows again",
			follower);

	/* By itself that is no reason yet, since a trigger may write them again. */
	if (contents.edited != NIL && (reasons.len > 0 || may_undo_erasure))
		appendStringInfo(&reasons, "; it did not write the values in %s",
						 SrQuotedNames(contents.edited));
	if (may_undo_erasure)
		ereport(
			ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
			errmsg(
				"rebuilding pipeline \"%s\" may bring back messages that sr_forget erased",
				pipeline->name),
			reasons.len > 0
				? errdetail("It would also %s rows: %s.",
							follower != NULL ? "lose or double" : "lose",
							reasons.data + 2)
				: 0,
			errhint(
				"Erase them from the source first. To load all that the source has, run %s.",
				forced));
	if (reasons.len > 0)
		Refuse(pipeline, reasons.data + 2, follower != NULL, forced);

	/* In a count, rows that were never taken can make up for lost ones. */
	if (has_loaded && (missing < 0 || others == SR_CANNOT_COUNT ||
					   pipeline->passed_over != NULL || pipeline->gap != NULL))
		contents.rows = SrHashRows(pipeline);
	return contents;
}

static void
CheckNothingWasLost(const SrPipeline *pipeline, const Tally *before,
					const Contents *contents, const char *forced)
{
	Tally after = ReadTally(pipeline);
	char *wiped = SrWipedColumn(pipeline->target, contents->edited);
	int64 vanished =
		contents->rows != NULL ? SrCountVanishedRows(contents->rows) : 0;
	StringInfoData reasons;

	/* The source may have the rows, but the registry no longer their schema. */
	int64 dead = Min(before->applied - after.applied,
					 after.dead_letters - before->dead_letters);

	initStringInfo(&reasons);
	if (dead > 0)
		appendStringInfo(&reasons,
						 "; %lld that it had loaded would be dead letters",
						 (long long) dead);
	if (vanished > 0)
		appendStringInfo(
			&reasons,
			"; %lld of its target's rows would not come back as they are",
			(long long) vanished);
	if (wiped != NULL)
		appendStringInfo(&reasons, "; it did not write the values in %s",
						 quote_identifier(wiped));
	if (reasons.len > 0)
		Refuse(pipeline, reasons.data + 2, false, forced);
}

static void
StartOver(SrPipeline *pipeline)
{
	SrStatePurge(SR_DEAD_LETTER_TABLE, pipeline->id, GetLatestSnapshot());
	SrStatePurge(SR_KEY_TABLE, pipeline->id, GetLatestSnapshot());
	SrStatePurge(SR_SEGMENT_TABLE, pipeline->id, GetLatestSnapshot());
	SrStatusReset(pipeline);
	pipeline->backfill_pending = true;
	pipeline->eras = NIL;
	pipeline->forgotten = pipeline->discarded = NULL;
	pipeline->key_types = NIL;
	pipeline->mixed_padding = false;
	pipeline->passed_over = NULL;
	SrPipelineRedefine(pipeline);
	CommandCounterIncrement();
}

void
SrRebuild(SrPipeline *old, SrPipeline *new, bool force, const char *forced)
{
	Tally before = ReadTally(old);
	char *foreign_keys = NULL;
	Contents contents = {0};
	SrRunner *runner;

	/* What a gap left out is in the source, and so comes back. */
	if (!OidIsValid(old->options->source))
		SrPipelineCheckWhole(old);
	SrSourceMethodsOf(old->options->source)->repair(old);
	SrPipelineClearGap(old);
	new->target_lost = false;

	AfterTriggerSetState(
		&(ConstraintsSetStmt){T_ConstraintsSetStmt, NIL, false});
	if (OidIsValid(old->target))
		SrSqlRun(psprintf("LOCK TABLE %s IN EXCLUSIVE MODE",
						  SrRelationName(old->target)),
				 NULL);
	if (!force)
		contents = CheckNothingIsLost(old, &before, forced);

	if (OidIsValid(old->target))
	{
		foreign_keys = SrDetachReferences(old->target);
		SrEmptyTarget(old);
		SrDropFormerKey(old, new);
		SrDropUnwantedColumns(old, new);
	}
	StartOver(new);
	SrResolverForgetFailures();
	runner = SrRunStart(new, false, SR_RUN_IN_TRANSACTION);
	while (SrRunBatch(runner))
		continue;

	if (!force)
		CheckNothingWasLost(new, &before, &contents, forced);
	if (foreign_keys != NULL)
		SrSqlRunScript(foreign_keys);
}

Datum
sr_rebuild(PG_FUNCTION_ARGS)
{
	char *name = SrRequiredText(fcinfo, 0, "name");
	bool force = DatumGetBool(SrRequiredDatum(fcinfo, 1, "force"));
	SrPipeline *pipeline;
	SrCaller caller;

	PreventCommandIfReadOnly("sr_rebuild()");
	pipeline = SrPipelineTakeOver(SrPipelineId(name, false));
	caller = SrBecomeOwner(pipeline, false);
	PushActiveSnapshot(GetTransactionSnapshot());
	SrRebuild(pipeline, SrPipelineOpen(pipeline->id, NoLock), force,
			  psprintf("CALL sr_rebuild(%s, force => true)",
					   quote_literal_cstr(name)));
	PopActiveSnapshot();
	SrRestoreCaller(&caller);
	PG_RETURN_VOID();
}
