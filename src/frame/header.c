/*
 * header.c
 *		Finding what we read among a message's headers, an sr_header[].
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "catalog/pg_type.h"
#include "executor/executor.h"
#include "libpq/pqformat.h"
#include "utils/arrayaccess.h"
#include "utils/lsyscache.h"
#include "utils/syscache.h"

#include "base/extension.h"
#include "frame/frame.h"
#include "frame/header.h"
#include "internals/postgres_version.h"

SR_FUNCTION(sr_schema_header);

/* What a header says of its kind.  Apicurio spreads that over several. */
typedef enum Part
{
	WHOLE,
	GLOBAL_ID,
	CONTENT_ID,
	TYPE_NAME,
	ENCODING,
	NPARTS
} Part;

#define WITH_LENGTH(name) name, sizeof(name) - 1

static const struct
{
	const char *name;
	Size length;
	SrHeaderKind kind;
	Part part;
} known_headers[] = {
	{WITH_LENGTH("__value_schema_id"), SR_HEADER_VALUE_SCHEMA, WHOLE},
	{WITH_LENGTH("__key_schema_id"), SR_HEADER_KEY_SCHEMA, WHOLE},
	{WITH_LENGTH("__debezium.newkey"), SR_HEADER_NEW_KEY, WHOLE},
	{WITH_LENGTH("__debezium.oldkey"), SR_HEADER_OLD_KEY, WHOLE},
	{WITH_LENGTH("apicurio.value.globalId"), SR_HEADER_VALUE_SCHEMA, GLOBAL_ID},
	{WITH_LENGTH("apicurio.key.globalId"), SR_HEADER_KEY_SCHEMA, GLOBAL_ID},
	{WITH_LENGTH("apicurio.value.contentId"), SR_HEADER_VALUE_SCHEMA,
	 CONTENT_ID},
	{WITH_LENGTH("apicurio.key.contentId"), SR_HEADER_KEY_SCHEMA, CONTENT_ID},
	{WITH_LENGTH("apicurio.protobuf.type"), SR_HEADER_VALUE_SCHEMA, TYPE_NAME},
	{WITH_LENGTH("apicurio.protobuf.type.key"), SR_HEADER_KEY_SCHEMA,
	 TYPE_NAME},
	{WITH_LENGTH("apicurio.value.encoding"), SR_HEADER_VALUE_SCHEMA, ENCODING},
	{WITH_LENGTH("apicurio.key.encoding"), SR_HEADER_KEY_SCHEMA, ENCODING},
};

bool
SrIsHeadersType(Oid type)
{
	Oid element = get_element_type(getBaseType(type));

	return OidIsValid(element) &&
		   element ==
			   GetSysCacheOid2(TYPENAMENSP, Anum_pg_type_oid,
							   CStringGetDatum("sr_header"),
							   ObjectIdGetDatum(SrExtensionLookup().schema));
}

static bool
Spells(const text *value, const char *word, Size length)
{
	return length == VARSIZE_ANY_EXHDR(value) &&
		   memcmp(word, VARDATA_ANY(value), length) == 0;
}

/*
 * NULL for a null.  A row's first field is where its data starts, which saves
 * looking the type up for each of the many headers that are not for us.
 */
static const text *
NameOf(HeapTupleHeader header)
{
	if (HeapTupleHeaderGetNatts(header) == 0 ||
		((header->t_infomask & HEAP_HASNULL) && att_isnull(0, header->t_bits)))
		return NULL;
	return DatumGetTextPP(PointerGetDatum((char *) header + header->t_hoff));
}

/* NPARTS if the header is not of this kind */
static Part
PartNamed(const text *name, SrHeaderKind kind)
{
	for (int i = 0; i < lengthof(known_headers); i++)
	{
		if (known_headers[i].kind == kind &&
			Spells(name, known_headers[i].name, known_headers[i].length))
			return known_headers[i].part;
	}
	return NPARTS;
}

/*
 * See SR_APICURIO_HEADER.  An id of another length is left out, and so fails.
 */
static const bytea *
JoinApicurioHeaders(const bytea *const *parts)
{
	const bytea *id = parts[GLOBAL_ID] ? parts[GLOBAL_ID] : parts[CONTENT_ID];
	const bytea *name = parts[TYPE_NAME];
	StringInfoData joined;
	uint8 first = SR_APICURIO_HEADER;

	if (id == NULL)
		return NULL;
	if (id == parts[GLOBAL_ID])
		first |= SR_APICURIO_GLOBAL_ID;
	if (parts[ENCODING] != NULL && Spells(parts[ENCODING], WITH_LENGTH("JSON")))
		first |= SR_APICURIO_AVRO_JSON;

	pq_begintypsend(&joined);
	pq_sendbyte(&joined, first);
	if (VARSIZE_ANY_EXHDR(id) == sizeof(int64))
	{
		pq_sendbytes(&joined, VARDATA_ANY(id), sizeof(int64));
		if (name != NULL)
			pq_sendbytes(&joined, VARDATA_ANY(name), VARSIZE_ANY_EXHDR(name));
	}
	return pq_endtypsend(&joined);
}

const bytea *
SrFindHeader(Datum headers, SrHeaderKind kind)
{
	ArrayType *array = DatumGetArrayTypeP(headers);
	const bytea *parts[NPARTS] = {0};
	array_iter elements;
	int count;

	if (ARR_NDIM(array) == 0)
		return NULL;
	count = ArrayGetNItems(ARR_NDIM(array), ARR_DIMS(array));
	array_iter_setup(&elements, (AnyArrayType *) array);
	for (int i = 0; i < count; i++)
	{
		bool isnull;
		Datum element =
			array_iter_next(&elements, &isnull, i, -1, false, TYPALIGN_DOUBLE);
		HeapTupleHeader header;
		const text *name;
		Datum field;
		Part part;

		if (isnull)
			continue;
		header = DatumGetHeapTupleHeader(element);
		name = NameOf(header);
		part = name == NULL ? NPARTS : PartNamed(name, kind);
		if (part == NPARTS)
			continue;
		field = GetAttributeByNum(header, 2, &isnull);
		parts[part] = isnull ? NULL : DatumGetByteaPP(field);
	}
	return parts[WHOLE] != NULL ? parts[WHOLE] : JoinApicurioHeaders(parts);
}

Datum
sr_schema_header(PG_FUNCTION_ARGS)
{
	const bytea *value =
		SrFindHeader(PG_GETARG_DATUM(0), SR_HEADER_VALUE_SCHEMA);

	if (value == NULL)
		PG_RETURN_NULL();
	PG_RETURN_DATUM(
		PointerGetDatum(DatumGetByteaPCopy(PointerGetDatum(value))));
}
