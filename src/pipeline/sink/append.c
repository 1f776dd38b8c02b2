/*
 * append.c
 *		The sinks that add a row to the target for each message: append and raw.
 */
#include "postgres.h"

#include "base/sql.h"
#include "pipeline/sink/apply.h"
#include "pipeline/sink/output.h"
#include "pipeline/sink/references.h"
#include "pipeline/sink/replay.h"
#include "pipeline/sink/sharded.h"
#include "pipeline/sink/target_key.h"
#include "pipeline/status.h"
#include "table/default.h"
#include "table/inserter.h"
#include "table/lookup.h"

typedef struct Appender
{
	SrColumnSet *set;
	SrDecoder *decoder;
	SrDecoder *key_decoder; /* NULL unless a key's fields are carried */
	SrColumnSource *key_sources;
	bool writing; /* stays set if the target refuses a write */
	bool wary;	  /* it has refused one, so replays are looked for first */
	bool has_probes;
	List *probes;
} Appender;

static bool
CarriesKey(const SrPipeline *pipeline)
{
	ListCell *cell;

	foreach(cell, SrCarriedFields(pipeline->options))
	{
		if (((SrCarriedField *) lfirst(cell))->in_key)
			return true;
	}
	return false;
}

static void
CheckAppend(SrPipeline *pipeline)
{
	SrTargetCheck(pipeline);
	SrCheckShardedTarget(pipeline);
	SrCheckCarriedKey(pipeline->options, SrKeyIsDecoded(pipeline->key_format)
											 ? pipeline->key_column
											 : NULL);
	if (CarriesKey(pipeline))
		SrCheckFramedKey(pipeline);
	if (pipeline->target_key != NIL || pipeline->order_by != NIL ||
		(!CarriesKey(pipeline) && (pipeline->key_column != NULL ||
								   pipeline->key_format != SR_KEY_PLAIN)))
		ereport(
			ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
			errmsg("an append takes no key and no order_by"),
			errhint(
				"Pass mode => 'upsert' or mode => 'debezium', or name a framed key's fields in carry."));
	SrTransformCheck(pipeline);
}

static void
BindKey(const SrProducer *producer, void *arg)
{
	Appender *append = arg;

	SrColumnSetBindKey(append->set, producer, append->key_sources);
}

static void *
StartAppend(SrTargetTable *target)
{
	Appender *append = palloc0(sizeof(Appender));

	SrCheckShardedTarget(target->pipeline);
	append->set = target->set;
	append->decoder = SrColumnSetDecoder(target->set);
	if (target->key < 0)
		return append;
	append->key_sources =
		palloc(list_length(target->set->columns) * sizeof(SrColumnSource));
	append->key_decoder = SrDecoderCreate(
		&(SrDecoderSpec){.options = &target->key_options,
						 .desc = SrColumnsDesc(target->set->columns),
						 .sources = append->key_sources,
						 .check_producer = BindKey,
						 .arg = append});
	return append;
}

/* A default such as now() differs in a replay, so it must not be compared. */
static Bitmapset *
TakeUsedDefaults(const SrColumnSet *set)
{
	Bitmapset *used = NULL;

	for (int i = 0; i < list_length(set->columns); i++)
	{
		SrColumn *column = list_nth(set->columns, i);

		if (column->table_default == NULL || !column->table_default->used)
			continue;
		used = bms_add_member(used, list_length(set->carried) + i);
		column->table_default->used = false;
	}
	return used;
}

/* Fills in the key's carried fields, and leaves the other columns alone. */
static bool
ReadKey(SrSink *sink, const SrEvent *event, SrRow *decoded, SrError *error)
{
	const SrTargetTable *target = sink->target;
	const bytea *key = SrEventBytes(event, target->key);
	Appender *append = sink->state;

	return key == NULL ||
		   SrDecodeRow(append->key_decoder, key,
					   SrEventHeader(target, event, SR_HEADER_KEY_SCHEMA),
					   decoded, decoded, error);
}

static bool
ReadRow(SrSink *sink, SrChange *change, SrError *error)
{
	const bytea *payload = SrEventBytes(change->event, sink->target->payload);
	Appender *append = sink->state;
	SrRow decoded;
	bool ok;

	if (payload == NULL)
	{
		change->event->outcome = SR_SKIPPED;
		return true;
	}
	decoded = SrStartRow(sink->target, change);
	ok = SrDecodeRow(
		append->decoder, payload,
		SrEventHeader(sink->target, change->event, SR_HEADER_VALUE_SCHEMA),
		NULL, &decoded, error);
	if (ok && append->key_decoder != NULL)
		ok = ReadKey(sink, change->event, &decoded, error);
	if (sink->target->has_defaults)
		change->defaulted = TakeUsedDefaults(sink->target->set);
	return ok;
}

static void
Insert(const SrTargetTable *target, List *changes)
{
	SrInserter *inserter;
	ListCell *cell;

	if (changes == NIL)
		return;
	inserter = SrInserterBegin(target->pipeline->target, target->desc);
	foreach(cell, changes)
		SrInserterAdd(inserter, &((SrChange *) lfirst(cell))->row);
	SrInserterEnd(inserter);
}

static List *
Probes(const SrTargetTable *target, Appender *append)
{
	MemoryContext caller = MemoryContextSwitchTo(target->context);

	if (!append->has_probes)
		append->probes = SrReplayProbes(target);
	append->has_probes = true;
	MemoryContextSwitchTo(caller);
	return append->probes;
}

/*
 * Most batches have no replay, so rows are simply inserted until some are
 * refused.  A lone message gets no second attempt, and so is always looked up.
 */
static void
InsertChanges(SrSink *sink, const SrChange *changes, int count, bool is_lone)
{
	const SrTargetTable *target = SrWrittenTable(sink->target);
	Appender *append = sink->state;
	List *rows = NIL;

	for (int i = 0; i < count; i++)
	{
		changes[i].event->outcome = SR_LOADED;
		rows = lappend(rows, unconstify(SrChange *, &changes[i]));
	}

	append->wary |= append->writing;
	append->writing = true;
	if ((append->wary || is_lone) && Probes(target, append) != NIL)
	{
		List *firsts = SrSkipReplays(append->probes, rows);
		List *repeats = SrTakeRepeats(target->desc, &firsts);

		Insert(target, firsts);
		rows = SrSkipReplays(append->probes, repeats);
	}
	Insert(target, rows);
	append->writing = false;
}

static void
InsertRows(SrSink *sink, const SrChange *changes, int count)
{
	InsertChanges(sink, changes, count, count == 1);
}

/* Each row may be a replay by itself.  A message is one if all its rows are. */
static void
InsertResults(SrSink *sink, const SrChange *changes, int count)
{
	SrChange *rows;
	SrEvent *outcomes;
	int total = 0;
	ListCell *cell;

	for (int i = 0; i < count; i++)
		total += list_length(changes[i].rows);
	if (total == count)
	{
		InsertRows(sink, changes, count);
		return;
	}

	rows = palloc_extended(total * sizeof(SrChange), MCXT_ALLOC_HUGE);
	outcomes = palloc_extended(total * sizeof(SrEvent), MCXT_ALLOC_HUGE);
	for (int i = 0, n = 0; i < count; i++)
	{
		foreach(cell, changes[i].rows)
		{
			rows[n] = (SrChange){&outcomes[n], .row = *(SrRow *) lfirst(cell)};
			n++;
		}
	}
	InsertChanges(sink, rows, total, count == 1);
	for (int i = 0; i < count; i++)
	{
		int loaded = 0;

		for (int n = 0; n < list_length(changes[i].rows); n++)
			loaded += outcomes++->outcome == SR_LOADED;
		changes[i].event->outcome = loaded > 0 ? SR_LOADED : SR_SKIPPED;
		changes[i].event->extra_rows = loaded - 1;
	}
}

static SrSink *
OpenAppend(SrPipeline *pipeline, TupleDesc source_desc)
{
	static const SrSinkSteps steps = {StartAppend, ReadRow, false, InsertRows};
	static const SrSinkSteps transforming = {StartAppend, ReadRow, false,
											 InsertResults};

	return SrSinkCreate(SrTargetOpen(pipeline, source_desc, NIL),
						pipeline->transform != NULL ? &transforming : &steps);
}

static SrSinkReadiness
PrepareAppend(SrSink *sink, SrSlice *slice, bool exclusive)
{
	return SrTargetPrepare(sink->target, slice, exclusive);
}

static int64
CountOthers(const SrPipeline *pipeline)
{
	SrRows rows = SrSqlRun(psprintf("SELECT pg_catalog.count(*) FROM %s",
									SrRelationName(pipeline->target)),
						   NULL);

	return DatumGetInt64(SrRowsDatum(&rows, 0, 0)) - pipeline->loaded -
		   SrStatusExtraRows(pipeline);
}

/* A transform and a probe have plans, which need their locks. */
static bool
OutlastsCommit(const SrSink *sink)
{
	const Appender *append = sink->state;

	return sink->target->output == NULL && sink->refused == 0 &&
		   append != NULL && append->probes == NIL;
}

/* Slices are small enough to stay in the CPU's cache. */
#define APPEND_METHODS \
	.apply = SrApplySlice, .find_ready = SrFindReadyLetters, \
	.count_others = CountOthers, .outlasts_commit = OutlastsCommit, \
	.slice_rows = 1000, .slice_bytes = (Size) 4 * 1024 * 1024, \
	.shareable = true

const SrSinkMethods sr_append_sink = {
	.source_columns = SrTargetSourceColumns,
	.check = CheckAppend,
	.open = OpenAppend,
	.prepare = PrepareAppend,
	APPEND_METHODS,
};

static List *
RawSourceColumns(const SrPipeline *pipeline)
{
	const SrSourceOptions *options = pipeline->options;

	return list_concat(SrTargetSourceColumns(pipeline),
					   options->carry == NIL ? SrColumnNamesOf(options->source)
											 : NIL);
}

/*
 * A raw row consists of carried columns: those given, or else all that a target
 * which exists has too.  The payload is always one of them.
 */
static void
CheckRaw(SrPipeline *pipeline)
{
	SrSourceOptions *options = pipeline->options;
	ListCell *cell;

	CheckAppend(pipeline);
	if (options->fields != NIL || options->flatten || options->widen ||
		options->decode.subject != NULL || options->reader != NULL ||
		options->decode.record_type != NULL || pipeline->transform != NULL ||
		SrCarriedFields(options) != NIL)
		ereport(
			ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
			errmsg(
				"mode \"raw\" decodes nothing, and so takes no fields, flatten, widen, subject, reader, record_type, transform or carried fields"));

	foreach(cell,
			options->carry == NIL ? SrColumnNamesOf(options->source) : NIL)
	{
		if (!OidIsValid(pipeline->target) ||
			SrHasColumn(pipeline->target, lfirst(cell)))
			options->carry = lappend(options->carry, lfirst(cell));
	}
	if (SrFindName(options->carry, options->payload_column) < 0)
		options->carry = lappend(options->carry, options->payload_column);
}

static void *
StartRaw(SrTargetTable *target)
{
	SrCheckShardedTarget(target->pipeline);
	return palloc0(sizeof(Appender));
}

static bool
CopyRow(SrSink *sink, SrChange *change, SrError *error)
{
	(void) SrStartRow(sink->target, change);
	return true;
}

static SrSink *
OpenRaw(SrPipeline *pipeline, TupleDesc source_desc)
{
	static const SrSinkSteps steps = {StartRaw, CopyRow, false, InsertRows};

	return SrSinkCreate(SrTargetOpen(pipeline, source_desc, NIL), &steps);
}

/* No message's schema has a say in the table. */
static SrSinkReadiness
PrepareRaw(SrSink *sink, SrSlice *slice, bool exclusive)
{
	return SrTargetPrepare(sink->target, &(SrSlice){0}, exclusive);
}

const SrSinkMethods sr_raw_sink = {
	.source_columns = RawSourceColumns,
	.check = CheckRaw,
	.open = OpenRaw,
	.prepare = PrepareRaw,
	APPEND_METHODS,
};
