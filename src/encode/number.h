/*
 * number.h
 *		jsonb's numbers as the integers, floats and decimals of a body.
 *
 * An item of another type, or a number that does not fit, gives false and an
 * error value.  Only floats are ever rounded.
 */
#ifndef SR_NUMBER_H
#define SR_NUMBER_H

#include "encode/item.h"

/* unscaled / 10^scale */
typedef struct SrDecimal
{
	const uint8 *unscaled; /* two's complement, big-endian, shortest */
	int length;
	int32 scale;
	int32 precision; /* the digits of unscaled */
} SrDecimal;

/* The kind is one of the four integers.  A uint64 comes back as its bits. */
extern bool SrItemToInteger(SrBuilder *builder, const SrItem *item, SrKind kind,
							int64 *result);

/* These also take "NaN", "Infinity" and "-Infinity". */
extern bool SrItemToFloat(SrBuilder *builder, const SrItem *item,
						  float4 *result);
extern bool SrItemToDouble(SrBuilder *builder, const SrItem *item,
						   float8 *result);

/* With the precision and scale of a decimal type, else with its own scale */
extern bool SrItemToDecimal(SrBuilder *builder, const SrItem *item,
							const SrType *type, SrDecimal *result);

#endif
