/*
 * checks.c
 *		What must hold for any payload, beyond not crashing.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "common/hashfn.h"
#include "mb/pg_wchar.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"

#include "fuzz.h"
#include "internals/postgres_version.h"
#include "type/column.h"

#define MAX_COLUMNS 64

static const struct
{
	Oid typid;
	int32 typmod;
} other_types[] = {
	{BOOLOID, -1},		  {INT2OID, -1},
	{INT4OID, -1},		  {INT8OID, -1},
	{FLOAT4OID, -1},	  {FLOAT8OID, -1},
	{NUMERICOID, -1},	  {NUMERICOID, (10 << 16 | 2) + VARHDRSZ},
	{TEXTOID, -1},		  {VARCHAROID, 5 + VARHDRSZ},
	{BYTEAOID, -1},		  {UUIDOID, -1},
	{DATEOID, -1},		  {TIMEOID, 2},
	{TIMESTAMPOID, 0},	  {TIMESTAMPTZOID, -1},
	{INTERVALOID, -1},	  {JSONOID, -1},
	{JSONBOID, -1},		  {TEXTARRAYOID, -1},
	{INT8ARRAYOID, -1},	  {JSONBARRAYOID, -1},
	{FLOAT8ARRAYOID, -1},
};

void
SrFuzzOtherType(uint32 choice, Oid *typid, int32 *typmod)
{
	*typid = other_types[choice % lengthof(other_types)].typid;
	*typmod = other_types[choice % lengthof(other_types)].typmod;
}

void
SrFuzzCheckText(const char *text)
{
	if (text != NULL && !pg_verifymbstr(text, (int) strlen(text), true))
		elog(ERROR, "message is not valid UTF-8: %s", text);
}

/* A message ends up in text columns, such as a dead letter's. */
void
SrFuzzCheckError(const SrError *error)
{
	if (ERRCODE_TO_CATEGORY(error->sqlstate) == ERRCODE_INTERNAL_ERROR)
		elog(ERROR, "internal error as a value: %s", error->message);
	SrFuzzCheckText(SrErrorMessage(error));
	SrFuzzCheckText(error->detail);
	SrFuzzCheckText(error->hint);
}

/* The result must survive a dump: PostgreSQL reads back what it prints. */
Jsonb *
SrFuzzCheckJsonb(const SrDecoderSpec *spec, const bytea *payload,
				 const bytea *header)
{
	SrError error;
	Jsonb *jsonb =
		SrDecodeJsonb(SrDecoderCreate(spec), payload, header, &error);
	char *printed;
	Jsonb *parsed;

	if (jsonb == NULL)
	{
		SrFuzzCheckError(&error);
		return NULL;
	}
	printed = JsonbToCString(NULL, &jsonb->root, 0);
	SrFuzzCheckText(printed);
	parsed =
		DatumGetJsonbP(DirectFunctionCall1(jsonb_in, CStringGetDatum(printed)));
	if (compareJsonbContainers(&jsonb->root, &parsed->root) != 0)
		elog(ERROR, "jsonb differs from its own text: %s", printed);
	return jsonb;
}

void
SrFuzzCheckSame(const char *what, Jsonb *first, Jsonb *second)
{
	if (compareJsonbContainers(&first->root, &second->root) != 0)
		elog(ERROR, "%s changed from %s to %s", what,
			 JsonbToCString(NULL, &first->root, 0),
			 JsonbToCString(NULL, &second->root, 0));
}

char *
SrFuzzPrint(Oid typid, Datum datum)
{
	Oid function;
	bool is_varlena;
	char *printed;

	getTypeOutputInfo(typid, &function, &is_varlena);
	printed = OidOutputFunctionCall(function, datum);
	SrFuzzCheckText(printed);
	return printed;
}

/* A column must hold what a cast makes of the field's jsonb. */
static void
CompareColumn(Form_pg_attribute column, const char *printed, JsonbValue *member)
{
	char *text;
	Oid function;
	Oid ioparam;

	/* A json column keeps an embedded document's text, even that of null. */
	if (printed != NULL && column->atttypid == JSONOID)
	{
		Datum document =
			DirectFunctionCall1(jsonb_in, CStringGetDatum(printed));

		SrFuzzCheckSame("a json column", JsonbValueToJsonb(member),
						DatumGetJsonbP(document));
		return;
	}
	if ((printed == NULL) != (member->type == jbvNull))
		elog(ERROR, "only one of column and jsonb is null");
	if (printed == NULL || type_is_array(column->atttypid))
		return;

	if (member->type == jbvString && column->atttypid != JSONBOID)
		text = pnstrdup(member->val.string.val, member->val.string.len);
	else
		text = JsonbToCString(NULL, &JsonbValueToJsonb(member)->root, 0);
	getTypeInputInfo(column->atttypid, &function, &ioparam);
	text = SrFuzzPrint(
		column->atttypid,
		OidInputFunctionCall(function, text, ioparam, column->atttypmod));

	/* jsonb has no negative zero. */
	if (strcmp(text, printed) != 0 && strcmp(printed, "-0") != 0)
		elog(ERROR, "column of type %s has %s, but jsonb gives %s",
			 format_type_be(column->atttypid), printed, text);
}

/*
 * Columns for the fields, or for the whole of what is not a record.  With a
 * variation, they have other types, only some fields are read, and those may go
 * by name.
 */
static void
ChooseColumns(SrDecoderSpec *spec, const SrType *type, uint32 variation)
{
	bool is_record = SrTypeIsRecord(type);
	int count = is_record ? Min(type->nfields, MAX_COLUMNS) : 1;
	SrColumnSource *sources = palloc0(count * sizeof(SrColumnSource));

	spec->desc = CreateTemplateTupleDesc(count);
	spec->sources = sources;
	for (int i = 0; i < count; i++)
	{
		uint32 choice = murmurhash32(variation + i);
		const char *name = SR_VALUE_COLUMN;
		Oid typid;
		int32 typmod;

		SrColumnType(is_record ? type->fields[i].type : type, &typid, &typmod);
		sources[i].mode = SR_COLUMN_BY_PATH;
		if (is_record)
		{
			sources[i].path = list_make1(pstrdup(type->fields[i].name));
			name = SrColumnName(sources[i].path, false);
		}
		if (variation != 0)
		{
			SrFuzzOtherType(choice, &typid, &typmod);
			if ((choice >> 16) % count > 1)
				sources[i].mode = SR_COLUMN_NONE;
			else if (variation % 4 == 0)
				sources[i] = (SrColumnSource){.mode = SR_COLUMN_BY_NAME};
		}
		TupleDescInitEntry(spec->desc, (AttrNumber) (i + 1), name, typid,
						   typmod, 0);
	}
}

static void
CheckRow(const SrDecoderSpec *spec, const bytea *payload, const bytea *header,
		 Jsonb *jsonb)
{
	Datum values[MAX_COLUMNS];
	bool nulls[MAX_COLUMNS];
	SrError error;
	bool decoded;

	/* A column type's input function may raise. */
	sr_fuzz_may_raise = true;
	decoded = SrDecodeRow(SrDecoderCreate(spec), payload, header, NULL,
						  &(SrRow){values, nulls}, &error);
	sr_fuzz_may_raise = false;
	if (!decoded)
	{
		SrFuzzCheckError(&error);
		if (jsonb != NULL && error.sqlstate == SR_ERRCODE_MALFORMED)
			elog(ERROR, "malformed only as a row: %s", SrErrorMessage(&error));
		return;
	}

	for (int i = 0; i < spec->desc->natts; i++)
	{
		Form_pg_attribute column = TupleDescAttr(spec->desc, i);
		const SrColumnSource *source = &spec->sources[i];
		const char *printed =
			nulls[i] ? NULL : SrFuzzPrint(column->atttypid, values[i]);
		const char *name;

		if (jsonb == NULL || source->mode == SR_COLUMN_NONE ||
			source->path == NIL || !JB_ROOT_IS_OBJECT(jsonb))
			continue;
		name = linitial(source->path);
		CompareColumn(column, printed,
					  getKeyJsonValueFromContainer(&jsonb->root, name,
												   (int) strlen(name), NULL));
	}
}

void
SrFuzzCheckPayload(const SrDecodeOptions *options, const bytea *payload,
				   const bytea *header)
{
	SrDecoderSpec spec = {.options = options};
	Jsonb *jsonb = SrFuzzCheckJsonb(&spec, payload, header);
	SrError error;
	const SrProducer *producer =
		SrDecodeProducer(SrDecoderCreate(&spec), payload, header, &error);

	if (producer == NULL)
		return;

	/* JSON comes out as written, but its columns follow the schema. */
	if (SrFormatOf(producer->schema)->shown_as_written)
		jsonb = NULL;
	ChooseColumns(&spec, SrTypeUnwrap(producer->type), 0);
	CheckRow(&spec, payload, header, jsonb);
	ChooseColumns(&spec, SrTypeUnwrap(producer->type),
				  hash_bytes((const uint8 *) payload, (int) VARSIZE(payload)));
	CheckRow(&spec, payload, header, jsonb);
}
