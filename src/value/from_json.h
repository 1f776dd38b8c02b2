/*
 * from_json.h
 *		JSON text to cells.
 */
#ifndef SR_FROM_JSON_H
#define SR_FROM_JSON_H

#include "value/builder.h"

/*
 * Gives only null, boolean, integer, decimal, numeric, text, array and map
 * cells, with exact digits.  Malformed text is an error value (22P03) with
 * its offset from builder->origin.  A byte-order mark is passed over.
 */
extern bool SrValueFromJson(SrBuilder *builder, SrValue *value,
							const char *text, int length);

#endif
