/*
 * to_jsonb.h
 *		Cells to jsonb.
 */
#ifndef SR_TO_JSONB_H
#define SR_TO_JSONB_H

#include "utils/jsonb.h"

#include "value/builder.h"

/* Returns NULL, and fills builder->error, past a limit. */
extern Jsonb *SrValueToJsonb(SrBuilder *builder, const SrValue *value);

#endif
