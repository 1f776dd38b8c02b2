/*
 * key.c
 *		An event's key: from its key column, or else from its message.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "mb/pg_wchar.h"
#include "utils/builtins.h"
#include "utils/datum.h"
#include "utils/lsyscache.h"
#include "utils/typcache.h"

#include "pipeline/history/packed_key.h"
#include "pipeline/keyed/key.h"
#include "pipeline/sink/output.h"
#include "pipeline/sink/target_key.h"
#include "value/to_datum.h"

struct SrKeyReader
{
	SrTargetTable *target;
	TupleDesc desc;		 /* the key's columns */
	SrPackedType *types; /* of the target's descriptor */
	SrRow key;			 /* of the event in hand */

	SrMessagePart *old_key;

	/* For a framed key */
	SrDecoder *decoder;
	SrColumnSource *sources;

	/* For a plain key */
	SrPackedType plain_type;
	SrDatumType column_type;
	FmgrInfo input;
	Oid input_param;
	FmgrInfo *equals;
};

/* A transform's key may be any of the fields that the set has, in any order. */
static bool
BindChosenFields(SrKeyReader *reader, const SrProducer *producer)
{
	SrColumnSet *set = reader->target->set->key;
	List *fields = reader->target->output->key_fields;
	SrColumnSource *all;
	ListCell *cell;

	if (list_member_int(fields, -1))
		return false;
	all = palloc(list_length(set->columns) * sizeof(SrColumnSource));
	if (SrColumnSetBind(set, producer, all, list_length(set->columns)) == 0)
		return false;
	foreach(cell, fields)
		reader->sources[foreach_current_index(cell)] = all[lfirst_int(cell)];
	return true;
}

static char *
MemberName(const SrKeyReader *reader, int position)
{
	return SrColumnFirstName(list_nth(reader->target->key_columns, position));
}

static bool
TakesWholeKey(const SrKeyReader *reader)
{
	return reader->desc->natts == 1 &&
		   TupleDescAttr(reader->desc, 0)->atttypid == JSONBOID;
}

static void
BindKeyFields(SrKeyReader *reader, const SrProducer *producer)
{
	SrColumnSet *set = reader->target->set->key;
	int count = reader->desc->natts;
	bool is_record = SrTypeIsRecord(producer->type);

	for (int i = 0; producer->type->schemaless && i < count; i++)
		reader->sources[i] = (SrColumnSource){
			SR_COLUMN_BY_PATH, list_make1(MemberName(reader, i)),
			.is_member = true,
			.from_connect =
				producer->type->from_connect && !TakesWholeKey(reader)};
	if (producer->type->schemaless)
		return;

	/* If no column has a field, matching by name raises the error. */
	if (is_record && set != NULL &&
		(reader->target->output != NULL
			 ? BindChosenFields(reader, producer)
			 : list_length(set->columns) == count &&
				   SrColumnSetBind(set, producer, reader->sources, count) > 0))
		return;
	for (int i = 0; i < count; i++)
		reader->sources[i] =
			(SrColumnSource){is_record ? SR_COLUMN_BY_NAME : SR_COLUMN_BY_PATH};
}

static void
BindFramedKey(const SrProducer *producer, void *arg)
{
	SrKeyReader *reader = arg;

	BindKeyFields(reader, producer);
	for (int i = 0; i < reader->desc->natts; i++)
		reader->sources[i].is_key = true;
}

SrKeyReader *
SrKeyReaderCreate(SrTargetTable *target, SrMessagePart *old_key)
{
	SrKeyReader *reader = palloc0(sizeof(SrKeyReader));
	const SrPipeline *pipeline = target->pipeline;
	int count = list_length(target->key_positions);

	reader->target = target;
	reader->old_key = old_key;
	reader->desc = SrColumnsDesc(target->key_columns);
	reader->types = SrPackedTypes(target->desc);
	reader->key = SrNullRow(count);

	if (SrKeyIsDecoded(pipeline->key_format))
	{
		reader->sources = palloc(count * sizeof(SrColumnSource));
		reader->decoder =
			SrDecoderCreate(&(SrDecoderSpec){.options = &target->key_options,
											 .desc = reader->desc,
											 .sources = reader->sources,
											 .check_producer = BindFramedKey,
											 .arg = reader});
	}
	else if (target->key >= 0)
	{
		Oid input;

		SrPackedTypeInit(
			&reader->plain_type,
			TupleDescAttr(target->source_desc, target->key)->atttypid);
		SrDatumTypeInit(&reader->column_type,
						TupleDescAttr(reader->desc, 0)->atttypid,
						TupleDescAttr(reader->desc, 0)->atttypmod);
		getTypeInputInfo(TupleDescAttr(reader->desc, 0)->atttypid, &input,
						 &reader->input_param);
		fmgr_info(input, &reader->input);
		reader->equals =
			&lookup_type_cache(TupleDescAttr(reader->desc, 0)->atttypid,
							   TYPECACHE_EQ_OPR_FINFO)
				 ->eq_opr_finfo;
	}
	return reader;
}

static bool
InKey(const SrTargetTable *target, SrError *error)
{
	error->message = psprintf("in key column \"%s\": %s",
							  target->pipeline->key_column, error->message);
	return false;
}

/* Leaving out a field would merge distinct keys; only target_key may. */
static bool
CheckFieldCount(const SrKeyReader *reader, int fields,
				const SrProducer *producer, SrError *error)
{
	const SrPipeline *pipeline = reader->target->pipeline;
	int count = reader->desc->natts;

	if (fields == count || (fields > count && pipeline->target_key_given))
		return true;
	return SrFail(error, ERRCODE_DATA_EXCEPTION,
				  "the fields of the key in %s are not the target's key (%s)",
				  producer->name, SrQuotedNames(pipeline->target_key));
}

static bool
ReadSchemalessKey(SrKeyReader *reader, const bytea *key, SrError *error)
{
	SrCells cells;
	SrMapEntry only;

	if (!SrDecodeCells(reader->decoder, key, NULL, &cells, error))
		return InKey(reader->target, error);

	/* A key that is one value is read as an object with that one member. */
	if (cells.value.kind != SR_VALUE_MAP || TakesWholeKey(reader))
	{
		only = (SrMapEntry){MemberName(reader, 0), .value = cells.value};
		only.key_length = (int) strlen(only.key);
		SrMakeMap(&cells.value, &only, 1);
	}
	return CheckFieldCount(reader, cells.value.map.count, cells.producer,
						   error) &&
		   (SrCellsToRow(&cells, 0, reader->desc->natts, NULL, &reader->key,
						 error) ||
			InKey(reader->target, error));
}

/* The usual hint for JSON speaks of the argument for payloads. */
static bool
InKeyFrame(const SrTargetTable *target, const bytea *key, SrError *error)
{
	if (target->pipeline->key_format == SR_KEY_FRAMED &&
		VARSIZE_ANY_EXHDR(key) > 0 && strchr("{[\"", *VARDATA_ANY(key)) &&
		*VARDATA_ANY(key) != '\0')
		SrErrorHint(
			error,
			"The key looks like JSON. Create the pipeline with key_format => 'connect_json' if Kafka Connect wrote it, and otherwise with key_format => 'json'.");
	return InKey(target, error);
}

static bool
ReadFramedKey(SrKeyReader *reader, const SrEvent *event, SrError *error)
{
	const SrTargetTable *target = reader->target;
	SrOpenMessage message;
	const bytea *key = SrEventBytes(event, target->key);

	if (!SrDecodeOpen(reader->decoder, key,
					  SrEventHeader(target, event, SR_HEADER_KEY_SCHEMA),
					  &message, error))
		return InKeyFrame(target, key, error);
	if (message.producer->type->schemaless)
		return ReadSchemalessKey(reader, key, error);
	if (!CheckFieldCount(reader, SrKeyFieldCount(message.producer->type),
						 message.producer, error))
		return false;
	return SrDecodeBody(reader->decoder, &message, NULL, &reader->key, error) ||
		   InKey(target, error);
}

/* As Kafka's ShortSerializer, IntegerSerializer and LongSerializer write it */
static bool
ReadIntegerKey(SrKeyReader *reader, const bytea *key, SrError *error)
{
	const uint8 *bytes = (const uint8 *) VARDATA_ANY(key);
	int length = (int) VARSIZE_ANY_EXHDR(key);
	char digits[MAXINT8LEN + 1];
	int64 integer;

	if (length != 2 && length != 4 && length != 8)
	{
		SrFail(error, SR_ERRCODE_MALFORMED,
			   "an integer key has 2, 4 or 8 bytes, not %d", length);
		return InKey(reader->target, error);
	}
	integer = bytes[0] - (IS_HIGHBIT_SET(bytes[0]) ? 256 : 0);
	for (int i = 1; i < length; i++)
		integer = integer * 256 + bytes[i];
	pg_lltoa(integer, digits);
	reader->key.nulls[0] = false;
	reader->key.values[0] =
		InputFunctionCall(&reader->input, digits, reader->input_param,
						  TupleDescAttr(reader->desc, 0)->atttypmod);
	return true;
}

/* A key of another type than its column is read as text. */
static bool
ReadPlainKey(SrKeyReader *reader, Datum key, SrError *error)
{
	Form_pg_attribute column = TupleDescAttr(reader->desc, 0);
	char *spelled;

	reader->key.nulls[0] = false;
	if (reader->plain_type.typid == column->atttypid && column->atttypmod < 0)
	{
		reader->key.values[0] = key;
		return true;
	}

	if (reader->plain_type.typid == BYTEAOID &&
		reader->types[linitial_int(reader->target->key_positions)].typid !=
			BYTEAOID)
	{
		bytea *bytes = DatumGetByteaPP(key);

		if (!pg_verifymbstr(VARDATA_ANY(bytes), VARSIZE_ANY_EXHDR(bytes), true))
		{
			SrFail(error, ERRCODE_CHARACTER_NOT_IN_REPERTOIRE,
				   "key is not text");
			SrErrorHint(
				error,
				"If keys have a schema, create the pipeline with key_format => 'framed'. For binary integers, use key_format => 'integer'.");
			return InKey(reader->target, error);
		}
		spelled = text_to_cstring(bytes);
	}
	else
		spelled = OutputFunctionCall(&reader->plain_type.output, key);
	if (!SrCheckKeyDigits(&reader->column_type, spelled, error))
		return InKey(reader->target, error);
	reader->key.values[0] = InputFunctionCall(
		&reader->input, spelled, reader->input_param, column->atttypmod);
	return true;
}

/* A delete has only carried values in its row; the old key gives the rest. */
static bool
ReadKeyInMessage(SrKeyReader *reader, const SrChange *change, SrError *error)
{
	int count = reader->desc->natts;
	SrRow known = reader->key;

	if (reader->old_key != NULL && change->action == SR_ACTION_DELETE)
		known = SrNullRow(count);
	for (int i = 0; i < count; i++)
	{
		int position = list_nth_int(reader->target->key_positions, i);

		known.values[i] = change->row.values[position];
		known.nulls[i] = change->row.nulls[position];
	}
	return known.values == reader->key.values ||
		   SrReadPart(reader->old_key, &known, &reader->key, error);
}

static bool
FailNullKey(const char *column, SrError *error)
{
	return SrFail(error, ERRCODE_NULL_VALUE_NOT_ALLOWED,
				  "key column \"%s\" is null", column);
}

static bool
FindKey(SrKeyReader *reader, const SrChange *change, SrError *error)
{
	const SrEvent *event = change->event;
	const SrTargetTable *target = reader->target;

	if (target->key < 0)
		return ReadKeyInMessage(reader, change, error);
	if (event->source.nulls[target->key])
	{
		FailNullKey(target->pipeline->key_column, error);
		return SrErrorHint(
			error,
			"If the messages have no keys, name their key's fields in target_key and pass key_column => ''.");
	}
	if (target->pipeline->key_format == SR_KEY_INTEGER)
		return ReadIntegerKey(reader, SrEventBytes(event, target->key), error);
	if (SrKeyIsDecoded(target->pipeline->key_format))
		return ReadFramedKey(reader, event, error);
	return ReadPlainKey(reader, event->source.values[target->key], error);
}

/*
 * Put the key in hand into the change.  Returns a null column's name, if any.
 */
static const char *
UseKey(SrKeyReader *reader, SrChange *change)
{
	for (int i = 0; i < reader->desc->natts; i++)
	{
		int position = list_nth_int(reader->target->key_positions, i);
		Datum value = reader->key.values[i];

		if (reader->key.nulls[i])
			return NameStr(TupleDescAttr(reader->desc, i)->attname);
		change->row.values[position] = value;
		change->row.nulls[position] = false;
		if (change->unchanged != NULL)
			change->unchanged[position] = false;
	}
	change->key =
		SrPackKey(&change->row, reader->target->key_positions, reader->types);
	return NULL;
}

/*
 * Nothing says how a plain key is spelled, so it may not be the field's value.
 */
static bool
CheckPlainKey(SrKeyReader *reader, const SrChange *change, SrError *error)
{
	const SrTargetTable *target = reader->target;
	Form_pg_attribute column = TupleDescAttr(reader->desc, 0);
	int position = linitial_int(target->key_positions);

	if (position < list_length(target->set->carried) ||
		change->row.nulls[position] ||
		DatumGetBool(FunctionCall2Coll(reader->equals, column->attcollation,
									   change->row.values[position],
									   reader->key.values[0])))
		return true;
	SrFail(error, ERRCODE_DATA_EXCEPTION,
		   "the key differs from the message's own value for column \"%s\"",
		   NameStr(column->attname));
	return SrErrorHint(
		error,
		"Create the pipeline without key_column (for a topic, with key_column => '') to take the key from the message, or with a target_key that no field fills.");
}

bool
SrReadKey(SrKeyReader *reader, SrChange *change, SrError *error)
{
	const char *null_column;

	if (!FindKey(reader, change, error) ||
		(reader->equals != NULL && !CheckPlainKey(reader, change, error)))
		return false;
	null_column = UseKey(reader, change);
	if (null_column == NULL)
		return true;
	FailNullKey(null_column, error);
	if (SrEventBytes(change->event, reader->target->payload) == NULL)
		SrErrorHint(error, "A tombstone needs a key_column.");
	return false;
}

/* A key that is null, or does not fit its columns, has no row to replace. */
void
SrReadReplacedKey(SrKeyReader *reader, SrChange *change)
{
	SrChange old = {change->event, SR_ACTION_DELETE, change->row,
					.position = change->position};
	SrError ignored;

	if (reader->old_key == NULL || !ReadKeyInMessage(reader, &old, &ignored) ||
		memchr(reader->key.nulls, true, reader->desc->natts) != NULL)
		return;
	old.row = SrNullRow(reader->target->desc->natts);
	(void) UseKey(reader, &old);
	if (datumIsEqual(PointerGetDatum(old.key), PointerGetDatum(change->key),
					 false, -1))
		return;
	change->replaced = memcpy(palloc(sizeof(SrChange)), &old, sizeof(SrChange));
	change->is_new_row = true;
}

bool
SrExplainMissingKey(SrTargetTable *target, const SrEvent *event, SrError *error)
{
	if (target->key >= 0 && event->source.nulls[target->key])
		return FailNullKey(target->pipeline->key_column, error);
	if (SrKeyIsDecoded(target->pipeline->key_format) &&
		SrDecodeProducer(target->key_frames, SrEventBytes(event, target->key),
						 SrEventHeader(target, event, SR_HEADER_KEY_SCHEMA),
						 error) == NULL)
		return InKeyFrame(target, SrEventBytes(event, target->key), error);
	return SrFailUntypedKey(error);
}
