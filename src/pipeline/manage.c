/*
 * manage.c
 *		The SQL functions that create, hand over and drop pipelines.
 */
#include "postgres.h"

#include "access/xact.h"
#include "catalog/namespace.h"
#include "miscadmin.h"
#include "tcop/utility.h"
#include "utils/lsyscache.h"
#include "utils/snapmgr.h"

#include "base/arguments.h"
#include "base/catalog.h"
#include "pipeline/dead_letter.h"
#include "pipeline/definition.h"
#include "pipeline/gap.h"
#include "pipeline/owner.h"
#include "pipeline/query_settings.h"
#include "pipeline/restore.h"
#include "pipeline/sink.h"
#include "pipeline/source.h"
#include "pipeline/state.h"
#include "pipeline/tables.h"
#include "pipeline/unlogged.h"
#include "table/ddl.h"
#include "table/reader.h"
#include "table/source.h"

SR_FUNCTION(sr_create_pipeline_0_2);
SR_FUNCTION(sr_drop_pipeline);
SR_FUNCTION(sr_set_pipeline_owner);
SR_FUNCTION(sr_acknowledge_gap);
SR_FUNCTION(sr_discard_dead_letters);

static SrPipeline *
PipelineFromCall(FunctionCallInfo fcinfo)
{
	SrPipeline *pipeline = palloc0(sizeof(SrPipeline));

	pipeline->options =
		SrSourceOptionsFromCall(fcinfo, sr_pipeline_members, pipeline);
	pipeline->owner = GetUserId();
	pipeline->backfill_pending = pipeline->backfill == SR_BACKFILL_DEFERRED;
	return pipeline;
}

/* The name is resolved now, so that a run's search path does not matter. */
static void
FindTarget(SrPipeline *pipeline)
{
	RangeVar *name = SrRangeVarParse(pipeline->target_name);

	pipeline->target = RangeVarGetRelid(name, AccessShareLock, true);
	if (OidIsValid(pipeline->target))
		pipeline->target_schema =
			get_namespace_name(get_rel_namespace(pipeline->target));
	else
	{
		Oid schema = RangeVarGetAndCheckCreationNamespace(name, NoLock, NULL);

		if (isAnyTempNamespace(schema))
			ereport(ERROR, errcode(ERRCODE_WRONG_OBJECT_TYPE),
					errmsg("target of a pipeline cannot be a temporary table"));
		pipeline->target_schema = get_namespace_name(schema);
	}
	pipeline->target_name = name->relname;
}

/*
 * A unique index on columns that rows must bring lets a run skip those it has.
 */
static bool
SkipsReplays(Oid target)
{
	SrRows rows = SrCatalogReadLatest(
		"SELECT FROM pg_index WHERE indrelid = $1 AND indisunique AND indisvalid"
		" AND indpred IS NULL AND indexprs IS NULL AND NOT EXISTS (SELECT FROM pg_attribute"
		" WHERE attrelid = $1 AND attnum = ANY (indkey)"
		" AND (NOT attnotnull OR atthasdef OR attidentity <> ''))",
		SR_ARGS(SrOidArg(target)));

	return rows.count > 0;
}

static void
CheckNotDoubled(const SrPipeline *pipeline)
{
	Oid target = pipeline->target;

	if (pipeline->append || pipeline->backfill == SR_BACKFILL_NONE ||
		SrIsKeyed(pipeline) || !OidIsValid(target) || SkipsReplays(target) ||
		!SrFamilyHasRows(target))
		return;
	ereport(
		ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
		errmsg("target %s already has rows, which a backfill could double",
			   SrRelationName(target)),
		errhint(
			"If they came from this source, TRUNCATE the target, or pass backfill => 'none' if no message has landed since they were loaded. If they did not, pass append => true. To change a pipeline, use sr_alter_pipeline."));
}

static void
NoteSkipped(const SrPipeline *pipeline)
{
	ereport(NOTICE, errcode(ERRCODE_DUPLICATE_OBJECT),
			errmsg("pipeline \"%s\" already exists, skipping", pipeline->name));
}

/*
 * Asks no registry once the source is locked: inserts into it then wait until
 * this has committed.
 */
Datum
sr_create_pipeline_0_2(PG_FUNCTION_ARGS)
{
	SrPipeline *pipeline;
	const SrSourceMethods *source;

	PreventCommandIfReadOnly("sr_create_pipeline()");
	pipeline = PipelineFromCall(fcinfo);
	source = SrSourceMethodsOf(pipeline->options->source);
	if (pipeline->if_not_exists && SrPipelineId(pipeline->name, true) != 0)
	{
		NoteSkipped(pipeline);
		PG_RETURN_VOID();
	}
	SrFindReader(pipeline->options);
	pipeline->value_settings = SrCurrentValueSettings();
	SrPipelineSaveFilter(pipeline);
	SrPipelineComplete(pipeline);
	source->check(pipeline);
	FindTarget(pipeline);
	SrSinkMethodsOf(pipeline)->check(pipeline);

	if (!SrPipelineInsert(pipeline))
	{
		if (!pipeline->if_not_exists)
			ereport(ERROR, errcode(ERRCODE_DUPLICATE_OBJECT),
					errmsg("pipeline \"%s\" already exists", pipeline->name));
		NoteSkipped(pipeline);
		PG_RETURN_VOID();
	}
	CheckNotDoubled(pipeline);
	SrMakeLocal(pipeline->id);
	source->start(pipeline, pipeline->backfill == SR_BACKFILL_NOW);
	if (pipeline->backfill == SR_BACKFILL_NONE &&
		(SrIsTopic(pipeline->options->source) ||
		 SrFamilyHasRows(pipeline->options->source)))
	{
		pipeline->passed_over = "backfill";
		SrPipelineUpdate(pipeline);
	}
	PG_RETURN_VOID();
}

/* Returns the argument "name".  The table is for the function's others. */
static char *
ReadArguments(FunctionCallInfo fcinfo, const SrMember *others, void *address)
{
	static const SrMember name_member[] = {
		{"name", 0, SR_MEMBER_TEXT, .required = true}, {NULL}};
	char *name = NULL;

	SrReadArguments(fcinfo,
					SR_STRUCTS({name_member, &name}, {others, address}));
	return name;
}

/* Also called, by an event trigger, when the source or the target is gone. */
Datum
sr_drop_pipeline(PG_FUNCTION_ARGS)
{
	static const SrMember others[] = {
		{"if_exists", 0, SR_MEMBER_BOOL, .required = true}, {NULL}};
	bool if_exists = false;
	char *name = ReadArguments(fcinfo, others, &if_exists);
	SrPipeline *pipeline;
	int32 id;

	PreventCommandIfReadOnly("sr_drop_pipeline()");
	id = SrPipelineId(name, if_exists);
	if (id == 0)
		PG_RETURN_VOID();

	pipeline = SrPipelineTakeOver(id);
	SrSourceMethodsOf(pipeline->options->source)->stop(pipeline);
	SrStatePurge(SR_DEAD_LETTER_TABLE, id, GetLatestSnapshot());
	SrStatePurge(SR_OFFSET_TABLE, id, GetLatestSnapshot());
	SrStatePurge(SR_KEY_TABLE, id, GetLatestSnapshot());
	SrStatePurge(SR_SEGMENT_TABLE, id, GetLatestSnapshot());
	SrStatePurge(SR_HEALTH_TABLE, id, GetLatestSnapshot());
	SrStatePurge(SR_STATUS_TABLE, id, GetLatestSnapshot());
	SrStatePurge(SR_UNLOGGED_TABLE, id, GetLatestSnapshot());
	SrStatePurge(SR_LOCAL_TABLE, id, GetLatestSnapshot());
	SrStatePurge(SR_PIPELINE_TABLE, id, GetLatestSnapshot());
	CommandCounterIncrement();
	PG_RETURN_VOID();
}

Datum
sr_set_pipeline_owner(PG_FUNCTION_ARGS)
{
	static const SrMember others[] = {
		{"owner", 0, SR_MEMBER_OID, .required = true}, {NULL}};
	Oid owner = InvalidOid;
	char *name = ReadArguments(fcinfo, others, &owner);
	char *owner_name = GetUserNameFromId(owner, false);
	SrPipeline *pipeline;

	PreventCommandIfReadOnly("sr_set_pipeline_owner()");
	pipeline = SrPipelineOpen(SrPipelineId(name, false), ExclusiveLock);
	if (!SrCanActAs(owner))
		ereport(ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
				errmsg("must be able to SET ROLE \"%s\"", owner_name));
	pipeline->owner = owner;
	SrPipelineUpdate(pipeline);
	PG_RETURN_VOID();
}

Datum
sr_discard_dead_letters(PG_FUNCTION_ARGS)
{
	static const SrMember others[] = {{"ids", 0, SR_MEMBER_DATUM}, {NULL}};
	Datum ids = 0;
	char *name = ReadArguments(fcinfo, others, &ids);
	SrPipeline *pipeline;
	int64 count;

	PreventCommandIfReadOnly("sr_discard_dead_letters()");
	pipeline = SrPipelineOpen(SrPipelineId(name, false), ExclusiveLock);

	/* array_agg over no rows gives NULL. */
	count = ids == 0 ? 0 : SrDeadLettersDiscard(pipeline->id, ids);
	if (count > 0)
	{
		int64 earlier = pipeline->discarded != NULL
							? pg_strtoint64(pipeline->discarded)
							: 0;

		pipeline->discarded = psprintf(INT64_FORMAT, earlier + count);
		SrPipelineUpdate(pipeline);
	}
	PG_RETURN_INT64(count);
}

Datum
sr_acknowledge_gap(PG_FUNCTION_ARGS)
{
	static const SrMember others[] = {{NULL}};
	char *name = ReadArguments(fcinfo, others, NULL);
	SrPipeline *pipeline;

	PreventCommandIfReadOnly("sr_acknowledge_gap()");
	pipeline = SrPipelineOpen(SrPipelineId(name, false), ExclusiveLock);

	/* A missing source cannot be acknowledged, so this raises the error. */
	if (!OidIsValid(pipeline->options->source))
		SrPipelineCheckWhole(pipeline);
	SrSourceMethodsOf(pipeline->options->source)->repair(pipeline);
	if (pipeline->gap != NULL)
	{
		pipeline->passed_over = "gap";
		SrPipelineUpdate(pipeline);
	}
	SrPipelineClearGap(pipeline);
	SrUnwatchUnlogged(pipeline->id);
	(void) SrWatchUnlogged(pipeline);
	PG_RETURN_VOID();
}
