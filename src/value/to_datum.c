/*
 * to_datum.c
 *		Cells to Datums of a type that the caller chose.
 *
 * One rule covers every pair of cell and type: spell the value as jsonb does,
 * and give that to the type's input function.  The exceptions are bit strings,
 * geometry, times sent as records and JSON documents, which that would refuse
 * or change.  All else here is a shortcut to the same result.
 */
#include "postgres.h"

#include "mb/pg_wchar.h"
#include "utils/array.h"
#include "utils/builtins.h"
#include "utils/date.h"
#include "utils/lsyscache.h"
#include "utils/typcache.h"
#include "utils/uuid.h"

#include "base/quick.h"
#include "value/geometry.h"
#include "value/item.h"
#include "value/numeric.h"
#include "value/row.h"
#include "value/scalar.h"
#include "value/spell.h"
#include "value/structured_time.h"
#include "value/temporal.h"
#include "value/to_datum.h"
#include "value/to_jsonb.h"

void
SrDatumTypeInit(SrDatumType *target, Oid typid, int32 typmod)
{
	static const Oid direct_types[] = {
		[SR_DIRECT_BOOLEAN] = BOOLOID,
		[SR_DIRECT_INT4] = INT4OID,
		[SR_DIRECT_INT8] = INT8OID,
		[SR_DIRECT_FLOAT8] = FLOAT8OID,
		[SR_DIRECT_FLOAT4] = FLOAT4OID,
		[SR_DIRECT_TEXT] = TEXTOID,
		[SR_DIRECT_TIMESTAMPTZ] = TIMESTAMPTZOID,
	};
	Oid element;

	check_stack_depth();
	*target = (SrDatumType){.typid = typid, .context = CurrentMemoryContext};
	target->base_typid = getBaseTypeAndTypmod(typid, &typmod);
	target->typmod = typmod;
	get_typlenbyvalalign(typid, &target->typlen, &target->typbyval,
						 &target->typalign);

	for (Size i = 0; i < lengthof(direct_types); i++)
	{
		if (typid == direct_types[i] && typmod < 0)
		{
			target->direct = i;
			return;
		}
	}

	/* int2vector and oidvector pass for arrays, but have rules of their own. */
	element = get_element_type(target->base_typid);
	if (OidIsValid(element) && get_array_type(element) == target->base_typid)
	{
		target->element = palloc(sizeof(SrDatumType));
		SrDatumTypeInit(target->element, element, typmod);
	}
	else if (get_typtype(target->base_typid) == TYPTYPE_COMPOSITE)
		target->fields = SrCompositePlanCreate(
			lookup_rowtype_tupdesc_copy(target->base_typid, typmod));
	else
		target->is_geometric = SrIsGeometricType(target->base_typid);
}

static bool
DoesNotFit(SrDatumType *target, SrBuilder *builder, int sqlstate,
		   const char *what)
{
	return SrFail(builder->error, sqlstate, "%s does not fit type %s", what,
				  format_type_with_typemod(target->base_typid, target->typmod));
}

/*
 * Turn the error being handled into a value, so that it gets its field path.
 * No subtransaction was rolled back, so it still has to be raised.
 */
static void
CaptureError(SrError *error, MemoryContext context)
{
	int category = ERRCODE_TO_CATEGORY(geterrcode());
	ErrorData *caught;

	if (category != ERRCODE_DATA_EXCEPTION &&
		category != ERRCODE_INTEGRITY_CONSTRAINT_VIOLATION)
		PG_RE_THROW();
	MemoryContextSwitchTo(context);
	caught = CopyErrorData();
	FlushErrorState();

	SrFail(error, caught->sqlerrcode, "%s", caught->message);
	error->detail = caught->detail;
	error->hint = caught->hint;
	error->must_raise = true;
}

/* With text, run the input function; without, check the domain. */
static bool
CallType(SrDatumType *target, SrError *error, char *text, Datum *datum,
		 bool isnull)
{
	MemoryContext context = CurrentMemoryContext;
	volatile bool succeeded = true;

	if (text != NULL && target->input == NULL)
	{
		FmgrInfo *input = MemoryContextAlloc(target->context, sizeof(FmgrInfo));
		Oid function;

		getTypeInputInfo(target->base_typid, &function, &target->ioparam);
		fmgr_info_cxt(function, input, target->context);
		target->input = input;
	}

	PG_TRY();
	{
		if (text != NULL)
			*datum = InputFunctionCall(target->input, text, target->ioparam,
									   target->typmod);
		else
			domain_check(*datum, isnull, target->typid, &target->domain_state,
						 target->context);
	}
	PG_CATCH();
	{
		CaptureError(error, context);
		succeeded = false;
	}
	PG_END_TRY();
	return succeeded;
}

/* 1e131071 takes 12 bytes of jsonb, so the text has to be limited too. */
static char *
ValueToJsonText(SrBuilder *builder, const SrValue *value)
{
	Jsonb *jsonb = SrValueToJsonb(builder, value);
	SrItem root;
	char *text;

	if (jsonb == NULL)
		return NULL;
	root = SrRootItem(jsonb);
	text = SrItemToJsonWithin(&root,
							  (Size) builder->limits->max_decoded_size * 1024);
	if (text == NULL)
		SrBuilderTooLarge(builder);
	pfree(jsonb);
	return text;
}

/* The text that ->> gives for the value's jsonb, or NULL past a limit */
static char *
ValueToText(SrBuilder *builder, const SrValue *value)
{
	SrValue number;
	char *text;

	switch (value->kind)
	{
		case SR_VALUE_TEXT:
			return pnstrdup(value->string.data, value->string.length);
		case SR_VALUE_BOOLEAN:
			return pstrdup(value->boolean ? "true" : "false");
		case SR_VALUE_INTEGER:
			text = palloc(MAXINT8LEN + 1);
			pg_lltoa(value->integer, text);
			return text;
		case SR_VALUE_FLOAT:
		case SR_VALUE_DOUBLE:
			if (!isfinite(SrFloatOf(value)))
				break;
			SrFloatToNumber(builder, value, &number);
			return ValueToText(builder, &number);
		case SR_VALUE_DECIMAL:
		case SR_VALUE_NUMERIC:
			return DatumGetCString(DirectFunctionCall1(
				numeric_out, NumericGetDatum(SrValueToNumeric(value))));
		case SR_VALUE_ARRAY:
		case SR_VALUE_RECORD:
		case SR_VALUE_MAP:
			return ValueToJsonText(builder, value);
		default:
			break;
	}

	if (!SrBuilderCheckSize(builder, (int64) SrSpellingBound(value)))
		return NULL;
	text = palloc(SrSpellingBound(value) + 1);
	*SrSpell(value, text) = '\0';
	return text;
}

/*
 * Debezium leaves out leading zeros.  A column of type bit gets them back, as
 * its length says how many there were.
 */
static char *
BitsToText(const SrDatumType *target, SrBuilder *builder, const SrValue *value)
{
	const uint8 *bytes = (const uint8 *) value->string.data;
	int64 nbytes = value->string.length;
	int64 count = 0;
	int64 length;
	char *text;

	while (nbytes > 0 && bytes[nbytes - 1] == 0)
		nbytes--;
	if (nbytes > 0)
		count = (nbytes - 1) * 8 + pg_leftmost_one_pos32(bytes[nbytes - 1]) + 1;
	length = target->base_typid == BITOID ? Max(count, target->typmod) : count;
	if (!SrBuilderCheckSize(builder, length))
		return NULL;

	text = palloc(length + 1);
	text[length] = '\0';
	for (int64 i = 0; i < length; i++)
		text[length - 1 - i] =
			i < count && (bytes[i / 8] >> i % 8 & 1) ? '1' : '0';
	return text;
}

/* What the target's input function gets, or NULL with an error */
static char *
InputText(const SrDatumType *target, SrBuilder *builder, const SrValue *value)
{
	Oid typid = target->base_typid;
	bool is_bit_string = typid == BITOID || typid == VARBITOID;

	if (typid == JSONOID)
		return ValueToJsonText(builder, value);
	if (is_bit_string && value->kind == SR_VALUE_BITS)
		return BitsToText(target, builder, value);
	if (is_bit_string && value->kind == SR_VALUE_BOOLEAN)
		return pstrdup(value->boolean ? "1" : "0");
	if (target->is_geometric &&
		(value->kind == SR_VALUE_RECORD || value->kind == SR_VALUE_MAP))
		return SrGeometryToText(builder, value, typid);
	return ValueToText(builder, value);
}

bool
SrCheckKeyDigits(const SrDatumType *target, const char *text, SrError *error)
{
	const char *fraction;
	const char *finer;

	if (!SrDatumTypeIsTemporal(target) || target->base_typid == DATEOID ||
		target->typmod >= 0 || (fraction = strrchr(text, '.')) == NULL ||
		strspn(fraction + 1, "0123456789") <= MAX_TIMESTAMP_PRECISION)
		return true;
	finer = fraction + 1 + MAX_TIMESTAMP_PRECISION;
	if (!isdigit((unsigned char) finer[strspn(finer, "0")]))
		return true;
	SrFail(error, ERRCODE_DATETIME_VALUE_OUT_OF_RANGE,
		   "key %s has nanoseconds, which type %s would round",
		   pnstrdup(text, pg_mbcliplen(text, (int) strlen(text), 64)),
		   format_type_be(target->base_typid));
	return SrErrorHint(
		error,
		"Make a target in which the key is text. Or, if keys within one microsecond may share a row, give the column's type a precision, as in timestamptz(6), and call sr_retry.");
}

static bool
ConvertThroughText(SrDatumType *target, SrBuilder *builder,
				   const SrValue *value, Datum *datum)
{
	char *text = InputText(target, builder, value);

	if (text == NULL ||
		(target->is_key && !SrCheckKeyDigits(target, text, builder->error)))
		return false;
	if (target->base_typid == TEXTOID)
		*datum = CStringGetTextDatum(text);
	else if (!CallType(target, builder->error, text, datum, false))
		return false;

	if (target->keeps_scale &&
		(value->kind == SR_VALUE_DECIMAL || value->kind == SR_VALUE_NUMERIC) &&
		!DatumGetBool(DirectFunctionCall2(
			numeric_eq, *datum, NumericGetDatum(SrValueToNumeric(value)))))
		return DoesNotFit(
			target, builder, ERRCODE_NUMERIC_VALUE_OUT_OF_RANGE,
			psprintf(
				"decimal %.64s, with more decimals than its schema declares,",
				text));

	/* An array may have millions of these. */
	pfree(text);
	return true;
}

static inline Datum
CopyToDatum(SrBuilder *builder, const void *data, Size size)
{
	return PointerGetDatum(memcpy(SrDatumAlloc(builder, size), data, size));
}

static inline bool
MayRound(const SrDatumType *target, const SrValue *time)
{
	return !target->is_key || time->nanos == 0;
}

/* Returns false if there is no shortcut for this cell and type. */
static bool
ConvertScalar(const SrDatumType *target, SrBuilder *builder,
			  const SrValue *value, Datum *datum)
{
	Oid typid = target->base_typid;
	bool unlimited = target->typmod < 0;

	switch (value->kind)
	{
		case SR_VALUE_INTEGER:
		case SR_VALUE_DECIMAL:
		case SR_VALUE_NUMERIC:
			if (typid != NUMERICOID ||
				!(unlimited || SrNumberMeetsTypmod(value, target->typmod)))
				return false;
			*datum = NumericGetDatum(SrValueToNumeric(value));
			return true;
		case SR_VALUE_FLOAT:
			*datum = Float4GetDatum(value->real);
			return typid == FLOAT4OID;
		case SR_VALUE_TEXT:
			if (typid != VARCHAROID ||
				!(unlimited ||
				  value->string.length <= target->typmod - VARHDRSZ))
				return false;
			*datum = SrStringToDatum(builder, value);
			return true;
		case SR_VALUE_BYTES:
		case SR_VALUE_BITS:
			if (typid == BYTEAOID)
				*datum = SrStringToDatum(builder, value);
			return typid == BYTEAOID;
		case SR_VALUE_UUID:
			*datum = CopyToDatum(builder, value->uuid, UUID_LEN);
			return typid == UUIDOID;
		case SR_VALUE_DATE:
			*datum = DateADTGetDatum(value->date);
			return typid == DATEOID;
		case SR_VALUE_TIME:
			*datum = TimeADTGetDatum(SrRoundedMicros(value));
			return typid == TIMEOID && unlimited && MayRound(target, value);
		case SR_VALUE_TIMESTAMP:
		case SR_VALUE_TIMESTAMPTZ:
			*datum = Int64GetDatum(SrRoundedMicros(value));
			return typid == (value->kind == SR_VALUE_TIMESTAMP
								 ? TIMESTAMPOID
								 : TIMESTAMPTZOID) &&
				   unlimited && MayRound(target, value) &&
				   IS_VALID_TIMESTAMP(DatumGetInt64(*datum));
		case SR_VALUE_INTERVAL:
			*datum = CopyToDatum(builder, &value->interval, sizeof(Interval));
			return typid == INTERVALOID && unlimited && value->nanos == 0;
		default:
			return false;
	}
}

/*
 * Count a datum against max_decoded_size, in place of its parts.  Cells share
 * the text of a symbol or a default, but each datum has its own copy.
 */
static inline bool
CountDatum(const SrDatumType *target, SrBuilder *builder, int64 size_before,
		   Datum datum)
{
	if (target->typlen != -1 || DatumGetPointer(datum) == NULL)
		return true;
	builder->datums_size =
		size_before + (int64) VARSIZE_ANY(DatumGetPointer(datum));
	return SrBuilderCheckSize(builder, builder->datums_size);
}

static inline bool
ConvertItem(SrDatumType *element, SrBuilder *builder, const SrValue *item,
			SrRow *next)
{
	int64 size_before = builder->datums_size;
	Datum *datum = next->values++;
	bool *isnull = next->nulls++;

	return SrValueToDatum(element, builder, item, datum, isnull) &&
		   (*isnull || CountDatum(element, builder, size_before, *datum));
}

/* Convert the items at one level of an array, and append them to the row. */
static bool
CollectItems(SrDatumType *target, SrBuilder *builder, const SrValue *value,
			 const int *dims, int ndims, SrRow *next)
{
	if (value->kind != SR_VALUE_ARRAY || value->array.count != dims[0])
	{
		DoesNotFit(target, builder, ERRCODE_INVALID_TEXT_REPRESENTATION,
				   "an array of uneven arrays");
		return SrErrorAt(builder->error, value->offset);
	}

	for (int i = 0; i < dims[0]; i++)
	{
		const SrValue *item = &value->array.items[i];

		CHECK_FOR_INTERRUPTS();
		if (!(ndims > 1 ? CollectItems(target, builder, item, dims + 1,
									   ndims - 1, next)
						: ConvertItem(target->element, builder, item, next)))
			return SrErrorInItem(builder->error, i);
	}
	return true;
}

/* Nested arrays become dimensions; the first item at each level tells how. */
static bool
ConvertArray(SrDatumType *target, SrBuilder *builder, const SrValue *value,
			 Datum *datum)
{
	const SrDatumType *element = target->element;
	int dims[MAXDIM] = {0};
	int lower_bounds[MAXDIM];
	int ndims = 0;
	int64 count = 1;
	SrRow items;
	SrRow next;

	for (const SrValue *first = value;
		 count > 0 && first->kind == SR_VALUE_ARRAY; first = first->array.items)
	{
		count *= first->array.count;
		if (ndims == MAXDIM || count > builder->limits->max_items)
			return DoesNotFit(target, builder,
							  ERRCODE_INVALID_TEXT_REPRESENTATION,
							  "an array that is this deep or this uneven");
		lower_bounds[ndims] = 1;
		dims[ndims++] = first->array.count;
	}

	items.values = SrBuilderAlloc(builder, count * sizeof(Datum));
	items.nulls = SrBuilderAlloc(builder, count * sizeof(bool));
	next = items;
	if (!CollectItems(target, builder, value, dims, ndims, &next))
		return false;
	*datum = PointerGetDatum(construct_md_array(
		items.values, items.nulls, ndims, dims, lower_bounds, element->typid,
		element->typlen, element->typbyval, element->typalign));
	return true;
}

/* A json column keeps a document's spacing, order of keys and escapes. */
static bool
ConvertDocumentText(SrBuilder *builder, const SrDocument *document,
					Datum *datum)
{
	SrValue text;

	if (!SrMakeText(builder, &text, document->text, document->length))
		return false;
	*datum = SrStringToDatum(builder, &text);
	return true;
}

static bool
NotTimeOfDay(SrDatumType *target, SrBuilder *builder, const SrValue *value)
{
	DoesNotFit(target, builder, ERRCODE_DATETIME_VALUE_OUT_OF_RANGE,
			   psprintf("duration %s, which is not a time of day,",
						ValueToText(builder, value)));
	return SrErrorHint(builder->error, "Give the column the type interval.");
}

static pg_noinline bool
ConvertWithoutShortcut(SrDatumType *target, SrBuilder *builder,
					   const SrValue *value, Datum *datum)
{
	Oid typid = target->base_typid;
	SrValue whole;

	if (value->kind == SR_VALUE_DOCUMENT)
		return ConvertDocumentText(builder, value->document, datum);
	if (value->kind >= SR_VALUE_RECORD && SrDatumTypeIsTemporal(target))
	{
		if (!SrFromStructuredTime(builder, value, &whole))
			return false;
		value = &whole;
	}
	if (value->kind == SR_VALUE_INTERVAL &&
		(typid == TIMEOID || typid == TIMETZOID))
		return NotTimeOfDay(target, builder, value);
	return ConvertThroughText(target, builder, value, datum);
}

static bool
Convert(SrDatumType *target, SrBuilder *builder, const SrValue *value,
		Datum *datum)
{
	Oid typid = target->base_typid;

	if (typid == JSONBOID)
	{
		*datum = PointerGetDatum(SrValueToJsonb(builder, value));
		return DatumGetPointer(*datum) != NULL;
	}
	if (value->kind == SR_VALUE_INTEGER &&
		(typid == INT2OID || typid == INT4OID))
	{
		*datum = Int32GetDatum((int32) value->integer);
		return value->integer == (typid == INT2OID ? (int16) value->integer
												   : (int32) value->integer) ||
			   DoesNotFit(target, builder, ERRCODE_NUMERIC_VALUE_OUT_OF_RANGE,
						  psprintf("value %lld", (long long) value->integer));
	}
	if (target->element != NULL && value->kind == SR_VALUE_ARRAY)
		return (SR_QUICK_PATHS &&
				SrUsualArrayToDatum(target->element, builder, value, datum)) ||
			   ConvertArray(target, builder, value, datum);
	if (target->fields != NULL &&
		(value->kind == SR_VALUE_RECORD || value->kind == SR_VALUE_MAP))
		return SrCompositePlanForm(target->fields, builder, value, datum);
	if ((target->element != NULL || target->fields != NULL) &&
		value->kind != SR_VALUE_TEXT)
		return DoesNotFit(target, builder, ERRCODE_INVALID_TEXT_REPRESENTATION,
						  target->element ? "a value that is not an array"
										  : "a value that is not a record");

	return (SR_QUICK_PATHS && ConvertScalar(target, builder, value, datum)) ||
		   ConvertWithoutShortcut(target, builder, value, datum);
}

bool
SrValueToDatumSlow(SrDatumType *target, SrBuilder *builder,
				   const SrValue *value, Datum *datum, bool *isnull)
{
	int64 size_before = builder->datums_size;
	const SrValue *content = value;

	/* Only json and jsonb can tell the document null from SQL's NULL. */
	if (unlikely(value->kind == SR_VALUE_DOCUMENT) &&
		!SrDatumTypeIsJson(target))
		content = SrValueContent(value);
	*isnull = SrValueIsNull(content);
	if (*isnull)
		*datum = (Datum) 0;
	if ((*isnull || Convert(target, builder, content, datum)) &&
		CountDatum(target, builder, size_before, *datum) &&
		(target->typid == target->base_typid ||
		 CallType(target, builder->error, NULL, datum, *isnull)))
		return true;
	return value->kind != SR_VALUE_ABSENT &&
		   SrErrorAt(builder->error, value->offset);
}
