/*
 * avro_schema.c
 *		Avro schemas.
 */
#include "postgres.h"

#include "schema/schema.h"

bool
SrAvroSchemaParse(SrSchema *schema, SrStrictness strictness, SrError *error)
{
	return SrFail(error, ERRCODE_FEATURE_NOT_SUPPORTED,
				  "this format is not supported");
}
