/*
 * packed_key.c
 *		The bytes by which a history knows its key.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "utils/builtins.h"
#include "utils/numeric.h"

#include "pipeline/history/packed_key.h"

/*
 * Equal keys must give equal bytes: 1.0 and 1.00, and an integer before and
 * after its column becomes numeric or text.  Integers are packed as digits,
 * which also keeps ascending keys close together in the index of histories.
 */
static void
PackKeyValue(StringInfo packed, SrPackedType *type, Datum value)
{
	char integer[MAXINT8LEN + 1];
	char *digits = NULL;

	if (type->typid == NUMERICOID)
		digits = numeric_normalize(DatumGetNumeric(value));
	else if (type->tag == SR_PACKED_INTEGER)
	{
		pg_lltoa(type->typid == INT8OID ? DatumGetInt64(value)
										: DatumGetInt32(value),
				 integer);
		digits = integer;
	}

	if (digits != NULL)
		SrPackBytes(packed, SR_PACKED_TEXT, digits, (int) strlen(digits));
	else
		SrPackValue(packed, type, value, false);
}

bytea *
SrPackKey(const SrRow *row, List *positions, SrPackedType *types)
{
	StringInfoData packed;
	ListCell *cell;

	SrBeginBytes(&packed);
	foreach(cell, positions)
		PackKeyValue(&packed, &types[lfirst_int(cell)],
					 row->values[lfirst_int(cell)]);
	return SrEndBytes(&packed);
}
