/*
 * numeric.h
 *		Writing PostgreSQL's numeric directly.
 *
 * The layout is private to PostgreSQL's numeric.c, but it is an on-disk
 * format, and so stable.  After the varlena header come a short header of one
 * word, or a long one of two, and digits in base 10,000 without leading or
 * trailing zeros.  The weight is the first digit's power of 10,000.
 */
#ifndef SR_NUMERIC_H
#define SR_NUMERIC_H

#include "base/postgres_version.h"
#include "value/builder.h"

#define SR_NUMERIC_BASE 10000
#define SR_MAX_SMALL_SCALE 18

/* The most that SrWriteNumeric writes */
#define SR_SMALL_NUMERIC_SIZE (VARHDRSZ + 7 * sizeof(uint16))

extern const int64 sr_powers_of_ten[SR_MAX_SMALL_SCALE + 1];

/* A finite float or double as a number, in the shortest form that round-trips
 */
extern void SrFloatToNumber(SrBuilder *builder, const SrValue *value,
							SrValue *number);

/* An integer, decimal or numeric cell as a new Numeric */
extern Numeric SrValueToNumeric(const SrValue *value);

static inline uint16
SrShortNumericHeader(bool negative, int scale, int weight)
{
	return 0x8000 | (negative ? 0x2000 : 0) | (scale << 7) | (weight & 0x7F);
}

/* Write unscaled / 10^scale to an aligned place.  Returns the size. */
static pg_attribute_always_inline int
SrWriteNumeric(char *out, int64 unscaled, int scale)
{
	uint16 *digits = (uint16 *) (out + VARHDRSZ) + 1;
	uint64 rest = unscaled < 0 ? 0 - (uint64) unscaled : (uint64) unscaled;
	uint16 partial = 0;
	int count;
	int weight;

	/* Digits line up with the point, so the last may be filled only in part. */
	switch (scale % 4)
	{
		case 1:
			partial = rest % 10 * 1000;
			rest /= 10;
			break;
		case 2:
			partial = rest % 100 * 100;
			rest /= 100;
			break;
		case 3:
			partial = rest % 1000 * 10;
			rest /= 1000;
			break;
		default:
			break;
	}

	count = (rest > 0) + (rest >= UINT64CONST(10000)) +
			(rest >= UINT64CONST(100000000)) +
			(rest >= UINT64CONST(1000000000000)) +
			(rest >= UINT64CONST(10000000000000000));
	weight = unscaled == 0 ? 0 : count - 1 - scale / 4;
	digits[count] = partial;
	for (int i = count - 1; i >= 0; i--)
	{
		digits[i] = rest % SR_NUMERIC_BASE;
		rest /= SR_NUMERIC_BASE;
	}
	count += partial != 0;
	while (count > 0 && digits[count - 1] == 0)
		count--;

	digits[-1] = SrShortNumericHeader(unscaled < 0, scale, weight);
	SET_VARSIZE(out, VARHDRSZ + (count + 1) * sizeof(uint16));
	return (int) (VARHDRSZ + (count + 1) * sizeof(uint16));
}

#endif
