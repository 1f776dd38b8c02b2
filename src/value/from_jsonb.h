/*
 * from_jsonb.h
 *		jsonb to cells.
 */
#ifndef SR_FROM_JSONB_H
#define SR_FROM_JSONB_H

#include "utils/jsonb.h"

#include "value/builder.h"

/*
 * Gives null, boolean, numeric, text, array and map cells, which point into
 * the jsonb.  Fails only past one of the builder's limits.
 */
extern bool SrValueFromJsonb(SrBuilder *builder, SrValue *value, Jsonb *jsonb);

#endif
