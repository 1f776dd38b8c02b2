/*
 * position.c
 *		An event's place in the order of its key's events.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "libpq/pqformat.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/pg_lsn.h"
#include "utils/uuid.h"

#include "base/postgres_version.h"
#include "load/pipeline/position.h"

Oid
SrPositionType(Oid typid, const char *column)
{
	static const Oid types[] = {
		INT2OID,		INT4OID,   INT8OID, DATEOID, TIMESTAMPOID,
		TIMESTAMPTZOID, PG_LSNOID, UUIDOID, TEXTOID, VARCHAROID};

	for (int i = 0; i < lengthof(types); i++)
	{
		if (types[i] == getBaseType(typid))
			return types[i];
	}
	ereport(
		ERROR, errcode(ERRCODE_DATATYPE_MISMATCH),
		errmsg("cannot order events by column \"%s\" of type %s", column,
			   format_type_be(typid)),
		errhint(
			"Use an integer, date, timestamp, pg_lsn, uuid or text column."));
}

/* Every width gives the same bytes, so a column can be widened. */
static void
AppendInteger(StringInfo position, int64 value)
{
	pq_sendint64(position, (uint64) value ^ (UINT64CONST(1) << 63));
}

void
SrPositionAppend(StringInfo position, Datum value, Oid typid)
{
	switch (typid)
	{
		case INT2OID:
			AppendInteger(position, DatumGetInt16(value));
			break;
		case INT4OID:
		case DATEOID:
			AppendInteger(position, DatumGetInt32(value));
			break;
		case INT8OID:
		case TIMESTAMPOID:
		case TIMESTAMPTZOID:
			AppendInteger(position, DatumGetInt64(value));
			break;
		case PG_LSNOID:
			pq_sendint64(position, DatumGetLSN(value));
			break;
		case UUIDOID:
			appendBinaryStringInfo(position, DatumGetPointer(value), UUID_LEN);
			break;
		case TEXTOID:
		case VARCHAROID:
		{
			text *string = DatumGetTextPP(value);

			appendBinaryStringInfo(position, VARDATA_ANY(string),
								   VARSIZE_ANY_EXHDR(string));
			appendStringInfoChar(position, '\0');
			break;
		}
		default:
			elog(ERROR, "cannot order events by type %u", typid);
	}
}

int
SrComparePositions(const bytea *a, const bytea *b)
{
	int a_length = VARSIZE_ANY_EXHDR(a);
	int b_length = VARSIZE_ANY_EXHDR(b);
	int order = memcmp(VARDATA_ANY(a), VARDATA_ANY(b), Min(a_length, b_length));

	return order != 0 ? order : a_length - b_length;
}
