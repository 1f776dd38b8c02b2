/*
 * encode.c
 *		Targets for the encoders, with the decoder as their judge.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "catalog/pg_type.h"
#include "common/hashfn.h"
#include "funcapi.h"
#include "nodes/makefuncs.h"
#include "utils/builtins.h"

#include "../fuzz.h"
#include "table/column_set.h"

/* Of sr_encode and sr_encode_row */
enum
{
	ARG_VALUE,
	ARG_SUBJECT,
	ARG_VERSION,
	ARG_FRAMING,
	ARG_COMPRESSION,
	ARG_MESSAGE_TYPE,
	ARG_REGISTRY,
	ARG_SERVER,
	ARGUMENTS
};

extern Datum sr_encode_0_2(PG_FUNCTION_ARGS);
extern Datum sr_encode_row_0_2(PG_FUNCTION_ARGS);

static const SrDecodeOptions decode_options = {.id_bytes = 4};

/* Whether a value may be refused */
typedef enum Fit
{
	MUST_FIT,
	MAY_NOT_FIT
} Fit;

/*
 * The decoder shows some values that their types do not allow, and the encoder
 * refuses them: a decimal with too many digits, a well-known type of Protobuf
 * out of its range, and a number that a closed enum lacks.
 */
static bool
MayBeRefusedAnyway(const ErrorData *error)
{
	return error->sqlerrcode == SR_ERRCODE_LIMIT ||
		   strstr(error->message, "does not fit decimal(") != NULL ||
		   strstr(error->message, "does not fit google.protobuf.") != NULL ||
		   (SrFormatOf(sr_fuzz_schema) == SrFormatFind("protobuf") &&
			strstr(error->message, "expected a symbol of") != NULL);
}

/* Calls it as the executor would.  Returns NULL for a value that is refused. */
static bytea *
Encode(PGFunction function, Oid typid, Datum value, Fit fit)
{
	MemoryContext caller = CurrentMemoryContext;
	FmgrInfo flinfo = {function, .fn_mcxt = caller};
	List *arguments = NIL;
	bytea *volatile payload = NULL;

	LOCAL_FCINFO(call, ARGUMENTS);
	InitFunctionCallInfoData(*call, &flinfo, ARGUMENTS, InvalidOid, NULL, NULL);
	for (int i = 0; i < ARGUMENTS; i++)
	{
		call->args[i] = (NullableDatum){.isnull = true};
		arguments =
			lappend(arguments, makeNullConst(i == ARG_VALUE ? typid : TEXTOID,
											 -1, InvalidOid));
	}
	flinfo.fn_expr = (Node *) makeFuncExpr(InvalidOid, BYTEAOID, arguments,
										   InvalidOid, InvalidOid, 0);
	call->args[ARG_VALUE] = (NullableDatum){value};
	call->args[ARG_SUBJECT] = (NullableDatum){CStringGetTextDatum("s")};
	call->args[ARG_VERSION] = (NullableDatum){Int32GetDatum(1)};

	PG_TRY();
	{
		payload = DatumGetByteaP(FunctionCallInvoke(call));
	}
	PG_CATCH();
	{
		ErrorData *error;

		MemoryContextSwitchTo(caller);
		error = CopyErrorData();
		if (!MayBeRefusedAnyway(error) &&
			(fit == MUST_FIT || !SrFuzzBlamesTheRow(error->sqlerrcode)))
			PG_RE_THROW();
		FlushErrorState();
		SrFuzzCheckText(error->message);
		SrFuzzCheckText(error->detail);
	}
	PG_END_TRY();
	return payload;
}

static bytea *
EncodeJsonb(Jsonb *value, Fit fit)
{
	return Encode(sr_encode_0_2, JSONBOID, PointerGetDatum(value), fit);
}

static bytea *
EncodeRow(TupleDesc desc, const SrRow *row, Fit fit)
{
	HeapTuple tuple =
		heap_form_tuple(BlessTupleDesc(desc), row->values, row->nulls);

	return Encode(sr_encode_row_0_2, RECORDOID, HeapTupleGetDatum(tuple), fit);
}

/* A field that is not set shows its default, which may be invalid text. */
static bool
MayBeBadDefault(const SrError *error)
{
	return (error->sqlstate == ERRCODE_CHARACTER_NOT_IN_REPERTOIRE ||
			error->sqlstate == ERRCODE_UNTRANSLATABLE_CHARACTER) &&
		   strstr(sr_fuzz_schema->definition.text, "default") != NULL;
}

/* What was written must be readable, unless it expands past a limit. */
static Jsonb *
DecodeOwn(const bytea *payload)
{
	SrError error;
	Jsonb *value;

	if (payload == NULL)
		return NULL;
	value = SrDecodeJsonb(SrDecoderCreate(&(SrDecoderSpec){&decode_options}),
						  payload, NULL, &error);
	if (value == NULL && error.sqlstate != SR_ERRCODE_LIMIT &&
		!MayBeBadDefault(&error))
		elog(ERROR, "cannot decode what was encoded: %s",
			 SrErrorMessage(&error));
	return value;
}

/* A value that the decoder gave comes back as it is. */
static void
CheckJsonb(Jsonb *value, Fit fit)
{
	Jsonb *again = value != NULL ? DecodeOwn(EncodeJsonb(value, fit)) : NULL;

	if (again != NULL)
		SrFuzzCheckSame("a value", value, again);
}

/* Returns false for a bad row. */
static bool
DecodeRow(SrColumnSet *set, const bytea *payload, SrRow *row)
{
	SrError error;
	bool decoded;

	*row = SrNullRow(list_length(set->columns));

	/* A column type's input function may raise. */
	sr_fuzz_may_raise = true;
	decoded =
		SrDecodeRow(SrColumnSetDecoder(set), payload, NULL, NULL, row, &error);
	sr_fuzz_may_raise = false;
	return decoded;
}

static const char *
ColumnText(const SrColumn *column, const SrRow *row, int position)
{
	return row->nulls[position]
			   ? "NULL"
			   : psprintf("'%s'",
						  SrFuzzPrint(column->typid, row->values[position]));
}

/* A row of a generated table comes back as it is. */
static void
CheckRow(SrColumnSet *set, const bytea *payload, Fit fit)
{
	SrRow row;
	SrRow again;
	ListCell *cell;

	if (!DecodeRow(set, payload, &row))
		return;
	payload = EncodeRow(SrColumnsDesc(set->columns), &row, fit);
	if (DecodeOwn(payload) == NULL)
		return;
	if (!DecodeRow(set, payload, &again))
		elog(ERROR, "a row that was encoded does not fit its own columns");
	foreach(cell, set->columns)
	{
		SrColumn *column = lfirst(cell);
		int position = foreach_current_index(cell);
		const char *before = ColumnText(column, &row, position);
		const char *after = ColumnText(column, &again, position);

		if (strcmp(before, after) != 0)
			elog(ERROR, "column \"%s\" changed from %s to %s", column->name,
				 before, after);
	}
}

/* With a column of another type, the row is refused or can be read. */
static void
CheckOtherType(SrColumnSet *set, const bytea *payload, uint32 choice)
{
	int count = list_length(set->columns);
	SrColumn *column = list_nth(set->columns, (int) (choice % count));
	SrRow row;

	column->derived = false;
	SrFuzzOtherType(choice / count, &column->typid, &column->typmod);
	if (DecodeRow(set, payload, &row))
		DecodeOwn(EncodeRow(SrColumnsDesc(set->columns), &row, MAY_NOT_FIT));
}

static void
CheckRows(const bytea *payload, const SrProducer *producer, Fit fit)
{
	uint32 choice = hash_bytes((const uint8 *) payload, (int) VARSIZE(payload));
	SrSourceOptions *options = SrDefaultSourceOptions();
	SrColumnSet *set;

	SrPinRegistries(options);
	options->flatten = choice % 2 == 1;
	set = SrColumnSetCreate(options, NIL);
	sr_fuzz_may_raise = true;
	SrColumnSetAdd(set, producer);
	sr_fuzz_may_raise = false;
	if (set->columns == NIL)
		return;
	CheckRow(set, payload, fit);
	CheckOtherType(set, payload, choice / 2);
}

static void
CheckPayload(const bytea *payload, Fit fit)
{
	SrDecoder *decoder = SrDecoderCreate(&(SrDecoderSpec){&decode_options});
	SrError error;
	const SrProducer *producer;
	Jsonb *value;

	if (payload == NULL ||
		(value = SrDecodeJsonb(decoder, payload, NULL, &error)) == NULL)
		return;
	producer = SrDecodeProducer(decoder, payload, NULL, &error);

	/* Without a message_type, the encoders write the first message. */
	if (producer->type != sr_fuzz_schema->root)
		return;
	CheckJsonb(value, fit);

	/* JSON's columns follow the schema, and so may not give a valid value. */
	CheckRows(payload, producer,
			  SrFormatOf(sr_fuzz_schema)->shown_as_written ? MAY_NOT_FIT : fit);
}

/*
 * In a union, a decimal with too many digits goes to another branch that takes
 * numbers: a float rounds it, and a time shows it as a time or refuses it.
 */
static bool
MayMisplaceDecimals(const char *schema)
{
	static const char *const others[] = {"\"float\"", "\"double\"", "time",
										 "date"};

	for (int i = 0; i < (int) lengthof(others); i++)
	{
		if (strstr(schema, others[i]) != NULL)
			return strstr(schema, "decimal\"") != NULL;
	}
	return false;
}

static void
CheckBody(const SrFormat *format, SrFuzzPart body)
{
	bytea *payload = SrFuzzBytea(SR_FUZZ_FRAME_LENGTH, body);
	Fit fit = format->shown_as_written ? MAY_NOT_FIT : MUST_FIT;

	if (MayMisplaceDecimals(sr_fuzz_schema->definition.text))
	{
		Jsonb *value =
			SrFuzzCheckJsonb(&(SrDecoderSpec){&decode_options}, payload, NULL);

		payload = value != NULL ? EncodeJsonb(value, MAY_NOT_FIT) : NULL;
	}
	CheckPayload(payload, fit);
}

/* A schema; JSON to encode, or else a body to decode and encode again */
static void
FuzzEncode(const SrFormat *format, const SrFuzzInput *input)
{
	Jsonb *value;
	bytea *payload;

	sr_fuzz_schema = SrFuzzParseOnce(format, input->parts[0]);
	if (sr_fuzz_schema == NULL || sr_fuzz_schema->root == NULL)
		return;
	value = SrFuzzJsonb(input->parts[1]);
	if (value == NULL)
	{
		CheckBody(format, input->parts[1]);
		return;
	}

	payload = EncodeJsonb(value, MAY_NOT_FIT);
	if (DecodeOwn(payload) == NULL)
		return;
	if (format->shown_as_written)
		SrFuzzCheckSame("a value", value, DecodeOwn(payload));
	CheckPayload(payload, MUST_FIT);
}

/* A schema's fields may be such that no table can have them as columns. */
static bool
BlamesTheInput(int sqlstate)
{
	return SrFuzzBlamesTheRow(sqlstate) ||
		   sqlstate == ERRCODE_DATATYPE_MISMATCH ||
		   sqlstate == ERRCODE_DUPLICATE_COLUMN;
}

const SrFuzzTarget sr_fuzz_encode_targets[] = {
	{"avro_encode", FuzzEncode, "avro", 90, BlamesTheInput},
	{"proto_encode", FuzzEncode, "protobuf", 98, BlamesTheInput},
	{"json_encode", FuzzEncode, "json", 70, BlamesTheInput},
	{NULL},
};
