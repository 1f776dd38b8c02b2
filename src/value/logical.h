/*
 * logical.h
 *		What a stored integer, string or run of bytes means under its type.
 *
 * The type must have a logical type that suits its kind.  Errors are as in
 * scalar.h.
 */
#ifndef SR_LOGICAL_H
#define SR_LOGICAL_H

#include "value/builder.h"

/* Debezium's spelling of infinite timestamps, in any unit */
#define SR_DEBEZIUM_INFINITY INT64CONST(9223372036825200000)
#define SR_DEBEZIUM_MINUS_INFINITY INT64CONST(-9223372036832400000)

extern bool SrLogicalFromInteger(SrBuilder *builder, SrValue *value,
								 const SrType *type, int64 stored);
extern bool SrLogicalFromBytes(SrBuilder *builder, SrValue *value,
							   const SrType *type, const uint8 *data,
							   int length);

/* Reads ISO 8601, and so also every spelling that jsonb output uses. */
extern bool SrLogicalFromString(SrBuilder *builder, SrValue *value,
								SrLogical logical, const char *data,
								int length);

#endif
