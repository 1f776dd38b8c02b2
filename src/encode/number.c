/*
 * number.c
 *		jsonb's numbers as the integers, floats and decimals of a body.
 *
 * This reads the layout that value/numeric.h describes.  jsonb holds neither
 * NaN nor an infinity as a number.
 */
#include "postgres.h"

#include <math.h>

#include "common/int.h"
#include "port/pg_bitutils.h"

#include "encode/number.h"
#include "value/numeric.h"

#define DECIMALS_PER_DIGIT 4

/* No numeric has more, so more can come only from a schema's absurd scale. */
#define MAX_PRECISION (131072 + 16383)

typedef struct Number
{
	const int16 *digits;
	int ndigits;
	int weight;
	int scale;
	bool negative;
} Number;

/* The number as mantissa * 10^exponent, where the mantissa ends in no zero */
typedef struct Mantissa
{
	int last;	   /* the last digit without its zeros */
	int last_base; /* what it shifts the digits before it by */
	int precision; /* decimal digits in all */
	int exponent;
} Mantissa;

static pg_attribute_always_inline Number
ReadNumber(const SrItem *item)
{
	Numeric numeric = SrItemNumeric(item);
	const uint16 *words = (const uint16 *) VARDATA(numeric);
	int nwords = (int) ((VARSIZE(numeric) - VARHDRSZ) / sizeof(uint16));

	if (likely(words[0] & 0x8000))
		return (Number){(const int16 *) words + 1, nwords - 1,
						(words[0] & 0x3F) - (words[0] & 0x40),
						(words[0] >> 7) & 0x3F, (words[0] & 0x2000) != 0};
	return (Number){(const int16 *) words + 2, nwords - 2, (int16) words[1],
					words[0] & 0x3FFF, (words[0] & 0x4000) != 0};
}

static inline Mantissa
ReadMantissa(const Number *number)
{
	int first;
	int zeros;
	int last;

	if (number->ndigits == 0)
		return (Mantissa){0, 1, 1, 0};

	first = number->digits[0];
	last = number->digits[number->ndigits - 1];
	for (zeros = 0; zeros < DECIMALS_PER_DIGIT && last % 10 == 0; zeros++)
		last /= 10;
	return (Mantissa){
		last, (int) sr_powers_of_ten[DECIMALS_PER_DIGIT - zeros],
		1 + (first >= 10) + (first >= 100) + (first >= 1000) +
			(number->ndigits - 1) * DECIMALS_PER_DIGIT - zeros,
		(number->weight - number->ndigits + 1) * DECIMALS_PER_DIGIT + zeros};
}

bool
SrItemToInteger(SrBuilder *builder, const SrItem *item, SrKind kind,
				int64 *result)
{
	/* The largest magnitudes, above zero and below */
	static const uint64 limits[][2] = {
		[SR_KIND_INT32] = {PG_INT32_MAX, (uint64) PG_INT32_MAX + 1},
		[SR_KIND_INT64] = {PG_INT64_MAX, (uint64) PG_INT64_MAX + 1},
		[SR_KIND_UINT32] = {PG_UINT32_MAX, 0},
		[SR_KIND_UINT64] = {PG_UINT64_MAX, 0},
	};
	Number number;
	uint64 magnitude = 0;
	bool overflow = false;

	if (unlikely(item->type != JENTRY_ISNUMERIC))
		return SrItemMismatch(builder, item, "an integer");
	number = ReadNumber(item);
	if (unlikely(number.ndigits > Max(number.weight + 1, 0)))
		return SrItemMismatch(builder, item, "an integer");

	for (int i = 0; i <= number.weight && !overflow; i++)
		overflow =
			pg_mul_u64_overflow(magnitude, SR_NUMERIC_BASE, &magnitude) ||
			pg_add_u64_overflow(magnitude,
								i < number.ndigits ? number.digits[i] : 0,
								&magnitude);
	if (unlikely(overflow || magnitude > limits[kind][number.negative]))
		return SrItemOutOfRange(builder, item,
								SrTypeName(&(SrType){.kind = kind}));

	*result = (int64) (number.negative ? 0 - magnitude : magnitude);
	return true;
}

/*
 * The number's magnitude as bits * 2^-shift, near enough that converting the
 * bits to a float or double rounds as the exact value would.  Fails for those
 * with many digits or a large exponent, which are left to strtod.
 */
static pg_attribute_always_inline bool
ToBinary(const Number *number, int64 *bits, int *shift)
{
	Mantissa mantissa = ReadMantissa(number);
	int64 digits = 0;

	if (mantissa.precision + Max(mantissa.exponent, 0) > SR_MAX_SMALL_SCALE ||
		mantissa.exponent < -SR_MAX_SMALL_SCALE)
		return false;
	for (int i = 0; i < number->ndigits - 1; i++)
		digits = digits * SR_NUMERIC_BASE + number->digits[i];
	digits = digits * mantissa.last_base + mantissa.last;

	if (mantissa.exponent >= 0)
	{
		*bits = digits * sr_powers_of_ten[mantissa.exponent];
		*shift = 0;
		return true;
	}
#ifdef HAVE_INT128
	{
		uint64 divisor = sr_powers_of_ten[-mantissa.exponent];
		uint128 dividend;
		uint64 quotient;

		/* Get 61 or 62 bits, the lowest of which says that more would follow.
		 */
		*shift =
			61 + pg_leftmost_one_pos64(divisor) - pg_leftmost_one_pos64(digits);
		dividend = (uint128) digits << *shift;
		quotient = (uint64) (dividend / divisor);
		*bits = (int64) (quotient | ((uint128) quotient * divisor != dividend));
		return true;
	}
#else
	return false;
#endif
}

/* 2^-shift, for a shift that keeps it a normal double */
static inline float8
PowerOfTwo(int shift)
{
	uint64 bits = (uint64) (1023 - shift) << 52;
	float8 power;

	memcpy(&power, &bits, sizeof(power));
	return power;
}

static bool
ReadNonFinite(SrBuilder *builder, const SrItem *item, float8 *result)
{
	if (SrItemIsWord(item, "NaN"))
		*result = NAN;
	else if (SrItemIsWord(item, "Infinity"))
		*result = INFINITY;
	else if (SrItemIsWord(item, "-Infinity"))
		*result = -INFINITY;
	else
		return SrItemMismatch(builder, item, "a number");
	return true;
}

/* A float's result is exactly a float, so the caller may narrow it. */
static pg_attribute_always_inline bool
ToFloating(SrBuilder *builder, const SrItem *item, bool single, float8 *result)
{
	Number number;
	int64 bits;
	int shift;
	char *text;

	if (unlikely(item->type != JENTRY_ISNUMERIC))
		return ReadNonFinite(builder, item, result);

	number = ReadNumber(item);
	if (likely(ToBinary(&number, &bits, &shift)))
	{
		bits = number.negative ? -bits : bits;
		*result = (single ? (float4) bits : (float8) bits) * PowerOfTwo(shift);
		return true;
	}

	text = SrItemToJson(item);
	*result = single ? strtof(text, NULL) : strtod(text, NULL);
	pfree(text);
	if (*result == 0 || isinf(*result))
		return SrItemOutOfRange(builder, item, single ? "float" : "double");
	return true;
}

bool
SrItemToFloat(SrBuilder *builder, const SrItem *item, float4 *result)
{
	float8 wide = 0;
	bool fits = ToFloating(builder, item, true, &wide);

	*result = (float4) wide;
	return fits;
}

bool
SrItemToDouble(SrBuilder *builder, const SrItem *item, float8 *result)
{
	return ToFloating(builder, item, false, result);
}

/* limbs = limbs * factor + addend, lowest limb first.  Returns their count. */
static int
MultiplyAdd(uint32 *limbs, int count, uint32 factor, uint32 addend)
{
	uint64 carry = addend;

	CHECK_FOR_INTERRUPTS();
	for (int i = 0; i < count; i++)
	{
		carry += (uint64) limbs[i] * factor;
		limbs[i] = (uint32) carry;
		carry >>= 32;
	}
	if (carry != 0)
		limbs[count++] = (uint32) carry;
	return count;
}

static void
ToTwosComplement(SrBuilder *builder, const uint32 *limbs, int count,
				 bool negative, SrDecimal *result)
{
	int length = count * (int) sizeof(uint32) + 1;
	uint8 *bytes = SrBuilderAlloc(builder, length);
	uint8 sign = negative ? 0xFF : 0;
	uint32 carry = negative;

	for (int i = 0; i < length - 1; i++)
	{
		carry += (uint8) (limbs[i / 4] >> (i % 4 * 8)) ^ sign;
		bytes[length - 1 - i] = (uint8) carry;
		carry >>= 8;
	}
	bytes[0] = sign;
	for (; length > 1 && bytes[0] == sign && (bytes[1] ^ sign) < 0x80; length--)
		bytes++;
	result->unscaled = bytes;
	result->length = length;
}

static bool
RefuseDecimal(SrBuilder *builder, const SrItem *item, const SrType *type)
{
	char name[64];

	if (type->precision > 0)
		snprintf(name, sizeof(name), "decimal(%d,%d)", type->precision,
				 type->scale);
	else
		snprintf(name, sizeof(name), "a decimal of scale %d", type->scale);
	return SrItemOutOfRange(builder, item, name);
}

bool
SrItemToDecimal(SrBuilder *builder, const SrItem *item, const SrType *type,
				SrDecimal *result)
{
	bool declared = type->logical == SR_LOGICAL_DECIMAL;
	Number number;
	Mantissa mantissa;
	int64 zeros;
	uint32 *limbs;
	int count = 0;

	if (unlikely(item->type != JENTRY_ISNUMERIC))
		return SrItemMismatch(builder, item, "a number");
	number = ReadNumber(item);
	mantissa = ReadMantissa(&number);
	result->scale = declared ? type->scale : number.scale;

	zeros = number.ndigits > 0 ? (int64) mantissa.exponent + result->scale : 0;
	if (zeros < 0 ||
		mantissa.precision + zeros > (declared && type->precision > 0
										  ? Min(type->precision, MAX_PRECISION)
										  : MAX_PRECISION))
		return RefuseDecimal(builder, item, type);
	result->precision = mantissa.precision + (int) zeros;

	/* A limb holds more than nine decimal digits. */
	limbs =
		SrBuilderAlloc(builder, (result->precision / 9 + 1) * sizeof(uint32));
	for (int i = 0; i < number.ndigits - 1; i++)
		count = MultiplyAdd(limbs, count, SR_NUMERIC_BASE, number.digits[i]);
	count = MultiplyAdd(limbs, count, mantissa.last_base, mantissa.last);
	for (; zeros > 0; zeros -= 9)
		count = MultiplyAdd(limbs, count, sr_powers_of_ten[Min(zeros, 9)], 0);

	ToTwosComplement(builder, limbs, count, number.negative, result);
	return true;
}
