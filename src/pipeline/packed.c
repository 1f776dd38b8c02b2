/*
 * packed.c
 *		Values as bytes that mean the same after a dump and restore.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "mb/pg_wchar.h"
#include "miscadmin.h"
#include "utils/builtins.h"
#include "utils/float.h"
#include "utils/guc.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"
#include "utils/timestamp.h"
#include "utils/xml.h"

#include "base/sql.h"
#include "base/varint.h"
#include "pipeline/packed.h"

#define SMALL_BUFFER_SIZE 32

struct SrUnpacker
{
	TupleDesc desc;
	SrPackedType *types;
	void **domain_caches;
	MemoryContext context;

	/* For the rows read last: their names, and where each goes, or -1 */
	ArrayType *column_names;
	int count;
	int *positions;
};

void
SrCheckPackedVersion(int version)
{
	if (version != SR_PACKED_VERSION)
		ereport(
			ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
			errmsg("a queued row or dead letter has unknown version %d",
				   version),
			errhint(
				"Install the release of the extension that stored it, or a later one."));
}

static SrPackedTag
TagOfType(Oid typid)
{
	switch (typid)
	{
		case INT2OID:
		case INT4OID:
		case INT8OID:
			return SR_PACKED_INTEGER;
		case TIMESTAMPOID:
			return SR_PACKED_TIMESTAMP;
		case TIMESTAMPTZOID:
			return SR_PACKED_TIMESTAMPTZ;
		case BYTEAOID:
			return SR_PACKED_BYTES;
		default:
			return SR_PACKED_TEXT;
	}
}

void
SrPackedTypeInit(SrPackedType *type, Oid typid)
{
	Oid function;
	bool is_varlena;

	type->typid = getBaseType(typid);
	type->typmod = -1;
	type->tag = TagOfType(type->typid);
	getTypeInputInfo(type->typid, &function, &type->input_param);
	fmgr_info(function, &type->input);
	getTypeOutputInfo(type->typid, &function, &is_varlena);
	fmgr_info(function, &type->output);
}

static void
PackHeader(StringInfo out, SrPackedTag tag, int64 number)
{
	uint8 *at;

	enlargeStringInfo(out, 1 + SR_MAX_VARINT_LENGTH);
	at = (uint8 *) out->data + out->len;
	*at = (uint8) tag;
	at = SrWriteVarint(at + 1, SrZigzagEncode(number));
	out->len = (int) ((char *) at - out->data);
}

void
SrPackBytes(StringInfo out, SrPackedTag tag, const char *data, int length)
{
	PackHeader(out, tag, length);
	appendBinaryStringInfoNT(out, data, length);
}

/* The type's output, in the styles that any session reads back exactly */
static char *
PortableOutput(SrPackedType *type, Datum value)
{
	int level;
	char *output;

	if (DateStyle == USE_ISO_DATES && IntervalStyle == INTSTYLE_POSTGRES &&
		extra_float_digits > 0)
		return OutputFunctionCall(&type->output, value);

	level = NewGUCNestLevel();
	SrUseExactOutput();
	output = OutputFunctionCall(&type->output, value);
	AtEOXact_GUC(true, level);
	return output;
}

void
SrPackValue(StringInfo out, SrPackedType *type, Datum value, bool isnull)
{
	if (isnull)
	{
		PackHeader(out, SR_PACKED_NULL, 0);
		return;
	}
	switch (type->typid)
	{
		case INT2OID:
			PackHeader(out, type->tag, DatumGetInt16(value));
			break;
		case INT4OID:
			PackHeader(out, type->tag, DatumGetInt32(value));
			break;
		case INT8OID:
		case TIMESTAMPOID:
		case TIMESTAMPTZOID:
			PackHeader(out, type->tag, DatumGetInt64(value));
			break;
		case BYTEAOID:
		case TEXTOID:
		case VARCHAROID:
		{
			struct varlena *bytes = PG_DETOAST_DATUM_PACKED(value);

			SrPackBytes(out, type->tag, VARDATA_ANY(bytes),
						VARSIZE_ANY_EXHDR(bytes));
			break;
		}
		default:
		{
			char *output = PortableOutput(type, value);

			SrPackBytes(out, type->tag, output, (int) strlen(output));
		}
	}
}

static void pg_attribute_cold
ReportCorrupt(void)
{
	ereport(ERROR, errcode(ERRCODE_DATA_CORRUPTED),
			errmsg("invalid packed row in pipeline state"));
}

const char *
SrReadPacked(const char *at, const char *end, SrPackedValue *value)
{
	uint64 number = 0;

	if (unlikely(at >= end || (uint8) *at > SR_PACKED_TEXT))
		ReportCorrupt();
	value->tag = (SrPackedTag) *at;
	value->data = (const char *) SrReadVarint((const uint8 *) at + 1,
											  (const uint8 *) end, &number);
	value->number = SrZigzagDecode(number);
	if (unlikely(value->data == NULL))
		ReportCorrupt();
	if (value->tag != SR_PACKED_BYTES && value->tag != SR_PACKED_TEXT)
		return value->data;
	if (unlikely(value->number < 0 || value->number > end - value->data))
		ReportCorrupt();
	return value->data + value->number;
}

static Datum
UnpackVarlena(const SrPackedValue *value)
{
	return PointerGetDatum(
		cstring_to_text_with_len(value->data, (int) value->number));
}

static Datum
UnpackTimestamp(int64 number)
{
	if (unlikely(!IS_VALID_TIMESTAMP(number) && !TIMESTAMP_NOT_FINITE(number)))
		ReportCorrupt();
	return Int64GetDatum(number);
}

static char *
TimestampText(PGFunction output, int64 number)
{
	return DatumGetCString(
		DirectFunctionCall1(output, UnpackTimestamp(number)));
}

char *
SrPackedText(const SrPackedValue *value)
{
	switch (value->tag)
	{
		case SR_PACKED_NULL:
			break;
		case SR_PACKED_INTEGER:
			return psprintf("%lld", (long long) value->number);
		case SR_PACKED_TIMESTAMP:
			return TimestampText(timestamp_out, value->number);
		case SR_PACKED_TIMESTAMPTZ:
			return TimestampText(timestamptz_out, value->number);
		case SR_PACKED_BYTES:
			return DatumGetCString(
				DirectFunctionCall1(byteaout, UnpackVarlena(value)));
		case SR_PACKED_TEXT:
			pg_verifymbstr(value->data, (int) value->number, false);
			return pnstrdup(value->data, value->number);
	}
	return NULL;
}

static Datum
PortableInput(SrPackedType *type, char *text)
{
	int level;
	Datum value;

	if (Array_nulls && xmloption == XMLOPTION_CONTENT)
		return InputFunctionCall(&type->input, text, type->input_param,
								 type->typmod);

	level = NewGUCNestLevel();
	SrUseExactInput();
	value =
		InputFunctionCall(&type->input, text, type->input_param, type->typmod);
	AtEOXact_GUC(true, level);
	return value;
}

Datum
SrUnpackValue(const SrPackedValue *value, SrPackedType *type)
{
	if (value->tag == type->tag)
	{
		switch (type->typid)
		{
			case INT2OID:
				if (value->number == (int16) value->number)
					return Int16GetDatum((int16) value->number);
				break;
			case INT4OID:
				if (value->number == (int32) value->number)
					return Int32GetDatum((int32) value->number);
				break;
			case INT8OID:
				return Int64GetDatum(value->number);
			case TIMESTAMPOID:
			case TIMESTAMPTZOID:
				return UnpackTimestamp(value->number);
			case TEXTOID:
			case VARCHAROID:
				if (type->typmod >= 0 &&
					value->number > type->typmod - VARHDRSZ)
					break;
				pg_verifymbstr(value->data, (int) value->number, false);
				return UnpackVarlena(value);
			case BYTEAOID:
				return UnpackVarlena(value);
			default:
				break;
		}
	}
	if (unlikely(value->tag == SR_PACKED_NULL))
		ReportCorrupt();
	return PortableInput(type, SrPackedText(value));
}

SrPackedType *
SrPackedTypes(TupleDesc desc)
{
	SrPackedType *types = palloc0(desc->natts * sizeof(SrPackedType));

	for (int i = 0; i < desc->natts; i++)
	{
		if (!TupleDescAttr(desc, i)->attisdropped)
			SrPackedTypeInit(&types[i], TupleDescAttr(desc, i)->atttypid);
	}
	return types;
}

SrPacker *
SrPackerCreate(TupleDesc desc)
{
	SrPacker *packer = palloc(sizeof(SrPacker));

	packer->count = desc->natts;
	packer->types = SrPackedTypes(desc);
	packer->column_names = SrNameArray(SrAttributeNames(desc));
	return packer;
}

void
SrPackRow(StringInfo out, SrPacker *packer, TupleTableSlot *slot)
{
	slot_getallattrs(slot);
	for (int i = 0; i < packer->count; i++)
	{
		if (OidIsValid(packer->types[i].typid))
			SrPackValue(out, &packer->types[i], slot->tts_values[i],
						slot->tts_isnull[i]);
	}
}

SrUnpacker *
SrUnpackerCreate(TupleDesc desc)
{
	SrUnpacker *unpacker = palloc0(sizeof(SrUnpacker));

	unpacker->desc = desc;
	unpacker->types = SrPackedTypes(desc);
	for (int i = 0; i < desc->natts; i++)
		unpacker->types[i].typmod = TupleDescAttr(desc, i)->atttypmod;
	unpacker->domain_caches = palloc0(desc->natts * sizeof(void *));
	unpacker->context = AllocSetContextCreate(
		CurrentMemoryContext, "packed columns", ALLOCSET_SMALL_SIZES);
	return unpacker;
}

static void
MatchColumns(SrUnpacker *unpacker, ArrayType *column_names)
{
	MemoryContext caller = MemoryContextSwitchTo(unpacker->context);
	List *names;

	unpacker->column_names = NULL;
	MemoryContextReset(unpacker->context);
	names = SrNameList(column_names);
	unpacker->count = list_length(names);
	unpacker->positions = palloc(unpacker->count * sizeof(int));
	for (int i = 0; i < unpacker->count; i++)
		unpacker->positions[i] = -1;
	for (int i = 0; i < unpacker->desc->natts; i++)
	{
		Form_pg_attribute column = TupleDescAttr(unpacker->desc, i);
		int found = SrFindName(names, NameStr(column->attname));

		if (found >= 0 && !column->attisdropped)
			unpacker->positions[found] = i;
	}
	unpacker->column_names =
		DatumGetArrayTypePCopy(PointerGetDatum(column_names));
	MemoryContextSwitchTo(caller);
}

void
SrUnpackRow(SrUnpacker *unpacker, const SrPackedRow *packed, SrRow *row)
{
	const char *at = packed->data;

	if (unpacker->column_names == NULL ||
		!SrSameNames(unpacker->column_names, packed->column_names))
		MatchColumns(unpacker, packed->column_names);

	for (int i = 0; i < unpacker->count; i++)
	{
		int position = unpacker->positions[i];
		SrPackedValue value;
		Oid declared;

		at = SrReadPacked(at, packed->end, &value);
		if (position < 0)
			continue;
		if (value.tag != SR_PACKED_NULL)
		{
			row->values[position] =
				SrUnpackValue(&value, &unpacker->types[position]);
			row->nulls[position] = false;
		}

		/* A domain may have gained a constraint since. */
		declared = TupleDescAttr(unpacker->desc, position)->atttypid;
		if (declared != unpacker->types[position].typid)
			domain_check(row->values[position], row->nulls[position], declared,
						 &unpacker->domain_caches[position],
						 GetMemoryChunkContext(unpacker));
	}
}

void
SrBeginBytes(StringInfo bytes)
{
	*bytes = (StringInfoData){.data = palloc(SMALL_BUFFER_SIZE),
							  .len = VARHDRSZ,
							  .maxlen = SMALL_BUFFER_SIZE};
}

bytea *
SrEndBytes(StringInfo bytes)
{
	SET_VARSIZE(bytes->data, bytes->len);
	return (bytea *) bytes->data;
}
