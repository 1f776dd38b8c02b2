/*
 * target.c
 *		A sink's view of the target: its columns, and how they grow.
 */
#include "postgres.h"

#include "catalog/namespace.h"
#include "catalog/pg_inherits.h"
#include "nodes/makefuncs.h"
#include "storage/lmgr.h"
#include "utils/memutils.h"

#include "decode/unframed.h"
#include "pipeline/blame.h"
#include "pipeline/history/key_types.h"
#include "pipeline/sink/key_schema.h"
#include "pipeline/sink/output.h"
#include "pipeline/tables.h"
#include "registry/keep.h"
#include "table/citus.h"
#include "table/ddl.h"
#include "table/default.h"
#include "table/lookup.h"
#include "table/reader.h"
#include "table/source.h"

List *
SrTargetSourceColumns(const SrPipeline *pipeline)
{
	List *names = list_make1(pipeline->options->payload_column);

	if (pipeline->options->header_column != NULL)
		names = lappend(names, pipeline->options->header_column);
	if (pipeline->key_column != NULL)
		names = lappend(names, pipeline->key_column);
	return list_concat(names, SrCarriedColumns(pipeline->options));
}

void
SrTargetCheck(const SrPipeline *pipeline)
{
	Oid table = pipeline->target;
	Oid source = pipeline->options->source;

	if (!OidIsValid(table))
		return;
	SrCheckPermanentTable(table, "target");
	if (list_member_oid(find_all_inheritors(source, NoLock, NULL), table) ||
		list_member_oid(find_all_inheritors(table, NoLock, NULL), source))
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("a pipeline cannot load %s into itself",
					   SrRelationName(source)));
}

static RangeVar *
TargetName(const SrPipeline *pipeline)
{
	return makeRangeVar(pipeline->target_schema, pipeline->target_name, -1);
}

static int
SourcePosition(const SrPipeline *pipeline, const char *name)
{
	return name == NULL ? -1 : SrFindName(pipeline->source_columns, name);
}

/* Any other column may be dropped, but rows cannot be found without these. */
static void
CheckKeyColumns(const SrPipeline *pipeline)
{
	ListCell *cell;

	if (pipeline->loaded == 0)
		return;
	foreach(cell, pipeline->target_key)
		SrRequireColumn(pipeline->target, lfirst(cell));
}

/*
 * Until the target is locked, its columns may be renamed; see target_watch.c.
 */
static void
LockColumnNames(SrPipeline *pipeline)
{
	SrPipeline *current;

	if (!OidIsValid(pipeline->target))
		return;

	/* Citus locks out writers first and readers later, which would deadlock. */
	LockRelationOid(pipeline->target,
					SrHasCitus() ? RowExclusiveLock : AccessShareLock);
	if (SrPipelineIsCurrent(pipeline, NoLock))
		return;
	current = SrPipelineOpen(pipeline->id, NoLock);
	pipeline->column_set = current->column_set;
	pipeline->target_key = current->target_key;
}

/*
 * A key that is one value may get a column named like key_column, so no field
 * may take that name.  Debezium's keys are records unless a user changed them,
 * and a mirror should have its source's names, so there we wait and see.
 */
static void
ReserveKeyName(const SrPipeline *pipeline, SrColumnSet *set)
{
	bool needed;

	if (pipeline->key_column == NULL || pipeline->target_key_given)
		return;
	if (pipeline->mode != SR_PIPELINE_DEBEZIUM || pipeline->transform != NULL)
		needed = true;
	else if (pipeline->target_key == NIL)
		needed = pipeline->key_format != SR_KEY_AUTO &&
				 !SrKeyIsDecoded(pipeline->key_format);
	else
		needed = set->key == NULL &&
				 SrFindName(pipeline->target_key, pipeline->key_column) >= 0;
	if (needed)
		set->reserved = lappend(set->reserved, pipeline->key_column);
}

static SrColumnSet *
OpenColumnSet(SrPipeline *pipeline, List *root)
{
	SrColumnSet *set = SrColumnSetCreate(pipeline->options, root);
	SrColumnSet *decoded =
		pipeline->transform != NULL ? SrColumnSetOfMessage(set) : set;

	/*
	 * In Debezium's source, the old rows got a new column's default too.  So
	 * would they from a reader, if they were loaded again.
	 */
	set->takes_defaults = pipeline->mode == SR_PIPELINE_DEBEZIUM ||
						  pipeline->options->reader != NULL;
	decoded->takes_defaults = set->takes_defaults;
	set->key_names = pipeline->target_key;
	decoded->claims_by_member = true;
	decoded->always_widens = pipeline->transform != NULL;
	decoded->pipeline = pipeline->name;

	/* Somebody may have created the table since the pipeline. */
	if (!OidIsValid(pipeline->target))
	{
		pipeline->target =
			RangeVarGetRelid(TargetName(pipeline), AccessShareLock, true);
		if (!OidIsValid(pipeline->target))
		{
			ReserveKeyName(pipeline, decoded);
			return set;
		}
		SrTargetCheck(pipeline);
	}
	if (pipeline->column_set != NULL)
		SrColumnSetRestore(set, pipeline->column_set);
	ReserveKeyName(pipeline, decoded);
	SrColumnSetUseTable(set, pipeline->target);
	CheckKeyColumns(pipeline);
	return set;
}

/* Start on the payloads, or start again because the reader has changed. */
static void
OpenPayloads(SrTargetTable *target)
{
	SrSourceOptions *options = target->pipeline->options;

	SrColumnSetAddReader(target->set);
	SrKeepReader(options);
	target->payload_frames =
		SrDecoderCreate(&(SrDecoderSpec){&options->decode});
	target->unsettled = true;
	target->desc = NULL;
}

static SrFraming
KeyFraming(SrKeyFormat format)
{
	if (format == SR_KEY_CONNECT_JSON)
		return SR_FRAMING_CONNECT_JSON;
	return format == SR_KEY_JSON ? SR_FRAMING_NONE : SR_FRAMING_AUTO;
}

SrTargetTable *
SrTargetOpen(SrPipeline *pipeline, TupleDesc source_desc, List *root)
{
	SrTargetTable *target = palloc0(sizeof(SrTargetTable));
	SrSourceOptions *options = pipeline->options;

	SrSourceCheck(options);
	if (pipeline->mode != SR_PIPELINE_RAW)
		SrSourceCheckRegistry(options);
	options->decode.skip_strays = true;
	target->pipeline = pipeline;
	target->stored_options = SrSourceOptionsToJsonb(options);
	SrFindReader(options);
	LockColumnNames(pipeline);
	target->set = OpenColumnSet(pipeline, root);
	if (pipeline->transform != NULL)
		SrOutputOpen(target);
	target->context = CurrentMemoryContext;
	target->source_desc = source_desc;
	target->payload = SourcePosition(pipeline, options->payload_column);
	target->header = SourcePosition(pipeline, options->header_column);
	target->has_all_headers = SrSourceHasAllHeaders(options);
	target->key = SourcePosition(pipeline, pipeline->key_column);
	target->carried = palloc(list_length(target->set->carried) * sizeof(int));
	for (int i = 0; i < list_length(target->set->carried); i++)
		target->carried[i] = SourcePosition(
			pipeline, SrColumnFirstName(list_nth(target->set->carried, i)));

	/* A key has a subject and a message type of its own. */
	target->key_options = options->decode;
	target->key_options.subject = NULL;
	target->key_options.min_compatibility = SR_MODE_NONE;
	target->key_options.message_type = NULL;
	target->key_options.record_type = NULL;
	target->key_options.reader = NULL;
	target->key_options.framing = KeyFraming(pipeline->key_format);

	OpenPayloads(target);
	target->key_frames =
		SrDecoderCreate(&(SrDecoderSpec){&target->key_options});
	return target;
}

static bool
IsSettled(SrTargetTable *target)
{
	const SrPipeline *pipeline = target->pipeline;
	const SrColumnSet *set = SrWrittenTable(target)->set;
	ListCell *cell;

	foreach(cell, SrColumnSetAll(set))
	{
		if (!((SrColumn *) lfirst(cell))->in_table)
			return false;
	}
	return pipeline->column_set != NULL &&
		   SrSameJsonb(pipeline->column_set, SrColumnSetToJsonb(set)) &&
		   SrSameJsonb(target->stored_options,
					   SrSourceOptionsToJsonb(pipeline->options));
}

/* Without this, misspelled fields would use up the rows and load nothing. */
static void
CheckChosenFields(const SrTargetTable *target)
{
	const SrColumnSet *set = target->set;
	ListCell *cell;

	if (set->options->fields == NIL || set->producers == 0 ||
		target->pipeline->loaded > 0)
		return;
	if (set->columns == NIL && set->dropped == NIL)
		ereport(
			ERROR, errcode(ERRCODE_UNDEFINED_COLUMN),
			errmsg(
				"no schema so far has any of the fields that pipeline \"%s\" chooses",
				target->pipeline->name),
			errhint("sr_columns() lists the fields."));

	/* A field that is missing may be in a version that is yet to come. */
	foreach(cell, set->options->fields)
	{
		if (!bms_is_member(foreach_current_index(cell), set->fields_found))
			ereport(WARNING, errcode(ERRCODE_UNDEFINED_COLUMN),
					errmsg("no schema so far has a field \"%s\"",
						   (char *) lfirst(cell)));
	}
}

static void
CheckCarriedFields(const SrColumnSet *set)
{
	List *fields = list_copy(set->carried_fields);
	ListCell *cell;

	foreach(cell, list_concat_copy(set->columns, set->dropped))
		fields = list_delete_ptr(
			fields,
			unconstify(SrCarriedField *, SrCarriedFieldOf(set, lfirst(cell))));
	foreach(cell, set->columns != NIL ? fields : NIL)
		ereport(WARNING, errcode(ERRCODE_UNDEFINED_COLUMN),
				errmsg("no schema so far has a field \"%s\"",
					   ((SrCarriedField *) lfirst(cell))->item));
}

/* A key column may be among those that are widened. */
static void
AlterTable(SrPipeline *pipeline, SrColumnSet *set)
{
	bool by_user = SrKeyWasRetyped(pipeline);

	SrAlterTable(set, pipeline->target);
	if (SrKeyWasRetyped(pipeline))
		(void) SrNoteKeyTypes(pipeline, !by_user);
}

static void
ExtendTable(SrTargetTable *target)
{
	SrPipeline *pipeline = target->pipeline;
	SrColumnSet *set = SrWrittenTable(target)->set;
	MemoryContext caller = MemoryContextSwitchTo(target->context);

	CheckChosenFields(target);
	CheckCarriedFields(target->set);
	SrRecordTypesReport(&target->set->types, pipeline->options, false);
	if (target->output != NULL)
		SrOutputWarn(target->output);
	if (OidIsValid(pipeline->target))
		AlterTable(pipeline, set);
	else
		pipeline->target = SrCreateTable(set, TargetName(pipeline));
	if (target->output != NULL)
		SrOutputFillDefaults(target->output);

	pipeline->column_set = SrColumnSetToJsonb(set);
	target->stored_options = SrSourceOptionsToJsonb(pipeline->options);
	SrPipelineUpdate(pipeline);
	target->unsettled = false;
	target->desc = NULL;
	MemoryContextSwitchTo(caller);
}

/*
 * Returns false if the reader has changed, so the message must be opened again.
 */
static bool
MeetProducer(SrTargetTable *target, const SrProducer *producer)
{
	SrSourceOptions *options = target->pipeline->options;
	MemoryContext caller = MemoryContextSwitchTo(target->context);
	bool changed = SrCatchUpReader(options, &producer->key);

	if (changed)
		OpenPayloads(target);
	MemoryContextSwitchTo(caller);
	if (changed)
		return false;

	SrColumnSetAdd(target->set, producer);
	SrKeepSchema(SrDecoderRegistries(target->payload_frames), &producer->key);
	target->unsettled = true;
	return true;
}

typedef struct Candidate
{
	SrTargetTable *target;
	const SrProducer *producer;
} Candidate;

static void
CheckCandidate(void *arg)
{
	Candidate *candidate = arg;

	/* The key may yet need as many columns as an index can have. */
	SrColumnSetCheck(candidate->target->set, candidate->producer,
					 SrIsKeyed(candidate->target->pipeline) ? INDEX_MAX_KEYS
															: 0);
}

static bool
BlamesSchema(int sqlstate)
{
	return sqlstate == ERRCODE_TOO_MANY_COLUMNS ||
		   sqlstate == ERRCODE_DATATYPE_MISMATCH;
}

static void
ScreenSchema(SrTargetTable *target, SrEvent *event, const SrProducer *producer)
{
	MemoryContext scratch = AllocSetContextCreate(
		CurrentMemoryContext, "schema screen", ALLOCSET_DEFAULT_SIZES);
	MemoryContext caller = MemoryContextSwitchTo(scratch);
	ErrorData *error =
		SrAttempt(CheckCandidate, &(Candidate){target, producer}, BlamesSchema);

	MemoryContextSwitchTo(caller);
	if (error != NULL)
		SrEventRefuse(event, error);
	MemoryContextDelete(scratch);
}

/*
 * No registry has vouched for Connect's messages, so one that does not fit the
 * target fails alone, before it changes any column.  Returns false if it did.
 */
static bool
AdmitMessage(SrTargetTable *target, SrEvent *event, SrOpenMessage *message)
{
	const SrProducer *producer = message->producer;
	int before = list_length(target->set->columns);
	SrError error;

	if (SrLacksConnectSchema(producer))
	{
		if (!SrClaimColumns(target->set, message, &error))
			SrEventFail(event, &error);
	}
	else if (message->is_new && !producer->skipped &&
			 producer->key.kind == SR_FRAME_CONNECT_JSON)
		ScreenSchema(target, event, producer);

	if (event->outcome == SR_FAILED && message->is_new)
		SrDecodeForget(message);
	message->is_new |= list_length(target->set->columns) != before;
	return event->outcome != SR_FAILED;
}

SrSinkReadiness
SrTargetPrepare(SrTargetTable *target, SrSlice *slice, bool exclusive)
{
	for (int i = 0; i < slice->count; i++)
	{
		SrEvent *event = &slice->events[i];
		const bytea *payload = SrEventBytes(event, target->payload);
		SrOpenMessage message;
		SrError error;

		if (event->outcome != SR_PENDING || payload == NULL)
			continue;
		if (SrStandsForTombstone(&target->pipeline->options->decode, payload))
		{
			event->source.nulls[target->payload] = true;
			continue;
		}

		/*
		 * The event fails here and not when it is decoded.  By then its schema
		 * might have been registered, and the table would lack its columns.
		 */
		if (!SrDecodeOpen(target->payload_frames, payload,
						  SrEventHeader(target, event, SR_HEADER_VALUE_SCHEMA),
						  &message, &error))
		{
			/*
			 * A frame that does not fit its schema may show that to be
			 * outdated.
			 */
			if (error.schema != NULL && SrKeyIsRegistered(&message.frame.key))
				SrCheckSchemaUnchanged(
					SrDecoderRegistries(target->payload_frames),
					&message.frame.key);
			SrEventFail(event, &error);
		}
		else if (!SrKeyIsRegistered(&message.frame.key) &&
				 !AdmitMessage(target, event, &message))
			continue;
		else if (message.is_new && !MeetProducer(target, message.producer))
			return SrTargetPrepare(target, slice, exclusive);
		else if (message.producer->skipped)
			event->outcome = SR_SKIPPED;
	}

	/* Here the key's fields are among the message's columns. */
	if (target->output != NULL || target->pipeline->mode == SR_PIPELINE_APPEND)
		SrMeetKeySchemas(target, slice);
	if (target->unsettled && target->output != NULL && !SrOutputFit(target))
	{
		/* A wrong record_type may be why there are no columns. */
		SrRecordTypesReport(&target->set->types, target->pipeline->options,
							false);
		return SR_SINK_READY;
	}
	if (target->unsettled)
		target->unsettled = !IsSettled(target);
	if (!target->unsettled)
		return SR_SINK_READY;

	/* Two runners would deadlock if both wrote, then altered the table. */
	if (!exclusive)
		return SR_SINK_NEEDS_LOCK;
	ExtendTable(target);
	return SR_SINK_ALTERED;
}

void
SrTargetTakeAsItIs(SrTargetTable *target, SrSlice *slice)
{
	if (target->output != NULL && target->output->transform == NULL)
		(void) SrOutputFit(target);
	if (SrIsKeyed(target->pipeline))
		SrTargetMeetKeys(target, slice);
}

void
SrTargetDescribe(SrTargetTable *target)
{
	const SrPipeline *pipeline = target->pipeline;
	List *columns = SrColumnSetAll(target->set);
	ListCell *cell;

	if (target->output != NULL)
	{
		SrOutputDescribe(target);
		return;
	}
	target->key_columns = target->key_positions = NIL;
	foreach(cell, target->has_key ? pipeline->target_key : NIL)
	{
		int position;

		if (SrFindColumn(columns, lfirst(cell)) < 0)
			columns = lappend(columns,
							  SrRequireColumn(pipeline->target, lfirst(cell)));
		position = SrFindColumn(columns, lfirst(cell));
		target->key_columns =
			lappend(target->key_columns, list_nth(columns, position));
		target->key_positions = lappend_int(target->key_positions, position);
	}
	target->desc = SrColumnsDesc(columns);
	target->set->key_names = pipeline->target_key;
	target->has_defaults =
		SrColumnSetUseDefaults(target->set, pipeline->target);
}
