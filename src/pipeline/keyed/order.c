/*
 * order.c
 *		Reading an event's position from its source row and its message.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "commands/sequence.h"
#include "common/hashfn.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"

#include "base/extension.h"
#include "pipeline/keyed/order.h"
#include "pipeline/state.h"
#include "table/lookup.h"

/* A slice has fewer events than fit in so many bits. */
#define SLICE_BITS 24

/* Where a value of a position comes from; possibly from nowhere */
typedef struct Input
{
	const char *name;
	SrMessagePart *field;
	int column;
	Oid typid; /* InvalidOid unless it is a column */
} Input;

/* The fields of "source" in which Debezium's connectors give their position */
static const struct
{
	const char *fields[SR_LOG_VALUES];
	int telling; /* the one that shows which connector it is */
} logs[] = {
	{{"lsn"}},										   /* PostgreSQL */
	{{"file", "pos", "row"}},						   /* MySQL, MariaDB */
	{{"commit_lsn", "change_lsn", "event_serial_no"}}, /* SQL Server, Db2 */
	{{"scn"}},										   /* Oracle */
	{{"ts_ms", "ord"}, 1},							   /* MongoDB */
};

struct SrOrderReader
{
	const SrTargetTable *target;
	const SrOrder *order;
	Input *inputs; /* one for each value of a position, but for the log's */

	/* Only for Debezium's envelopes */
	SrMessagePart *snapshot;
	Input log_inputs[lengthof(logs)][SR_LOG_VALUES];
};

/* For an item such as "payload.source.lsn", the field's path; otherwise NIL */
static List *
FieldPath(const SrSourceOptions *options, const char *item)
{
	return SrPathInColumn(options->source, options->payload_column, item);
}

/* May be NULL.  The default is not stored, so older pipelines have it too. */
static char *
PartitionColumn(const SrPipeline *pipeline)
{
	if (pipeline->partition_column == NULL &&
		list_length(pipeline->order_by) == 1 &&
		strcmp(linitial(pipeline->order_by), SR_OFFSET_COLUMN) == 0 &&
		SrHasColumn(pipeline->options->source, SR_PARTITION_COLUMN))
		return SR_PARTITION_COLUMN;
	return pipeline->partition_column;
}

List *
SrOrderColumns(const SrPipeline *pipeline)
{
	List *names = NIL;
	ListCell *cell;

	foreach(cell, pipeline->order_by)
	{
		if (FieldPath(pipeline->options, lfirst(cell)) == NIL)
			names = lappend(names, lfirst(cell));
	}
	if (PartitionColumn(pipeline) != NULL)
		names = lappend(names, PartitionColumn(pipeline));
	return names;
}

void
SrOrderCheck(const SrPipeline *pipeline)
{
	ListCell *cell;

	if (pipeline->order_by == NIL)
		ereport(
			ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
			errmsg("an upsert needs order_by"),
			errhint(
				"Name the source's columns that order a key's events, such as the Kafka offset."));
	foreach(cell, SrOrderColumns(pipeline))
	{
		SrColumn *column =
			SrRequireColumn(pipeline->options->source, lfirst(cell));

		if (!SrIsOrdinalType(getBaseType(column->typid)))
			ereport(
				ERROR, errcode(ERRCODE_DATATYPE_MISMATCH),
				errmsg("cannot order events by column \"%s\" of type %s",
					   column->name, format_type_be(column->typid)),
				errhint(
					"Use an integer, numeric, date, timestamp, pg_lsn, uuid or text column."));
	}
}

/* Gives nothing if events have no such column, or its type has no order. */
static Input
ColumnInput(TupleDesc desc, const char *name)
{
	for (int i = 0; i < desc->natts; i++)
	{
		Form_pg_attribute column = TupleDescAttr(desc, i);

		if (namestrcmp(&column->attname, name) == 0 &&
			SrIsOrdinalType(getBaseType(column->atttypid)))
			return (Input){name, NULL, i, getBaseType(column->atttypid)};
	}
	return (Input){name};
}

static Input
FieldInput(SrMessageReader *message, const char *name, List *path)
{
	return (Input){name, SrMessageAddField(message, path, JSONBOID)};
}

static void
AddEnvelopeInputs(SrOrderReader *reader, SrMessageReader *message)
{
	reader->inputs[SR_AT_CLOCK] =
		FieldInput(message, NULL, list_make1("ts_ms"));
	reader->snapshot =
		SrMessageAddField(message, list_make2("source", "snapshot"), JSONBOID);
	for (int log = 0; log < lengthof(logs); log++)
	{
		for (int i = 0; i < SR_LOG_VALUES && logs[log].fields[i] != NULL; i++)
			reader->log_inputs[log][i] =
				FieldInput(message, NULL,
						   list_make2("source", pstrdup(logs[log].fields[i])));
	}
}

static void
SetEras(SrOrder *order, const SrPipeline *pipeline)
{
	ListCell *cell;

	order->by_offset = SrFindName(pipeline->order_by, SR_OFFSET_COLUMN) >= 0;
	order->eras = palloc(list_length(pipeline->eras) * sizeof(int64));
	foreach(cell, pipeline->eras)
		order->eras[order->era_count++] = pg_strtoint64(lfirst(cell))
										  << SLICE_BITS;
}

SrOrderReader *
SrOrderReaderCreate(const SrTargetTable *target, SrMessageReader *message,
					SrOrder *order)
{
	SrOrderReader *reader = palloc0(sizeof(SrOrderReader));
	const SrPipeline *pipeline = target->pipeline;
	const char *partition = PartitionColumn(pipeline);
	bool envelopes = pipeline->mode == SR_PIPELINE_DEBEZIUM;
	TupleDesc desc = target->source_desc;
	int count = list_length(pipeline->order_by);
	Input *inputs = palloc0((SR_AT_ITEMS + count) * sizeof(Input));

	*order = (SrOrder){partition != NULL, count,
					   palloc(count * sizeof(SrOrderItem))};
	SetEras(order, pipeline);
	*reader = (SrOrderReader){target, order, inputs};
	inputs[SR_AT_PARTITION] =
		ColumnInput(desc, partition != NULL ? partition : SR_PARTITION_COLUMN);
	inputs[SR_AT_OFFSET] = ColumnInput(desc, SR_OFFSET_COLUMN);
	inputs[SR_AT_TIMESTAMP] = ColumnInput(desc, SR_TIMESTAMP_COLUMN);
	for (int i = 0; i < count; i++)
	{
		const char *name = list_nth(pipeline->order_by, i);
		List *path = SrFindName(pipeline->source_columns, name) >= 0
						 ? NIL
						 : FieldPath(pipeline->options, name);

		inputs[SR_AT_ITEMS + i] = path == NIL ? ColumnInput(desc, name)
											  : FieldInput(message, name, path);
		order->items[i] = (SrOrderItem){
			inputs[SR_AT_ITEMS + i].typid,
			envelopes && path != NIL && strcmp(linitial(path), "source") == 0};
	}
	if (envelopes)
		AddEnvelopeInputs(reader, message);
	return reader;
}

/* For a value that an event may lack */
static SrOrdinal
ReadEvidence(const Input *input, const SrEvent *event)
{
	const SrValue *cell;
	SrError ignored;

	if (OidIsValid(input->typid) && !event->source.nulls[input->column])
		return SrColumnOrdinal(event->source.values[input->column],
							   input->typid);
	if (input->field != NULL && SrReadCell(input->field, &cell, &ignored))
		return SrFieldOrdinal(cell, NULL, true);
	return (SrOrdinal){SR_ORDINAL_NONE};
}

static void
ReadLogPosition(SrOrderReader *reader, const SrEvent *event, SrOrdinal *values)
{
	for (int log = 0; log < lengthof(logs); log++)
	{
		const Input *inputs = reader->log_inputs[log];
		SrOrdinal telling = ReadEvidence(&inputs[logs[log].telling], event);

		if (telling.kind == SR_ORDINAL_NONE)
			continue;
		for (int i = 0; i < SR_LOG_VALUES; i++)
			values[i] = i == logs[log].telling
							? telling
							: ReadEvidence(&inputs[i], event);
		return;
	}
}

/* Such a snapshot's rows have no position, whatever their fields hold. */
static bool
IsIncremental(SrOrderReader *reader)
{
	const SrValue *cell;
	SrError ignored;

	return SrReadCell(reader->snapshot, &cell, &ignored) &&
		   cell->kind == SR_VALUE_TEXT &&
		   cell->string.length == sizeof("incremental") - 1 &&
		   pg_strncasecmp(cell->string.data, "incremental",
						  cell->string.length) == 0;
}

static bool
ReadItem(SrOrderReader *reader, int item, const SrEvent *event,
		 SrPosition *position, SrError *error)
{
	const Input *input = &reader->inputs[SR_AT_ITEMS + item];
	SrOrdinal *value = &position->values[SR_AT_ITEMS + item];
	bool in_source = reader->order->items[item].in_source;
	const SrValue *cell;

	if (input->field == NULL)
	{
		*value = ReadEvidence(input, event);
		return value->kind != SR_ORDINAL_NONE ||
			   SrFail(error, ERRCODE_NULL_VALUE_NOT_ALLOWED,
					  "order_by column \"%s\" is null", input->name);
	}

	if (!SrReadCell(input->field, &cell, error))
		return false;
	*value = SrFieldOrdinal(cell, SrCellType(input->field), in_source);

	/* A streamed event that lacks the field suggests a misspelt name. */
	if (value->kind != SR_ORDINAL_NONE ||
		(in_source && (cell->kind == SR_VALUE_NULL ||
					   (position->flags & SR_POSITION_SNAPSHOT) != 0)))
		return true;
	return SrFail(error, ERRCODE_NULL_VALUE_NOT_ALLOWED,
				  "order_by field \"%s\" has no number, timestamp or string",
				  input->name);
}

static uint64
Hash(const char *data, Size length)
{
	return hash_bytes_extended((const unsigned char *) data, (int) length, 0);
}

bool
SrReadPosition(SrOrderReader *reader, SrChange *change, int flags,
			   SrError *error)
{
	const SrEvent *event = change->event;
	const bytea *payload = SrEventBytes(event, reader->target->payload);
	SrPosition *position = palloc0(SrPositionSize(reader->order));
	bool placeless =
		(flags & SR_POSITION_SNAPSHOT) != 0 && IsIncremental(reader);

	position->flags = flags;
	position->landed = event->landed;
	for (int i = 0; i < reader->order->count; i++)
	{
		if (!(placeless && reader->order->items[i].in_source) &&
			!ReadItem(reader, i, event, position, error))
			return false;
	}
	for (int at = 0; at < SR_AT_LOG; at++)
		position->values[at] = ReadEvidence(&reader->inputs[at], event);
	if (reader->snapshot != NULL && payload != NULL && !placeless)
		ReadLogPosition(reader, event, &position->values[SR_AT_LOG]);

	if (payload != NULL)
		position->payload_hash =
			Hash(VARDATA_ANY(payload), VARSIZE_ANY_EXHDR(payload));
	if (position->values[SR_AT_OFFSET].kind == SR_ORDINAL_NONE &&
		position->values[SR_AT_CLOCK].kind == SR_ORDINAL_NONE &&
		!SrHasLogPosition(position))
		position->row_hash =
			Hash(event->packed.data, event->packed.end - event->packed.data);
	change->position = position;
	return true;
}

/* The runners of a keyed pipeline take turns, so its numbers only grow. */
void
SrNumberEvents(SrSlice *slice)
{
	int64 first = nextval_internal(SrExtensionTable(SR_SLICE_SEQUENCE), false)
				  << SLICE_BITS;

	Assert(slice->count < 1 << SLICE_BITS);
	for (int i = 0; i < slice->count; i++)
	{
		SrEvent *event = &slice->events[i];

		if (event->letter == NULL || event->letter->id == 0)
			event->landed = first + i;
	}
}
