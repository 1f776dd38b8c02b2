/*
 * limits.c
 *		How much one payload may ask of a backend.
 */
#include "postgres.h"

#include "utils/guc.h"

#include "base/limits.h"

/* The format of jsonb allows just under 256 MB. */
#define LARGEST_DECODED_SIZE (255 * 1024)

SrLimits sr_limits;

const SrLimits sr_default_limits = {
	.max_depth = 1000,
	.max_items = 10000000,
	.max_decoded_size = 128 * 1024,
};

void
SrLimitsInit(void)
{
	DefineCustomIntVariable("schema_registry.max_depth",
							"Deepest nesting allowed in a payload.", NULL,
							&sr_limits.max_depth, sr_default_limits.max_depth,
							1, 100000, PGC_SUSET, 0, NULL, NULL, NULL);
	DefineCustomIntVariable(
		"schema_registry.max_items",
		"Most fields, array items and map entries allowed in a payload.", NULL,
		&sr_limits.max_items, sr_default_limits.max_items, 1, 100000000,
		PGC_SUSET, 0, NULL, NULL, NULL);
	DefineCustomIntVariable(
		"schema_registry.max_decoded_size",
		"Largest size that a payload may decode to.", NULL,
		&sr_limits.max_decoded_size, sr_default_limits.max_decoded_size, 1,
		LARGEST_DECODED_SIZE, PGC_SUSET, GUC_UNIT_KB, NULL, NULL, NULL);
}
