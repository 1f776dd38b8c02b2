/*
 * run.c
 *		A run: its transactions, its locks and whose rights apply.
 *
 * A run is a series of steps: one that prepares it, then its batches.  Each
 * step locks the pipeline afresh, since it may change in between; see setup.h.
 */
#include "postgres.h"

#include "access/xact.h"
#include "executor/spi.h"
#include "miscadmin.h"
#include "utils/guc.h"
#include "utils/memutils.h"
#include "utils/snapmgr.h"

#include "base/attempt.h"
#include "base/extension.h"
#include "base/role_settings.h"
#include "pipeline/batch.h"
#include "pipeline/dead_letter.h"
#include "pipeline/gap.h"
#include "pipeline/health.h"
#include "pipeline/owner.h"
#include "pipeline/query_settings.h"
#include "pipeline/restore.h"
#include "pipeline/run.h"
#include "pipeline/sink.h"
#include "pipeline/source.h"
#include "pipeline/unlogged.h"
#include "pipeline/waiting.h"
#include "table/source.h"

struct SrRunner
{
	SrRun run;
	int32 pipeline;
	SrRunKind kind;
	bool retry;
	bool turns_to_waiting; /* after the last batch; see waiting.h */
	bool retries_waiting;  /* the source's rows are done */
	SrBatchResult result;  /* of the last batch */
	bool took_rows;
	bool is_failing; /* see SrHealth */
	LOCKMODE lock;	 /* that a batch takes unless it must alter the target */

	MemoryContext step_context;
	MemoryContext caller_context;
};

/* Returns false to have the step rolled back. */
typedef bool (*StepWork)(SrRunner *runner, SrPipeline *pipeline, LOCKMODE lock);

static bool
Prepare(SrRunner *runner, SrPipeline *pipeline, LOCKMODE lock)
{
	const SrSourceMethods *source =
		SrSourceMethodsOf(pipeline->options->source);
	SrRun *run = &runner->run;

	source->prepare(pipeline);
	SrMakeLocal(pipeline->id);
	SrCheckUnlogged(pipeline);
	if (pipeline->backfill_pending)
	{
		pipeline->backfill_pending = false;
		SrPipelineUpdate(pipeline);
	}
	run->feed =
		runner->retry
			? SrPackedFeed(&sr_dead_letters, pipeline->id,
						   runner->caller_context)
			: source->open_feed(pipeline, runner->kind == SR_RUN_IN_WORKER,
								runner->caller_context);

	/* A worker's turn is too short to report progress, so it needs no total. */
	SrProgressStart(&run->progress,
					OidIsValid(pipeline->target)
						? SrRelationName(pipeline->target)
						: pipeline->target_name,
					runner->retry || runner->kind == SR_RUN_IN_WORKER
						? 0
						: source->estimate(pipeline));
	return true;
}

/* A dead letter that got through may be the row that another refers to. */
static bool
MayHaveReadyLetters(const SrRunner *runner)
{
	if (runner->retries_waiting)
		return runner->run.seen > runner->run.failed;
	return !runner->retry && !(runner->kind == SR_RUN_IN_WORKER &&
							   SrWaitingIsPaused(runner->pipeline));
}

static bool
LoadBatch(SrRunner *runner, SrPipeline *pipeline, LOCKMODE lock)
{
	runner->result = SrLoadBatch(&runner->run, lock);
	runner->turns_to_waiting = runner->result == SR_BATCH_LAST &&
							   MayHaveReadyLetters(runner) &&
							   SrHasWaitingLetters(pipeline->id);
	runner->took_rows |=
		runner->run.seen > 0 || runner->result == SR_BATCH_MORE;
	if (runner->result == SR_BATCH_NEEDS_LOCK)
		return false;
	if (runner->is_failing && !runner->retry)
		SrHealthSetRecovered(pipeline->id);
	return true;
}

/* Go on with the dead letters that have nothing left to wait for. */
static bool
TurnToWaiting(SrRunner *runner, SrPipeline *pipeline, LOCKMODE lock)
{
	SrRun *run = &runner->run;
	SrFeed *ready = SrReadyLetters(pipeline, runner->caller_context);

	if (ready == NULL)
		return true;
	run->feed = ready;
	run->max_bad_share = 1;
	run->seen = run->failed = run->untyped = 0;
	runner->retries_waiting = true;
	runner->result = SR_BATCH_MORE;
	return true;
}

typedef struct StepCall
{
	SrRunner *runner;
	LOCKMODE lock;
	StepWork work;
	bool keep; /* what the work has returned */
} StepCall;

static void
WorkAsOwner(void *arg)
{
	StepCall *call = arg;
	SrRunner *runner = call->runner;
	SrPipeline *pipeline;
	SrHealth health;
	SrCaller caller;
	int guc_level;

	SrExtensionLock();
	PushActiveSnapshot(GetTransactionSnapshot());
	pipeline = SrSetupOpen(runner->run.setup, runner->pipeline, call->lock);
	PopActiveSnapshot();

	PushActiveSnapshot(GetTransactionSnapshot());
	health = SrHealthRead(pipeline->id);
	runner->is_failing = health.is_failing;
	if (runner->kind == SR_RUN_IN_WORKER && !health.started)
		ereport(ERROR, errcode(ERRCODE_QUERY_CANCELED),
				errmsg("pipeline \"%s\" was stopped", pipeline->name));

	caller = SrBecomeOwner(pipeline, runner->kind == SR_RUN_IN_WORKER);
	if (runner->kind == SR_RUN_IN_WORKER)
		SrUseSettingsOf(pipeline->owner);
	SrPipelineCheckWhole(pipeline);
	guc_level = SrUseQuerySettings(pipeline->value_settings);
	call->keep = call->work(runner, pipeline, call->lock);
	AtEOXact_GUC(true, guc_level);
	SrRestoreCaller(&caller);
	PopActiveSnapshot();
}

/* The subtransaction lets us undo the work, and still commit the record. */
static void
WorkAndRecordError(StepCall *call)
{
	ErrorData *error = SrAttempt(WorkAsOwner, call, SrIsNoCancel);

	if (error == NULL)
		return;
	PushActiveSnapshot(GetTransactionSnapshot());
	SrHealthAddFailure(call->runner->pipeline, error);
	PopActiveSnapshot();
	SPI_commit();
	ReThrowError(error);
}

/* What a step allocates is freed at its end. */
static void
Step(SrRunner *runner, LOCKMODE lock, StepWork work)
{
	bool commits = runner->kind != SR_RUN_IN_TRANSACTION;
	StepCall call = {runner, lock, work};

	/* After a wait for the lock, we must see what its holder committed. */
	if (commits)
		(void) set_config_option("transaction_isolation", "read committed",
								 PGC_USERSET, PGC_S_SESSION, GUC_ACTION_LOCAL,
								 true, 0, false);

	runner->run.setup_may_stay = false;
	runner->caller_context = MemoryContextSwitchTo(runner->step_context);
	if (runner->kind == SR_RUN_IN_CALL && !runner->retry)
		WorkAndRecordError(&call);
	else
		WorkAsOwner(&call);
	MemoryContextSwitchTo(runner->caller_context);
	MemoryContextReset(runner->step_context);

	/* A setup cannot tell what its own transaction has changed. */
	if (!commits || !runner->run.setup_may_stay)
		SrSetupDrop(runner->run.setup);

	if (!call.keep)
		SPI_rollback();
	else if (commits)
		SPI_commit();
	else
		CommandCounterIncrement();
}

SrRunner *
SrRunStart(const SrPipeline *given, bool retry, SrRunKind kind)
{
	bool commits = kind != SR_RUN_IN_TRANSACTION;
	SrRunner *runner = palloc0(sizeof(SrRunner));

	runner->pipeline = given->id;
	runner->kind = kind;
	runner->retry = retry;
	runner->step_context = AllocSetContextCreate(
		CurrentMemoryContext, "pipeline step", ALLOCSET_DEFAULT_SIZES);
	runner->run.setup = SrSetupCreate();
	runner->run.batch_size = given->batch_size;
	runner->run.max_bad_share = given->max_bad_share;

	/*
	 * A batch that shares the lock and finds that it needs it alone must roll
	 * back and start again.  It cannot, inside the caller's transaction.
	 */
	runner->lock = commits && SrSinkMethodsOf(given)->shareable ? ShareLock
																: ExclusiveLock;

	/* Such a rollback must not undo what a calling procedure did before. */
	if (commits)
		SPI_commit();

	Step(runner, given->backfill_pending ? ExclusiveLock : runner->lock,
		 Prepare);
	return runner;
}

bool
SrRunBatch(SrRunner *runner)
{
	SrFeed *feed = runner->run.feed;

	Step(runner, runner->lock, LoadBatch);
	if (runner->result == SR_BATCH_NEEDS_LOCK)
		Step(runner, ExclusiveLock, LoadBatch);
	if (feed->after_commit != NULL && runner->kind != SR_RUN_IN_TRANSACTION)
		feed->after_commit(feed, runner->result == SR_BATCH_LAST);
	if (runner->turns_to_waiting)
		Step(runner, runner->lock, TurnToWaiting);
	return runner->result == SR_BATCH_MORE;
}

bool
SrRunTookRows(const SrRunner *runner)
{
	return runner->took_rows;
}
