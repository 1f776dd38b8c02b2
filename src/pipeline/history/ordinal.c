/*
 * ordinal.c
 *		A value that orders events, in a form that outlasts a change of type.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "common/int.h"
#include "utils/builtins.h"
#include "utils/pg_lsn.h"
#include "utils/uuid.h"

#include "base/varint.h"
#include "pipeline/history/ordinal.h"
#include "value/iso8601.h"
#include "value/numeric.h"
#include "value/spell.h"

#define EPOCH_DAYS (POSTGRES_EPOCH_JDATE - UNIX_EPOCH_JDATE)

/* No position has more digits, and numeric_in takes so many. */
#define MAX_DIGITS 1000
#define MAX_EXPONENT_DIGITS 3

/* These numbers are stored, and must never change. */
enum
{
	UNIT_UNKNOWN = 0,
	UNIT_DAYS = 1,
	UNIT_MILLISECONDS = 2,
	UNIT_MICROSECONDS = 3,
	UNIT_NANOSECONDS = 4
};

#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

static const SrOrdinal none = {SR_ORDINAL_NONE};

static SrOrdinal
CopyText(SrOrdinalKind kind, const char *data, int length)
{
	return (SrOrdinal){kind, .length = length, .data = pnstrdup(data, length)};
}

static SrOrdinal
NumericOrdinal(Numeric number)
{
	char *digits = numeric_normalize(number);

	return CopyText(SR_ORDINAL_NUMERIC, digits, (int) strlen(digits));
}

bool
SrIsOrdinalType(Oid typid)
{
	static const Oid types[] = {
		INT2OID,		INT4OID,   INT8OID, NUMERICOID, DATEOID,   TIMESTAMPOID,
		TIMESTAMPTZOID, PG_LSNOID, UUIDOID, TEXTOID,	VARCHAROID};

	for (int i = 0; i < lengthof(types); i++)
	{
		if (types[i] == typid)
			return true;
	}
	return false;
}

SrOrdinal
SrColumnOrdinal(Datum value, Oid typid)
{
	switch (typid)
	{
		case INT2OID:
			return SrIntegerOrdinal(DatumGetInt16(value));
		case INT4OID:
		case DATEOID:
			return SrIntegerOrdinal(DatumGetInt32(value));
		case INT8OID:
		case TIMESTAMPOID:
		case TIMESTAMPTZOID:
			return SrIntegerOrdinal(DatumGetInt64(value));
		case NUMERICOID:
			return NumericOrdinal(DatumGetNumeric(value));
		case PG_LSNOID:
			return SrIntegerOrdinal((int64) DatumGetLSN(value) ^ PG_INT64_MIN);
		case UUIDOID:
			return SrBytesOrdinal(DatumGetPointer(value), UUID_LEN);
		default:
		{
			text *string = DatumGetTextPP(value);

			Assert(typid == TEXTOID || typid == VARCHAROID);
			return SrBytesOrdinal(VARDATA_ANY(string),
								  VARSIZE_ANY_EXHDR(string));
		}
	}
}

/* So many units after 1970.  What is too far off counts as infinite. */
static SrOrdinal
CountToInstant(int64 count, int unit)
{
	SrOrdinal instant = {SR_ORDINAL_INSTANT, unit, .number = count};

	if (unit == UNIT_NANOSECONDS)
	{
		instant.nanos = (int16) ((count % 1000 + 1000) % 1000);
		instant.number = count / 1000 - (count % 1000 < 0);
	}
	else if (unit != UNIT_MICROSECONDS &&
			 pg_mul_s64_overflow(count,
								 unit == UNIT_DAYS ? USECS_PER_DAY : 1000,
								 &instant.number))
		instant.number = count < 0 ? PG_INT64_MIN : PG_INT64_MAX;
	return instant;
}

static int
UnitOf(const SrType *type)
{
	static const int units[] = {[SR_MILLISECONDS] = UNIT_MILLISECONDS,
								[SR_MICROSECONDS] = UNIT_MICROSECONDS,
								[SR_NANOSECONDS] = UNIT_NANOSECONDS};

	if (type == NULL ||
		(type->kind != SR_KIND_INT32 && type->kind != SR_KIND_INT64))
		return UNIT_UNKNOWN;
	if (type->logical == SR_LOGICAL_TIMESTAMP ||
		type->logical == SR_LOGICAL_LOCAL_TIMESTAMP)
		return units[type->unit];
	return type->logical == SR_LOGICAL_DATE ? UNIT_DAYS : UNIT_UNKNOWN;
}

static SrOrdinal
InstantOrdinal(const SrValue *value, int unit)
{
	SrOrdinal instant = {SR_ORDINAL_INSTANT};

	if (value->kind == SR_VALUE_DATE)
		instant = CountToInstant((int64) value->date + EPOCH_DAYS, UNIT_DAYS);
	else
	{
		instant.nanos = value->nanos;
		if (pg_add_s64_overflow(value->time.micros, EPOCH_DAYS * USECS_PER_DAY,
								&instant.number))
			instant.number = PG_INT64_MAX;
	}
	instant.unit = unit;
	return instant;
}

/* How many digits the text ends with */
static int
TrailingDigits(const char *data, int length)
{
	int count = 0;

	while (count < length && isdigit((unsigned char) data[length - 1 - count]))
		count++;
	return count;
}

static bool
IsDigits(const char *data, int length)
{
	return length > 0 && length <= MAX_DIGITS &&
		   TrailingDigits(data, length) == length;
}

/* A date or a timestamp in a string may have any offset from UTC. */
static bool
ParseInstant(const char *data, int length, SrValue *instant)
{
	static const SrLogical forms[] = {
		SR_LOGICAL_TIMESTAMP, SR_LOGICAL_LOCAL_TIMESTAMP, SR_LOGICAL_DATE};
	SrBuilder builder;
	SrError ignored;

	if (memchr(data, '-', length) == NULL)
		return false;
	SrBuilderInit(&builder, &sr_limits, (const uint8 *) data, &ignored);
	for (int i = 0; i < lengthof(forms); i++)
	{
		if (SrParseIso8601(&builder, instant, forms[i], data, length))
			return true;
	}
	return false;
}

static SrOrdinal
StringOrdinal(const char *data, int length, bool in_source)
{
	int digits = in_source ? TrailingDigits(data, length) : 0;
	SrValue instant = {0};

	if (in_source && IsDigits(data, length))
		return CopyText(SR_ORDINAL_NUMERIC, data, length);
	if (ParseInstant(data, length, &instant))
		return InstantOrdinal(&instant, UNIT_UNKNOWN);
	if (digits > 0 && digits < length && data[length - digits - 1] == '.')
		return CopyText(SR_ORDINAL_LOG_FILE, data, length);
	return CopyText(SR_ORDINAL_TEXT, data, length);
}

SrOrdinal
SrFieldOrdinal(const SrValue *value, const SrType *type, bool in_source)
{
	int unit = UnitOf(type);
	char *spelled;

	switch (value->kind)
	{
		case SR_VALUE_INTEGER:
			/* A JSON message's timestamp is read as it was written. */
			return unit == UNIT_UNKNOWN ? SrIntegerOrdinal(value->integer)
										: CountToInstant(value->integer, unit);
		case SR_VALUE_DECIMAL:
		case SR_VALUE_NUMERIC:
			return NumericOrdinal(SrValueToNumeric(value));
		case SR_VALUE_FLOAT:
		case SR_VALUE_DOUBLE:
			spelled = DatumGetCString(DirectFunctionCall1(
				float8out, Float8GetDatum(SrFloatOf(value))));
			return CopyText(SR_ORDINAL_NUMERIC, spelled, (int) strlen(spelled));
		case SR_VALUE_DATE:
		case SR_VALUE_TIMESTAMP:
		case SR_VALUE_TIMESTAMPTZ:
			return InstantOrdinal(value, unit);
		case SR_VALUE_TEXT:
			return StringOrdinal(value->string.data, value->string.length,
								 in_source);
		case SR_VALUE_BYTES:
		case SR_VALUE_UUID:
		case SR_VALUE_TIME:
		case SR_VALUE_TIMETZ:
		case SR_VALUE_INTERVAL:
			spelled = palloc(SrSpellingBound(value));
			return SrBytesOrdinal(spelled,
								  (int) (SrSpell(value, spelled) - spelled));
		default:
			return none;
	}
}

static int
CompareBytes(const SrOrdinal *a, const SrOrdinal *b)
{
	int order = memcmp(a->data, b->data, Min(a->length, b->length));

	return order != 0 ? COMPARE(order, 0) : COMPARE(a->length, b->length);
}

/* Files of another name are another server's log. */
static int
CompareLogFiles(const SrOrdinal *a, const SrOrdinal *b)
{
	int stem = a->length - TrailingDigits(a->data, a->length);

	if (stem != b->length - TrailingDigits(b->data, b->length) ||
		memcmp(a->data, b->data, stem) != 0)
		return SR_UNORDERED;
	return a->length != b->length ? COMPARE(a->length, b->length)
								  : CompareBytes(a, b);
}

/* NULL unless the ordinal is a number, or the text of one */
static Numeric
AsNumeric(const SrOrdinal *ordinal)
{
	if (ordinal->kind == SR_ORDINAL_INTEGER)
		return int64_to_numeric(ordinal->number);
	if (ordinal->kind != SR_ORDINAL_NUMERIC &&
		(ordinal->kind != SR_ORDINAL_TEXT ||
		 !IsDigits(ordinal->data, ordinal->length)))
		return NULL;
	return DatumGetNumeric(DirectFunctionCall3(
		numeric_in, CStringGetDatum(pnstrdup(ordinal->data, ordinal->length)),
		ObjectIdGetDatum(InvalidOid), Int32GetDatum(-1)));
}

static int
CompareAsNumbers(const SrOrdinal *a, const SrOrdinal *b)
{
	Numeric left = AsNumeric(a);
	Numeric right = AsNumeric(b);
	int order;

	if (left == NULL || right == NULL)
		return SR_UNORDERED;
	order = DatumGetInt32(DirectFunctionCall2(
		numeric_cmp, NumericGetDatum(left), NumericGetDatum(right)));
	return COMPARE(order, 0);
}

/* An integer field that has gained a logical type counted the same units. */
static SrOrdinal
InUnitOf(const SrOrdinal *ordinal, const SrOrdinal *other)
{
	if (ordinal->kind == SR_ORDINAL_INTEGER && other->unit != UNIT_UNKNOWN)
		return CountToInstant(ordinal->number, other->unit);
	return *ordinal;
}

int
SrCompareOrdinals(const SrOrdinal *a, const SrOrdinal *b)
{
	SrOrdinal left = InUnitOf(a, b);
	SrOrdinal right = InUnitOf(b, a);

	if (left.kind != right.kind)
		return CompareAsNumbers(a, b);
	switch ((SrOrdinalKind) left.kind)
	{
		case SR_ORDINAL_NONE:
			return 0;
		case SR_ORDINAL_INTEGER:
		case SR_ORDINAL_INSTANT:
			return left.number != right.number
					   ? COMPARE(left.number, right.number)
					   : COMPARE(left.nanos, right.nanos);
		case SR_ORDINAL_NUMERIC:
			return CompareAsNumbers(a, b);
		case SR_ORDINAL_TEXT:
			return CompareBytes(a, b);
		case SR_ORDINAL_LOG_FILE:
			return CompareLogFiles(a, b);
	}
	pg_unreachable();
}

void
SrPackOrdinal(StringInfo out, const SrOrdinal *ordinal)
{
	appendStringInfoCharMacro(out, (char) ordinal->kind);
	if (ordinal->kind >= SR_ORDINAL_NUMERIC)
	{
		SrAppendVarint(out, ordinal->length);
		appendBinaryStringInfoNT(out, ordinal->data, ordinal->length);
	}
	else if (ordinal->kind != SR_ORDINAL_NONE)
		SrAppendVarint(out, SrZigzagEncode(ordinal->number));
	if (ordinal->kind == SR_ORDINAL_INSTANT)
	{
		SrAppendVarint(out, ordinal->nanos);
		SrAppendVarint(out, ordinal->unit);
	}
}

void
SrReportCorruptHistory(void)
{
	ereport(ERROR, errcode(ERRCODE_DATA_CORRUPTED),
			errmsg("a key's history is corrupt"));
}

uint64
SrUnpackUnsigned(StringInfo in)
{
	const uint8 *start = (const uint8 *) in->data;
	uint64 number = 0;
	const uint8 *end =
		SrReadVarint(start + in->cursor, start + in->len, &number);

	if (end == NULL)
		SrReportCorruptHistory();
	in->cursor = (int) (end - start);
	return number;
}

const char *
SrUnpackBytes(StringInfo in, int length)
{
	if (length < 0 || length > in->len - in->cursor)
		SrReportCorruptHistory();
	in->cursor += length;
	return in->data + in->cursor - length;
}

/* Whether numeric_normalize or float8out could have written the text */
static bool
IsNumber(const char *data, int length)
{
	int digits = TrailingDigits(data, length);
	float8 ignored;

	if (digits == 0)
		return SrParseNonFinite(data, length, &ignored);
	length -= digits;
	if (digits <= MAX_EXPONENT_DIGITS && length > 2 &&
		data[length - 2] == 'e' &&
		(data[length - 1] == '+' || data[length - 1] == '-'))
	{
		digits = TrailingDigits(data, length - 2);
		length -= 2 + digits;
	}
	if (length > 0 && data[length - 1] == '.')
		length -= 1 + TrailingDigits(data, length - 1);
	return digits > 0 && (length == 0 || (length == 1 && data[0] == '-'));
}

SrOrdinal
SrUnpackOrdinal(StringInfo in)
{
	SrOrdinal ordinal = {(uint8) SrUnpackUnsigned(in)};

	if (ordinal.kind > SR_ORDINAL_LOG_FILE)
		SrReportCorruptHistory();
	if (ordinal.kind >= SR_ORDINAL_NUMERIC)
	{
		ordinal.length = (int32) SrUnpackUnsigned(in);
		ordinal.data = SrUnpackBytes(in, ordinal.length);

		/* numeric_in's own error would blame the event being compared. */
		if (ordinal.kind == SR_ORDINAL_NUMERIC &&
			!IsNumber(ordinal.data, ordinal.length))
			SrReportCorruptHistory();
	}
	else if (ordinal.kind != SR_ORDINAL_NONE)
		ordinal.number = SrZigzagDecode(SrUnpackUnsigned(in));
	if (ordinal.kind == SR_ORDINAL_INSTANT)
	{
		ordinal.nanos = (int16) SrUnpackUnsigned(in);
		ordinal.unit = (uint8) SrUnpackUnsigned(in);
	}
	return ordinal;
}
