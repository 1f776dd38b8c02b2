/*
 * numeric.c
 *		Making the cells of exact numbers.
 */
#include "postgres.h"

#include <math.h>

#include "common/shortest_dec.h"

#include "value/numeric.h"
#include "value/scalar.h"

/* What a numeric can hold before and after the point */
#define MAX_WHOLE_DIGITS 131072
#define MAX_SCALE 16383
/* More bytes than that many digits can take: log2(10) / 8 is below 5 / 12 */
#define MAX_DECIMAL_BYTES ((MAX_WHOLE_DIGITS + MAX_SCALE) * 5 / 12)

#define BILLION 1000000000

const int64 sr_powers_of_ten[SR_MAX_SMALL_SCALE + 1] = {1,
														10,
														100,
														1000,
														10000,
														100000,
														1000000,
														10000000,
														100000000,
														1000000000,
														10000000000,
														100000000000,
														1000000000000,
														10000000000000,
														100000000000000,
														1000000000000000,
														10000000000000000,
														100000000000000000,
														1000000000000000000};

static inline void
MakeSmall(SrValue *value, int64 unscaled, int scale)
{
	if (scale == 0)
		SrMakeInteger(value, unscaled);
	else
	{
		value->kind = SR_VALUE_DECIMAL;
		value->decimal.unscaled = unscaled;
		value->decimal.scale = scale;
	}
}

static bool
Overflow(SrBuilder *builder)
{
	return SrFail(builder->error, ERRCODE_NUMERIC_VALUE_OUT_OF_RANGE,
				  "number has more digits than numeric can hold");
}

/* Division by four that rounds down */
static inline int
WeightOf(int64 power_of_ten)
{
	return (int) ((power_of_ten - (power_of_ten & 3)) / 4);
}

/* Make the number text / 10^scale, where the text is decimal digits only. */
static bool
MakeLarge(SrBuilder *builder, SrValue *value, bool negative, const char *text,
		  int length, int64 scale)
{
	int shown_scale = (int) Max(Min(scale, PG_INT32_MAX), 0);
	int weight = 0;
	int count = 0;
	int header_words;
	Size size;
	uint16 *words;

	for (; length > 0 && text[length - 1] == '0'; length--)
		scale--;
	for (; length > 0 && *text == '0'; length--)
		text++;
	if (shown_scale > MAX_SCALE ||
		(length > 0 && length - scale > MAX_WHOLE_DIGITS))
		return Overflow(builder);

	if (length == 0)
		negative = false;
	else
	{
		weight = WeightOf(length - scale - 1);
		count = weight - WeightOf(-scale) + 1;
	}
	header_words = shown_scale < 64 && weight >= -64 && weight < 64 ? 1 : 2;
	size = VARHDRSZ + (header_words + count) * sizeof(uint16);

	value->kind = SR_VALUE_NUMERIC;
	value->numeric = memset(SrBuilderAlloc(builder, size), 0, size);
	SET_VARSIZE(value->numeric, size);
	words = (uint16 *) VARDATA(value->numeric);
	if (header_words == 1)
		words[0] = SrShortNumericHeader(negative, shown_scale, weight);
	else
	{
		words[0] = (negative ? 0x4000 : 0) | shown_scale;
		words[1] = (uint16) weight;
	}
	for (int i = 0; i < length; i++)
	{
		int64 power = length - scale - 1 - i;

		words[header_words + weight - WeightOf(power)] +=
			(text[i] - '0') * sr_powers_of_ten[power & 3];
	}
	return true;
}

/* Long division by a billion, on 32-bit limbs, gives nine digits a round. */
static bool
MakeLargeDecimal(SrBuilder *builder, SrValue *value, const uint8 *data,
				 int length, int32 scale)
{
	bool negative = data[0] >= 0x80;
	int nlimbs = (length + 3) / 4;
	int capacity = nlimbs * 10 + 9;
	uint32 *limbs = SrBuilderAlloc(builder, nlimbs * sizeof(uint32));
	char *end = (char *) SrBuilderAlloc(builder, capacity) + capacity;
	char *text = end;
	uint32 carry = negative;

	memset(limbs, 0, nlimbs * sizeof(uint32));
	for (int i = 0; i < length; i++)
	{
		uint32 byte = (data[length - 1 - i] ^ (negative ? 0xFF : 0)) + carry;

		limbs[i / 4] |= (byte & 0xFF) << (i % 4 * 8);
		carry = byte >> 8;
	}

	while (nlimbs > 0)
	{
		uint64 rest = 0;

		CHECK_FOR_INTERRUPTS();
		for (int i = nlimbs - 1; i >= 0; i--)
		{
			rest = rest << 32 | limbs[i];
			limbs[i] = (uint32) (rest / BILLION);
			rest %= BILLION;
		}
		for (int i = 0; i < 9; i++, rest /= 10)
			*--text = (char) ('0' + rest % 10);
		while (nlimbs > 0 && limbs[nlimbs - 1] == 0)
			nlimbs--;
	}
	return MakeLarge(builder, value, negative, text, (int) (end - text), scale);
}

bool
SrMakeDecimal(SrBuilder *builder, SrValue *value, const uint8 *data, int length,
			  int32 scale)
{
	static const uint8 zero = 0;
	uint8 sign;
	uint64 bits;

	if (length == 0)
		return SrMakeDecimal(builder, value, &zero, 1, scale);

	/* Drop the bytes that only repeat the sign. */
	sign = data[0] >= 0x80 ? 0xFF : 0;
	for (; length > 8 && data[0] == sign && (data[1] ^ sign) < 0x80; length--)
		data++;
	if (length > MAX_DECIMAL_BYTES)
		return Overflow(builder);
	if (length > 8 || scale < 0 || scale > SR_MAX_SMALL_SCALE)
		return MakeLargeDecimal(builder, value, data, length, scale);

	bits = sign ? PG_UINT64_MAX : 0;
	for (int i = 0; i < length; i++)
		bits = bits << 8 | data[i];
	MakeSmall(value, (int64) bits, scale);
	return true;
}

static inline bool
IsDigit(const char *at, const char *end)
{
	return at < end && *at >= '0' && *at <= '9';
}

/* Pass over digits.  Their value is right only while there are few. */
static inline const char *
ScanDigits(const char *at, const char *end, uint64 *digits)
{
	uint64 total = *digits;

	for (; IsDigit(at, end); at++)
		total = total * 10 + (*at - '0');
	*digits = total;
	return at;
}

static inline bool
ScanSign(const char **at, const char *end)
{
	return *at < end && (**at == '-' || **at == '+') && *(*at)++ == '-';
}

bool
SrMakeNumber(SrBuilder *builder, SrValue *value, const char *text, int length)
{
	const char *end = text + length;
	const char *whole = text;
	bool negative = ScanSign(&whole, end);
	uint64 digits = 0;
	const char *point = ScanDigits(whole, end, &digits);
	const char *fraction = point < end && *point == '.' ? point + 1 : point;
	const char *at = ScanDigits(fraction, end, &digits);
	int whole_length = (int) (point - whole);
	int count = whole_length + (int) (at - fraction);
	int64 scale = at - fraction;
	bool valid = count > 0;
	char *joined;

	if (at < end && (*at == 'e' || *at == 'E'))
	{
		int64 exponent = 0;
		bool divides;

		at++;
		divides = ScanSign(&at, end);
		valid &= IsDigit(at, end);
		for (; IsDigit(at, end); at++)
			exponent = Min(exponent * 10 + (*at - '0'), PG_INT32_MAX);
		scale += divides ? exponent : -exponent;
	}
	if (!valid || at != end)
		return SrFail(builder->error, ERRCODE_INVALID_TEXT_REPRESENTATION,
					  "invalid number: \"%.*s\"", Min(length, 64), text);

	/* Nineteen digits cannot have wrapped around. */
	if (count <= 19 && digits <= (uint64) PG_INT64_MAX + negative &&
		scale >= 0 && scale <= SR_MAX_SMALL_SCALE)
	{
		MakeSmall(value, (int64) (negative ? 0 - digits : digits), (int) scale);
		return true;
	}

	joined = SrBuilderAlloc(builder, count);
	memcpy(joined, whole, whole_length);
	memcpy(joined + whole_length, fraction, count - whole_length);
	return MakeLarge(builder, value, negative, joined, count, scale);
}

void
SrMakeUnsigned(SrValue *value, uint64 number)
{
	uint16 *words;
	int count = 5;

	if (number <= PG_INT64_MAX)
	{
		SrMakeInteger(value, (int64) number);
		return;
	}

	/* The rest have 19 or 20 decimal digits, so five of base 10,000. */
	value->kind = SR_VALUE_NUMERIC;
	value->numeric = palloc(SR_SMALL_NUMERIC_SIZE);
	words = (uint16 *) VARDATA(value->numeric);
	words[0] = SrShortNumericHeader(false, 0, count - 1);
	for (int i = count; i > 0; i--, number /= SR_NUMERIC_BASE)
		words[i] = number % SR_NUMERIC_BASE;
	while (words[count] == 0)
		count--;
	SET_VARSIZE(value->numeric, VARHDRSZ + (count + 1) * sizeof(uint16));
}

/*
 * Most floats in messages were typed with few decimals.  No two decimals of
 * 15 digits are the same double, and no two of 6 the same float, so one that
 * converts back is the shortest form once its trailing zeros are gone.
 */
static inline bool
FindFewDecimals(const SrValue *value, SrValue *number)
{
	bool single = value->kind == SR_VALUE_FLOAT;
	double exact = single ? value->real : value->double_precision;
	double factor = single ? 1e2 : 1e4;
	int scale = single ? 2 : 4;
	int64 unscaled;
	double back;
	int zeros;

	if (fabs(exact) >= (single ? 1e4 : 1e11))
		return false;
	unscaled = (int64) (exact * factor + copysign(0.5, exact));
	back = (double) unscaled / factor;
	if ((single ? (float) back : back) != exact)
		return false;

	zeros = (unscaled % 10 == 0) + (unscaled % 100 == 0);
	if (!single)
		zeros += (unscaled % 1000 == 0) + (unscaled % 10000 == 0);
	number->kind = SR_VALUE_DECIMAL;
	number->decimal.unscaled = unscaled / sr_powers_of_ten[zeros];
	number->decimal.scale = scale - zeros;
	return true;
}

void
SrFloatToNumber(SrBuilder *builder, const SrValue *value, SrValue *number)
{
	char text[DOUBLE_SHORTEST_DECIMAL_LEN];
	int length;

	if (FindFewDecimals(value, number))
		return;
	if (value->kind == SR_VALUE_FLOAT)
		length = float_to_shortest_decimal_bufn(value->real, text);
	else
		length = double_to_shortest_decimal_bufn(value->double_precision, text);

	/* Every finite double is within numeric's range. */
	if (!SrMakeNumber(builder, number, text, length))
		SrRaise(builder->error);
}

/* For a number of more than four digits, and so of at least four whole ones */
int
SrWriteLongNumeric(char *out, int64 unscaled, int scale)
{
	uint16 *digits = (uint16 *) (out + VARHDRSZ) + 1;
	uint64 all = unscaled < 0 ? 0 - (uint64) unscaled : (uint64) unscaled;
	uint64 rest = all / sr_powers_of_ten[scale % 4];
	int count = 4 + (rest >= (uint64) sr_powers_of_ten[16]);
	int weight = count - 1 - scale / 4;

	Assert(rest >= (uint64) sr_powers_of_ten[12]);
	digits[count] = (all - rest * sr_powers_of_ten[scale % 4]) *
					sr_powers_of_ten[4 - scale % 4];
	for (int i = count - 1; i >= 0; i--, rest /= SR_NUMERIC_BASE)
		digits[i] = rest % SR_NUMERIC_BASE;
	while (digits[count] == 0)
		count--;
	return SrFinishNumeric(out, unscaled, scale, weight, count + 1);
}

Numeric
SrValueToNumeric(const SrValue *value)
{
	char *result;

	if (value->kind == SR_VALUE_NUMERIC)
		return memcpy(palloc(VARSIZE(value->numeric)), value->numeric,
					  VARSIZE(value->numeric));

	result = palloc(SR_SMALL_NUMERIC_SIZE);
	if (value->kind == SR_VALUE_INTEGER)
		SrWriteNumeric(result, value->integer, 0);
	else
		SrWriteNumeric(result, value->decimal.unscaled, value->decimal.scale);
	return (Numeric) result;
}
