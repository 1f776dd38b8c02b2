/*
 * table.c
 *		A table as the source of a pipeline.
 *
 * A trigger copies each new row into a queue, in the transaction that inserts
 * it.  A run deletes rows from the queue in the transaction that loads them.
 * So each row is applied exactly once, in whatever order inserts commit.
 * Nothing refers to a source row by position, key or transaction id, so the
 * table can be rewritten, pruned or restored at any time.
 */
#include "postgres.h"

#include "catalog/pg_class.h"
#include "miscadmin.h"
#include "utils/acl.h"
#include "utils/lsyscache.h"
#include "utils/rls.h"
#include "utils/snapmgr.h"

#include "base/extension.h"
#include "pipeline/gap.h"
#include "pipeline/source.h"
#include "pipeline/source/capture.h"
#include "pipeline/source/policy.h"
#include "pipeline/source/queue.h"
#include "pipeline/source/trigger.h"
#include "pipeline/tables.h"
#include "table/lookup.h"
#include "table/source.h"

/* Only bytes can be framed, and then the first keys tell whether they are. */
static void
SetDefaults(SrPipeline *pipeline)
{
	Oid source = pipeline->options->source;
	const char *key = pipeline->key_column;

	if (pipeline->key_format == SR_KEY_AUTO &&
		(key == NULL || key[0] == '\0' ||
		 getBaseType(SrRequireColumn(source, key)->typid) != BYTEAOID))
		pipeline->key_format = SR_KEY_PLAIN;
}

static void
Check(const SrPipeline *pipeline)
{
	Oid source = pipeline->options->source;
	ListCell *cell;

	SrCheckPermanentTable(source, "source");

	/*
	 * Check rights before CREATE TRIGGER asks for a lock that blocks inserts.
	 */
	SrCheckMayRead(source);
	if (pg_class_aclcheck(source, GetUserId(), ACL_TRIGGER) != ACLCHECK_OK)
		ereport(
			ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
			errmsg("permission denied for table %s", get_rel_name(source)),
			errdetail("A pipeline needs the TRIGGER privilege on its source."));

	SrTriggerCheckSource(source);
	foreach(cell, pipeline->source_columns)
	{
		char *name = SrRequireColumn(source, lfirst(cell))->name;
		char generated = get_attgenerated(source, get_attnum(source, name));

		/* A trigger sees a virtual column as null. */
		if (generated != '\0' && generated != ATTRIBUTE_GENERATED_STORED)
			ereport(
				ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
				errmsg("a pipeline cannot read virtual column \"%s\"", name));
	}
}

static void
Start(const SrPipeline *pipeline, bool backfill)
{
	SrTriggerCreate(pipeline);
	if (backfill)
		SrBackfill(pipeline);
}

static void
Stop(const SrPipeline *pipeline)
{
	if (OidIsValid(pipeline->options->source))
		SrTriggerDrop(pipeline);
	SrCaptureFlush();
	SrStatePurge(SR_QUEUE_TABLE, pipeline->id, GetLatestSnapshot());
}

static void
Prepare(const SrPipeline *pipeline)
{
	char *fault;

	SrTriggerCheckSource(pipeline->options->source);

	/* Event triggers note a gap, but they can be off. */
	fault = SrTriggerFault(pipeline, false);
	if (fault != NULL)
		SrReportGap(pipeline, fault);
	SrCaptureFlush();
	if (pipeline->backfill_pending)
		SrBackfill(pipeline);
}

static void
Repair(const SrPipeline *pipeline)
{
	if (SrTriggerFault(pipeline, false) != NULL)
		SrTriggerCreate(pipeline);
}

static SrSourceNews
HasRows(int32 pipeline, Oid source, Oid owner)
{
	SrStateTable *queue = SrStateOpen(SrExtensionTable(sr_queue.name),
									  sr_queue.columns, AccessShareLock);
	SrStateScan scan = SrStateBeginScan(queue, pipeline, 0, NULL);
	bool found = SrStateNext(&scan, BackwardScanDirection);

	SrStateEndScan(&scan);
	SrStateClose(queue);
	return found ? SR_SOURCE_HAS_ROWS : SR_SOURCE_EMPTY;
}

static double
Estimate(const SrPipeline *pipeline)
{
	Oid source = pipeline->options->source;

	/* A count would tell of rows that the source's policies hide. */
	if (check_enable_rls(source, InvalidOid, false) == RLS_ENABLED)
		return 0;

	/* The queue may hold the whole table, and counting reads all of it. */
	if (pipeline->loaded == 0)
		return SrSourceEstimate(source);
	return (double) SrQueueLength(pipeline->id);
}

static SrFeed *
OpenFeed(const SrPipeline *pipeline, bool in_worker, MemoryContext context)
{
	return SrPackedFeed(&sr_queue, pipeline->id, context);
}

static TupleDesc
Describe(const SrPipeline *pipeline)
{
	static const char *const optional[] = {
		SR_PARTITION_COLUMN, SR_OFFSET_COLUMN, SR_TIMESTAMP_COLUMN};
	Oid source = pipeline->options->source;
	List *columns = NIL;
	ListCell *cell;

	foreach(cell, pipeline->source_columns)
		columns = lappend(columns, SrRequireColumn(source, lfirst(cell)));
	for (int i = 0; i < lengthof(optional); i++)
	{
		if (SrIsKeyed(pipeline) && SrHasColumn(source, optional[i]) &&
			SrFindColumn(columns, optional[i]) < 0)
			columns = lappend(columns, SrRequireColumn(source, optional[i]));
	}
	return SrColumnsDesc(columns);
}

static void
Erase(const SrPipeline *pipeline, TupleDesc desc, SrEraseTest test, void *arg)
{
	SrCaptureFlush();
	SrPackedErase(&sr_queue, pipeline->id, desc, test, arg);
}

const SrSourceMethods sr_table_source = {
	.set_defaults = SetDefaults,
	.check = Check,
	.start = Start,
	.stop = Stop,
	.prepare = Prepare,
	.repair = Repair,
	.has_rows = HasRows,
	.estimate = Estimate,
	.open_feed = OpenFeed,
	.describe = Describe,
	.open_policy = SrPolicyCreate,
	.hide = SrHideEvents,
	.erase = Erase,
};
