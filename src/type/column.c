/*
 * column.c
 *		The column that stands for a field: its type and its name.
 */
#include "postgres.h"

#include "catalog/heap.h"
#include "catalog/pg_type.h"
#include "lib/stringinfo.h"
#include "mb/pg_wchar.h"
#include "port/pg_crc32c.h"
#include "utils/formatting.h"
#include "utils/lsyscache.h"
#include "utils/numeric.h"

#include "type/column.h"

static int32
NumericTypmod(int precision, int scale)
{
	if (precision < 1 || precision > NUMERIC_MAX_PRECISION || scale < 0 ||
		scale > precision)
		return -1;
	return (precision << 16 | scale) + VARHDRSZ;
}

static Oid
ScalarType(const SrType *type, int32 *typmod)
{
	static const Oid by_logical[] = {
		[SR_LOGICAL_INT16] = INT2OID,
		[SR_LOGICAL_BIG_INTEGER] = NUMERICOID,
		[SR_LOGICAL_BITS] = BYTEAOID,
		[SR_LOGICAL_DECIMAL] = NUMERICOID,
		[SR_LOGICAL_BIG_DECIMAL] = NUMERICOID,
		[SR_LOGICAL_UUID] = UUIDOID,
		[SR_LOGICAL_DATE] = DATEOID,
		[SR_LOGICAL_TIME] = TIMEOID,
		[SR_LOGICAL_TIMETZ] = TIMETZOID,
		[SR_LOGICAL_TIMESTAMP] = TIMESTAMPTZOID,
		[SR_LOGICAL_LOCAL_TIMESTAMP] = TIMESTAMPOID,
		[SR_LOGICAL_DURATION] = INTERVALOID,
		[SR_LOGICAL_JSON] = JSONBOID,
		[SR_LOGICAL_WRAPPER] = JSONBOID,
	};
	static const Oid by_kind[] = {
		[SR_KIND_NULL] = TEXTOID,	   [SR_KIND_BOOLEAN] = BOOLOID,
		[SR_KIND_INT32] = INT4OID,	   [SR_KIND_INT64] = INT8OID,
		[SR_KIND_UINT32] = INT8OID,	   [SR_KIND_UINT64] = NUMERICOID,
		[SR_KIND_FLOAT] = FLOAT4OID,   [SR_KIND_DOUBLE] = FLOAT8OID,
		[SR_KIND_NUMBER] = NUMERICOID, [SR_KIND_STRING] = TEXTOID,
		[SR_KIND_BYTES] = BYTEAOID,	   [SR_KIND_FIXED] = BYTEAOID,
		[SR_KIND_ENUM] = TEXTOID,	   [SR_KIND_RECORD] = JSONBOID,
		[SR_KIND_ARRAY] = JSONBOID,	   [SR_KIND_MAP] = JSONBOID,
		[SR_KIND_UNION] = JSONBOID,	   [SR_KIND_ANY] = JSONBOID,
	};

	*typmod = -1;
	if (type->logical == SR_LOGICAL_DECIMAL)
		*typmod = NumericTypmod(type->precision, type->scale);
	else if (type->kind == SR_KIND_UINT64)
		*typmod = NumericTypmod(20, 0);
	return type->logical != SR_LOGICAL_NONE ? by_logical[type->logical]
											: by_kind[type->kind];
}

void
SrColumnType(const SrType *type, Oid *typid, int32 *typmod)
{
	type = SrTypeUnwrap(type);
	if (type->kind != SR_KIND_ARRAY)
	{
		*typid = ScalarType(type, typmod);
		return;
	}
	*typid = ScalarType(SrTypeUnwrap(type->items), typmod);
	if (*typid != JSONBOID)
		*typid = get_array_type(*typid);
}

bool
SrIsBareColumnType(const SrType *type, Oid typid)
{
	int32 typmod;

	type = SrTypeUnwrap(type);
	if (type->kind == SR_KIND_ARRAY)
	{
		type = SrTypeUnwrap(type->items);
		typid = get_element_type(typid);
	}
	return type->bare != NULL && ScalarType(type->bare, &typmod) == typid;
}

/* Only ASCII is folded, as in identifiers, so that no locale has a say. */
char *
SrJoinPath(List *path)
{
	StringInfoData name;
	ListCell *cell;

	initStringInfo(&name);
	foreach(cell, path)
		appendStringInfo(&name, "%s%s", foreach_current_index(cell) ? "_" : "",
						 (char *) lfirst(cell));
	return asc_tolower(name.data, name.len);
}

char *
SrClipName(const char *name, int limit)
{
	return pnstrdup(name, pg_mbcliplen(name, (int) strlen(name), limit));
}

char *
SrColumnName(List *path, bool collides)
{
	char *name = SrJoinPath(path);
	pg_crc32c checksum;
	ListCell *cell;

	if (path == NIL)
		name = pstrdup(SR_VALUE_COLUMN);
	if (!collides && name[0] != '\0' && strlen(name) <= SR_MAX_NAME_LENGTH &&
		SystemAttributeByName(name) == NULL)
		return name;

	/* Users' tables hold these names, so this rule can never change. */
	INIT_CRC32C(checksum);
	foreach(cell, path)
		COMP_CRC32C(checksum, lfirst(cell), strlen(lfirst(cell)) + 1);
	FIN_CRC32C(checksum);
	return psprintf("%s_%08x", SrClipName(name, SR_MAX_STEM_LENGTH), checksum);
}

bool
SrNameHasSuffix(const char *name)
{
	const char *suffix = strrchr(name, '_');

	return suffix != NULL && strlen(suffix) == 9 &&
		   strspn(suffix + 1, "0123456789abcdef") == 8;
}

bool
SrPathsEqual(List *a, List *b)
{
	bool same = list_length(a) == list_length(b);

	for (int i = 0; same && i < list_length(a); i++)
		same = strcmp(list_nth(a, i), list_nth(b, i)) == 0;
	return same;
}

char *
SrPathText(List *path)
{
	char *shown = pstrdup(path != NIL ? linitial(path) : "");

	for (int i = 1; i < list_length(path); i++)
		shown = psprintf("%s.%s", shown, (char *) list_nth(path, i));
	return shown;
}

bool
SrNamesWholeValue(const char *name)
{
	return pg_strcasecmp(name, SR_VALUE_COLUMN) == 0 ||
		   strcmp(name, SrColumnName(NIL, true)) == 0;
}
