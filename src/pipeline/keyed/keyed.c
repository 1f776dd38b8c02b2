/*
 * keyed.c
 *		The sink that keeps each key's newest row, for upsert and debezium.
 *
 * This file reads each event as a change to one key's row, and upsert.c applies
 * the changes.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "utils/builtins.h"

#include "pipeline/keyed/erase.h"
#include "pipeline/keyed/key.h"
#include "pipeline/keyed/key_change.h"
#include "pipeline/keyed/order.h"
#include "pipeline/keyed/upsert.h"
#include "pipeline/sink/apply.h"
#include "pipeline/sink/key_schema.h"
#include "pipeline/sink/output.h"
#include "pipeline/sink/references.h"
#include "pipeline/sink/sharded.h"
#include "pipeline/sink/target_key.h"
#include "table/lookup.h"

/* For a target with a unique constraint besides its key; see SliceRoom. */
#define SHORT_SLICE_ROWS 2000
#define MAX_MERGES_PER_BATCH 500

typedef struct Keyed
{
	SrTargetTable *target;
	SrMessageReader *message;
	SrMessagePart *row;
	SrOrder order;
	SrOrderReader *positions;
	bool ordered_by_fields;
	SrKeyReader *keys; /* NULL while the target has no key */
	SrMerge *merge;	   /* likewise */

	/* Fields of Debezium's envelope; NULL if messages are bare rows */
	SrMessagePart *operation;
	SrMessagePart *after;
} Keyed;

static void *
StartKeyed(SrTargetTable *target)
{
	Keyed *keyed = palloc0(sizeof(Keyed));
	SrMessageReader *message = SrMessageReaderCreate(target, &keyed->row);
	SrMessagePart *old_key = NULL;

	keyed->target = target;
	keyed->message = message;
	if (target->set->root != NIL)
	{
		keyed->operation =
			SrMessageAddField(message, list_make1("op"), TEXTOID);
		keyed->after = SrMessageAddField(message, target->set->root, JSONBOID);
		if (target->key < 0)
			old_key = SrMessageAddOldKey(message);
	}
	keyed->positions = SrOrderReaderCreate(target, message, &keyed->order);
	for (int i = 0; i < keyed->order.count; i++)
		keyed->ordered_by_fields |= !OidIsValid(keyed->order.items[i].typid);
	if (target->has_key)
	{
		keyed->keys = SrKeyReaderCreate(target, old_key);
		keyed->merge =
			SrMergeCreate(SrWrittenTable(target),
						  target->output != NULL &&
							  !target->output->transform->gives_one_row);
	}
	return keyed;
}

/* Some producers, such as CockroachDB, send only the row as it has become. */
static bool
ClassifyWithoutOperation(Keyed *keyed, SrChange *change, SrError *error)
{
	const SrValue *cell;

	if (!SrReadCell(keyed->operation, &cell, error))
		return false;
	if (cell->kind == SR_VALUE_ABSENT)
	{
		if (!SrReadCell(keyed->after, &cell, error))
			return false;
		change->action =
			cell->kind == SR_VALUE_NULL ? SR_ACTION_DELETE : SR_ACTION_WRITE;
		if (cell->kind != SR_VALUE_ABSENT)
			return true;
	}
	return SrFailNoOperation(error);
}

static bool
ClassifyEnvelope(Keyed *keyed, SrChange *change, int *flags, SrError *error)
{
	SrEvent *event = change->event;
	NullableDatum field;
	char *operation;

	if (!SrReadField(keyed->operation, &field, error))
		return false;
	if (field.isnull)
		return ClassifyWithoutOperation(keyed, change, error);

	operation = TextDatumGetCString(field.value);
	switch (strlen(operation) == 1 ? operation[0] : '\0')
	{
		case 'c':
		case 'r':
		case 'u':
			change->action = SR_ACTION_WRITE;
			change->is_new_row = operation[0] == 'c';
			*flags = operation[0] == 'r' ? SR_POSITION_SNAPSHOT : 0;
			return true;
		case 'd':
			change->action = SR_ACTION_DELETE;
			return true;
		case 't':
			change->action = SR_ACTION_TRUNCATE;
			return true;
		case 'm':
			event->outcome = SR_SKIPPED;
			return true;
		default:
			return SrFail(error, ERRCODE_DATA_EXCEPTION,
						  "unknown Debezium operation \"%.16s\"", operation);
	}
}

/*
 * Sets the action, and any flags of the position that only an envelope tells.
 */
static bool
Classify(Keyed *keyed, SrChange *change, int *flags, SrError *error)
{
	SrEvent *event = change->event;
	const SrTargetTable *target = keyed->target;
	bool tombstone = SrEventBytes(event, target->payload) == NULL;

	change->action = tombstone ? SR_ACTION_DELETE : SR_ACTION_WRITE;
	if (keyed->operation == NULL)
		return true;
	if (!tombstone)
		return ClassifyEnvelope(keyed, change, flags, error);

	/*
	 * Debezium's tombstone only repeats the delete before it, so it can be
	 * skipped if it has no key or no position.
	 */
	if (target->key < 0 || event->source.nulls[target->key] ||
		keyed->ordered_by_fields)
		event->outcome = SR_SKIPPED;
	return true;
}

/* A missing "after" gives a row of nulls, which must not be written. */
static bool
CheckAfter(Keyed *keyed, const SrChange *change, SrError *error)
{
	const SrColumnSet *set = keyed->target->set;
	NullableDatum after;

	if (change->unchanged != NULL)
		return true;
	for (int i = 0; i < list_length(set->columns); i++)
	{
		const SrColumn *column = list_nth(set->columns, i);

		if (!change->row.nulls[list_length(set->carried) + i] &&
			column->table_default == NULL &&
			(set->carried_fields == NIL ||
			 SrCarriedFieldOf(set, column) == NULL))
			return true;
	}
	if (!SrReadField(keyed->after, &after, error))
		return false;
	if (after.isnull || !JB_ROOT_IS_OBJECT(DatumGetJsonbP(after.value)))
		return SrFail(error, ERRCODE_DATA_EXCEPTION,
					  "Debezium envelope has no record in \"after\"");
	return true;
}

static bool
ReadChange(SrSink *sink, SrChange *change, SrError *error)
{
	Keyed *keyed = sink->state;
	SrEvent *event = change->event;
	int flags = 0;

	SrMessageStart(keyed->message, event);
	if (!Classify(keyed, change, &flags, error))
		return false;
	if (event->outcome == SR_SKIPPED)
		return true;
	(void) SrStartRow(keyed->target, change);
	if (change->action == SR_ACTION_WRITE &&
		!SrReadRow(keyed->row, list_length(keyed->target->set->carried), change,
				   error))
		return false;
	if (change->action == SR_ACTION_DELETE)
		flags = SR_POSITION_DELETE;
	if (!SrReadPosition(keyed->positions, change, flags, error))
		return false;
	if (change->action == SR_ACTION_TRUNCATE)
		return true;
	if (change->action == SR_ACTION_WRITE && keyed->after != NULL &&
		!CheckAfter(keyed, change, error))
		return false;
	if (keyed->keys == NULL)
		return SrExplainMissingKey(keyed->target, event, error);
	if (!SrReadKey(keyed->keys, change, error))
		return false;
	if (change->action == SR_ACTION_WRITE && !change->is_new_row && flags == 0)
		SrReadReplacedKey(keyed->keys, change);
	if (keyed->target->has_all_headers && change->replaced == NULL)
		change->link = SrKeyChangeLink(keyed->target, change);
	return true;
}

static void
WriteChanges(SrSink *sink, const SrChange *changes, int count)
{
	Keyed *keyed = sink->state;

	SrUpsertChanges(SrWrittenTable(sink->target), &keyed->order, keyed->merge,
					unconstify(SrChange *, changes), count);
}

static const SrSinkSteps steps = {StartKeyed, ReadChange, true, WriteChanges};

static List *
KeyedSourceColumns(const SrPipeline *pipeline)
{
	return list_concat(SrTargetSourceColumns(pipeline),
					   SrOrderColumns(pipeline));
}

static void
CheckKeyed(SrPipeline *pipeline)
{
	SrTargetCheck(pipeline);
	SrOrderCheck(pipeline);
	SrTargetKeyCheck(pipeline);
	SrCheckShardedTarget(pipeline);
	SrCheckCarriedKey(pipeline->options, NULL);
	SrTransformCheck(pipeline);
}

static SrSink *
OpenKeyed(SrPipeline *pipeline, TupleDesc source_desc)
{
	return SrSinkCreate(
		SrTargetOpen(pipeline, source_desc, SrPipelineRoot(pipeline)), &steps);
}

static SrSinkReadiness
PrepareKeyed(SrSink *sink, SrSlice *slice, bool exclusive)
{
	SrSinkReadiness readiness = SrTargetPrepare(sink->target, slice, exclusive);

	Assert(exclusive);
	SrTargetMeetKeys(sink->target, slice);
	return readiness;
}

static void
ApplyKeyed(SrSink *sink, SrSlice *slice)
{
	const SrTargetTable *target = SrWrittenTable(sink->target);

	SrNumberEvents(slice);
	SrStartSink(sink);
	if (OidIsValid(target->pipeline->target))
		SrNoticeTruncation(target, &((Keyed *) sink->state)->order);
	SrApplySlice(sink, slice);
}

/*
 * Rows that swap a unique value often park it at the same spare one.  Until the
 * commit, each check of that value visits all the rows that have ever held it.
 * So where writes cannot be folded, the batch must be able to end early.
 */
static int
SliceRoom(SrSink *sink)
{
	const SrPipeline *pipeline = sink->target->pipeline;
	const Keyed *keyed = sink->state;
	Oid table = pipeline->target;

	if (!OidIsValid(table) ||
		!SrHasOtherUnique(table, pipeline->target_key != NIL
									 ? pipeline->target_key
									 : SrPrimaryKeyOf(table)))
		return PG_INT32_MAX;
	if (keyed != NULL && keyed->merge != NULL &&
		SrMergeCount(keyed->merge) > MAX_MERGES_PER_BATCH)
		return 0;
	return SHORT_SLICE_ROWS;
}

static bool
OutlastsCommit(const SrSink *sink)
{
	const Keyed *keyed = sink->state;

	return sink->target->output == NULL && sink->refused == 0 &&
		   keyed != NULL && keyed->merge != NULL &&
		   !SrMergeHasPlans(keyed->merge) &&
		   !SrMergeShape(keyed->merge)->is_sharded &&
		   !SrMergeShape(keyed->merge)->has_other_unique;
}

/*
 * A slice writes each key once.  Each further version of a row slows down the
 * transaction's index scans, so slices are as large as a default batch.
 */
const SrSinkMethods sr_keyed_sink = {
	.source_columns = KeyedSourceColumns,
	.check = CheckKeyed,
	.check_source = SrOrderCheck,
	.open = OpenKeyed,
	.prepare = PrepareKeyed,
	.apply = ApplyKeyed,
	.find_ready = SrFindReadyLetters,
	.add_keys = SrAddKeysOfEvents,
	.forget = SrForgetKeys,
	.count_others = SrCountUnknownKeys,
	.slice_rows = 50000,
	.slice_bytes = (Size) 16 * 1024 * 1024,
	.slice_room = SliceRoom,
	.outlasts_commit = OutlastsCommit,
	.shareable = false,
};
