/*
 * number.h
 *		jsonb's numbers as the integers, floats and decimals of a body.
 *
 * An item of another type, or a number that does not fit, gives false and an
 * error value.  Only floats are ever rounded.
 */
#ifndef SR_NUMBER_H
#define SR_NUMBER_H

#include "base/postgres_version.h"
#include "encode/item.h"

/* The layout that value/numeric.h describes.  jsonb's are always finite. */
typedef struct SrNumber
{
	const int16 *digits;
	int ndigits;
	int weight;
	int scale;
	bool negative;
} SrNumber;

/* unscaled / 10^scale */
typedef struct SrDecimal
{
	const uint8 *unscaled; /* two's complement, big-endian, shortest */
	int length;
	int32 scale;
	int32 precision; /* the digits of unscaled */
} SrDecimal;

extern bool SrItemToIntegerSlow(SrBuilder *builder, const SrItem *item,
								SrKind kind, int64 *result);

/* These also take "NaN", "Infinity" and "-Infinity". */
extern bool SrItemToFloat(SrBuilder *builder, const SrItem *item,
						  float4 *result);
extern bool SrItemToDouble(SrBuilder *builder, const SrItem *item,
						   float8 *result);

/* With the precision and scale of a decimal type, else with its own scale */
extern bool SrItemToDecimal(SrBuilder *builder, const SrItem *item,
							const SrType *type, SrDecimal *result);

static pg_attribute_always_inline SrNumber
SrItemNumber(const SrItem *item)
{
	Numeric numeric = SrItemNumeric(item);
	const uint16 *words = (const uint16 *) VARDATA(numeric);
	int nwords = (int) ((VARSIZE(numeric) - VARHDRSZ) / sizeof(uint16));

	if (likely(words[0] & 0x8000))
		return (SrNumber){(const int16 *) words + 1, nwords - 1,
						  (words[0] & 0x3F) - (words[0] & 0x40),
						  (words[0] >> 7) & 0x3F, (words[0] & 0x2000) != 0};
	return (SrNumber){(const int16 *) words + 2, nwords - 2, (int16) words[1],
					  words[0] & 0x3FFF, (words[0] & 0x4000) != 0};
}

/*
 * Zero past the last digit.  Lengths vary too much for a branch; where there
 * is no digit at all, it is the header that is read and masked.
 */
static pg_attribute_always_inline int
SrNumberDigit(const SrNumber *number, int position)
{
	return number->digits[Min(position, number->ndigits - 1)] &
		   -(position < number->ndigits);
}

/* The kind is one of the four integers.  A uint64 comes back as its bits. */
static pg_attribute_always_inline bool
SrItemToInteger(SrBuilder *builder, const SrItem *item, SrKind kind,
				int64 *result)
{
	static const int64 places[] = {1000000000000, 100000000, 10000, 1, 0, 0, 0};
	const int64 *place;
	SrNumber number;
	int64 magnitude;

	if (unlikely(item->type != JENTRY_ISNUMERIC))
		return SrItemToIntegerSlow(builder, item, kind, result);
	number = SrItemNumber(item);
	if (unlikely((uint32) number.weight > 3 ||
				 number.ndigits > number.weight + 1))
		return SrItemToIntegerSlow(builder, item, kind, result);

	place = places + 3 - number.weight;
	magnitude = SrNumberDigit(&number, 0) * place[0] +
				SrNumberDigit(&number, 1) * place[1] +
				SrNumberDigit(&number, 2) * place[2] +
				SrNumberDigit(&number, 3) * place[3];
	*result = number.negative ? -magnitude : magnitude;
	if (kind == SR_KIND_INT64 ||
		(kind == SR_KIND_INT32 && magnitude <= PG_INT32_MAX))
		return true;
	return SrItemToIntegerSlow(builder, item, kind, result);
}

#endif
