/*
 * watch.c
 *		Following DDL on a pipeline's source.
 *
 * The event triggers in pipeline/watch.sql call this, as the extension's owner.
 */
#include "postgres.h"

#include "access/genam.h"
#include "access/table.h"
#include "access/xact.h"
#include "catalog/partition.h"
#include "catalog/pg_inherits.h"
#include "commands/extension.h"
#include "storage/lmgr.h"
#include "tcop/deparse_utility.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"

#include "base/catalog.h"
#include "base/settings.h"
#include "pipeline/gap.h"
#include "pipeline/restore.h"
#include "pipeline/sink.h"
#include "pipeline/source.h"
#include "pipeline/source/capture.h"
#include "pipeline/source/policy.h"
#include "pipeline/source/trigger.h"
#include "pipeline/source/watch.h"
#include "pipeline/tables.h"
#include "pipeline/unlogged.h"
#include "table/lookup.h"
#include "table/source.h"

SR_FUNCTION(sr_pipeline_after_ddl);

typedef struct WatchOptions
{
	int attached_rows;
} WatchOptions;

static WatchOptions options;

void
SrWatchInit(void)
{
	static const SrKeyword answers[] = {{"error", SR_ATTACHED_ERROR, false},
										{"load", SR_ATTACHED_LOAD, false},
										{"skip", SR_ATTACHED_SKIP, false},
										{NULL, 0, false}};
	static const SrSetting settings[] = {
		{SR_SETTING(WatchOptions, attached_rows, KEYWORD),
		 "What pipelines do with the rows of a partition that is attached, or of a source that is restored after them.",
		 .choices = answers, .for_anyone = true},
		{NULL}};

	SrDefineSettings(settings, &options);
}

SrAttachedRows
SrAttachedRowsSetting(void)
{
	return options.attached_rows;
}

/*
 * Queued rows know their columns by name, and hold values of the old type.  The
 * stored positions of an upsert's keys depend on the type too.
 */
static void
CheckColumnsKept(const SrPipeline *pipeline)
{
	SrRows lost = SrCatalogReadLatest(
		"SELECT c.name, c.type::oid "
		"FROM @extschema@.sr_pipeline p,"
		" unnest(p.source_columns, p.source_types) c (name, type) "
		"WHERE p.id = $1 AND NOT EXISTS (SELECT FROM pg_attribute a,"
		" LATERAL (SELECT ARRAY[a.atttypid, c.type::oid]::regtype[]) t (pair)"
		" WHERE a.attrelid = p.source::oid AND a.attname = c.name::name"
		" AND (pair[1] = pair[2] OR pair <@ '{int2, int4, int8, numeric}'"
		" OR pair <@ '{text, varchar}'))",
		SR_ARGS(SrIntArg(pipeline->id)));

	if (lost.count > 0)
		ereport(
			ERROR, errcode(ERRCODE_DEPENDENT_OBJECTS_STILL_EXIST),
			errmsg(
				"pipeline \"%s\" needs column \"%s\" of table %s, with type %s",
				pipeline->name, SrRowsText(&lost, 0, 0),
				SrRelationName(pipeline->options->source),
				format_type_extended(DatumGetObjectId(SrRowsDatum(&lost, 0, 1)),
									 -1, FORMAT_TYPE_ALLOW_INVALID)),
			errhint("Alter or drop the pipeline first."));
}

static void
NamePipeline(void *name)
{
	errcontext("checking that pipeline \"%s\" could still run", (char *) name);
}

/* These are the checks that a run makes. */
static void
CheckStillRuns(const SrPipeline *pipeline)
{
	ErrorContextCallback context = {error_context_stack, NamePipeline,
									pipeline->name};
	const SrSinkMethods *sink = SrSinkMethodsOf(pipeline);

	error_context_stack = &context;
	if (SrIsTopic(pipeline->options->source))
		SrKafka()->check_columns(pipeline->options->source);
	else
		SrTriggerCheckSource(pipeline->options->source);
	SrPolicyCheck(pipeline->options->source, pipeline->owner);
	SrSourceCheck(pipeline->options);
	if (sink->check_source != NULL)
		sink->check_source(pipeline);
	error_context_stack = context.previous;
}

/*
 * The command has only the name as it was written, and its search path is not
 * ours.  So take the newest child of that name that this transaction has added.
 */
static Oid
NewestChild(Oid parent, const char *name)
{
	Relation catalog = table_open(InheritsRelationId, AccessShareLock);
	ScanKeyData key;
	SysScanDesc scan;
	HeapTuple tuple;
	Oid newest = InvalidOid;
	CommandId latest = FirstCommandId;

	ScanKeyInit(&key, Anum_pg_inherits_inhparent, BTEqualStrategyNumber,
				F_OIDEQ, ObjectIdGetDatum(parent));
	scan =
		systable_beginscan(catalog, InheritsParentIndexId, true, NULL, 1, &key);
	while (HeapTupleIsValid(tuple = systable_getnext(scan)))
	{
		Oid child = ((Form_pg_inherits) GETSTRUCT(tuple))->inhrelid;

		if (TransactionIdIsCurrentTransactionId(
				HeapTupleHeaderGetXmin(tuple->t_data)) &&
			HeapTupleHeaderGetCmin(tuple->t_data) >= latest &&
			strcmp(get_rel_name(child), name) == 0)
		{
			newest = child;
			latest = HeapTupleHeaderGetCmin(tuple->t_data);
		}
	}
	systable_endscan(scan);
	table_close(catalog, AccessShareLock);
	return newest;
}

static Oid
AttachedPartition(const CollectedCommand *command)
{
	ListCell *cell;

	if (command->type != SCT_AlterTable)
		return InvalidOid;
	foreach(cell, command->d.alterTable.subcmds)
	{
		AlterTableCmd *step = castNode(
			AlterTableCmd, ((CollectedATSubcmd *) lfirst(cell))->parsetree);

		if (step->subtype == AT_AttachPartition)
			return NewestChild(
				command->d.alterTable.objectId,
				castNode(PartitionCmd, step->def)->name->relname);
	}
	return InvalidOid;
}

/*
 * Only the user knows whether its rows are new, or were queued before a DETACH.
 */
static void
TakePartition(const SrPipeline *pipeline, Oid partition)
{
	ListCell *cell;

	if (options.attached_rows == SR_ATTACHED_SKIP ||
		!list_member_oid(get_partition_ancestors(partition),
						 pipeline->options->source))
		return;

	/*
	 * A backfill takes the rows, unless it has begun.  The lock settles that.
	 */
	if (pipeline->backfill_pending &&
		SrPipelineOpen(pipeline->id, ShareLock)->backfill_pending)
		return;

	foreach(cell, SrLockFamily(partition, AccessShareLock))
	{
		Oid member = lfirst_oid(cell);
		char kind = get_rel_relkind(member);

		if (kind == RELKIND_PARTITIONED_TABLE)
			continue;
		if (kind == RELKIND_FOREIGN_TABLE)
			ereport(
				ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				errmsg(
					"pipeline \"%s\" cannot load the rows that foreign table %s has already",
					pipeline->name, SrRelationName(member)),
				errhint(
					"SET schema_registry.attached_rows = 'skip' to pass over them."));
		if (options.attached_rows == SR_ATTACHED_LOAD)
			SrQueueTable(pipeline, member);
		else if (SrTableHasRows(member, NULL))
			ereport(
				ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				errmsg(
					"pipeline \"%s\" does not know whether to load the rows that %s has already",
					pipeline->name, SrRelationName(member)),
				errhint(
					"SET schema_registry.attached_rows = 'load' if they are new, or SET schema_registry.attached_rows = 'skip' if they were loaded before."));
	}
}

/* Whether a restore switches triggers for rows that did not come with ours */
static bool
BypassesTrigger(const SrPipeline *pipeline, const CollectedCommand *command)
{
	ListCell *cell;

	foreach(cell, command->type == SCT_AlterTable
					  ? command->d.alterTable.subcmds
					  : NIL)
	{
		AlterTableCmd *step = castNode(
			AlterTableCmd, ((CollectedATSubcmd *) lfirst(cell))->parsetree);

		if (step->subtype == AT_DisableTrigAll ||
			step->subtype == AT_EnableTrigAll)
			return SrRestoresNewRows(pipeline, command->d.alterTable.objectId,
									 step->subtype == AT_EnableTrigAll);
	}
	return false;
}

/* The command is NULL after a DROP. */
Datum
sr_pipeline_after_ddl(PG_FUNCTION_ARGS)
{
	SrPipeline *pipeline = SrPipelineOpen(PG_GETARG_INT32(0), NoLock);
	Oid partition = InvalidOid;
	char *gap;

	if (!OidIsValid(pipeline->options->source))
		PG_RETURN_VOID();

	/* A restore passes through states that it does not end in. */
	if (SrIsBeingRestored(pipeline->id))
	{
		if (!PG_ARGISNULL(1) &&
			BypassesTrigger(pipeline,
							(CollectedCommand *) PG_GETARG_POINTER(1)))
			SrPipelineNoteGap(
				pipeline,
				"a later dump was restored into its source with triggers disabled");
		SrWatchRestoredUnlogged(pipeline);
		PG_RETURN_VOID();
	}

	gap = SrIsTopic(pipeline->options->source) ? NULL
											   : SrTriggerFault(pipeline, true);
	if (gap != NULL)
		SrPipelineNoteGap(pipeline, gap);

	/* A pipeline that cannot run is no reason to refuse our own update. */
	if (creating_extension && CurrentExtensionObject == SrExtensionLookup().oid)
	{
		(void) SrWatchUnlogged(pipeline);
		PG_RETURN_VOID();
	}

	/*
	 * If another session has locked the source, only a partition has changed.
	 */
	if (ConditionalLockRelationOid(pipeline->options->source, AccessShareLock))
	{
		CheckColumnsKept(pipeline);
		CheckStillRuns(pipeline);
	}
	if (!PG_ARGISNULL(1))
		partition =
			AttachedPartition((CollectedCommand *) PG_GETARG_POINTER(1));
	if (OidIsValid(partition))
		TakePartition(pipeline, partition);
	PG_RETURN_VOID();
}
