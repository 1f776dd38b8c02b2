/*
 * equal_keys.c
 *		Finding the histories of keys that are equal but spelled differently.
 */
#include "postgres.h"

#include "access/nbtree.h"
#include "access/xact.h"
#include "catalog/pg_type.h"
#include "common/hashfn.h"
#include "libpq/pqformat.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"
#include "utils/typcache.h"

#include "pipeline/history/equal_keys.h"
#include "pipeline/packed.h"

/* These follow a null in the keys of the list's rows, and are stored. */
#define LIST_IS_WHOLE 0xfe /* then the types for which it was made */
#define LIST_ENTRY 0xff	   /* then a hash, and a spelling */

typedef struct KeyColumn
{
	SrPackedType packed;
	Oid collation;
	TypeCacheEntry *type; /* NULL if equal values have equal bytes */
} KeyColumn;

struct SrEqualKeys
{
	SrHistories *histories;
	int count;
	KeyColumn *columns;
};

typedef struct Search
{
	const SrEqualKeys *equal;
	const bytea *prefix;
	SrPackedValue *values;
	MemoryContext context;
	List *found;
} Search;

/* A B-tree asks the same before it stores equal values only once. */
static bool
HasEqualImages(const TypeCacheEntry *type, Oid collation)
{
	Oid test = get_opfamily_proc(type->btree_opf, type->btree_opintype,
								 type->btree_opintype, BTEQUALIMAGE_PROC);

	return OidIsValid(test) && type->type_id != INTERVALOID &&
		   DatumGetBool(OidFunctionCall1Coll(
			   test, collation, ObjectIdGetDatum(type->btree_opintype)));
}

static KeyColumn
DescribeColumn(const SrPipeline *pipeline, const char *name)
{
	AttrNumber number = get_attnum(pipeline->target, name);
	KeyColumn column = {0};
	TypeCacheEntry *type;
	Oid typid;
	int32 typmod;
	bool padding_varies;

	if (number == InvalidAttrNumber)
		return column;
	get_atttypetypmodcoll(pipeline->target, number, &typid, &typmod,
						  &column.collation);
	typid = getBaseTypeAndTypmod(typid, &typmod);
	type = lookup_type_cache(typid, TYPECACHE_BTREE_OPFAMILY |
										TYPECACHE_EQ_OPR_FINFO |
										TYPECACHE_HASH_EXTENDED_PROC_FINFO);

	/* A carried value is packed as the source has it. */
	padding_varies =
		typid == BPCHAROID &&
		(typmod < 0 || SrFindName(pipeline->options->carry, name) >= 0 ||
		 pipeline->mixed_padding);

	/* SrPackKey gives a numeric one spelling. */
	if (typid != NUMERICOID && OidIsValid(type->hash_extended_proc) &&
		(padding_varies || !HasEqualImages(type, column.collation)))
	{
		column.type = type;
		SrPackedTypeInit(&column.packed, typid);
	}
	return column;
}

bool
SrHasManySpellings(const SrPipeline *pipeline, const char *name)
{
	return DescribeColumn(pipeline, name).type != NULL;
}

static SrPackedValue *
SplitKey(const SrEqualKeys *equal, const bytea *key)
{
	SrPackedValue *values = palloc(equal->count * sizeof(SrPackedValue));
	const char *at = VARDATA(key);

	for (int i = 0; i < equal->count; i++)
		at = SrReadPacked(at, (const char *) key + VARSIZE(key), &values[i]);
	return values;
}

static int
DataLength(const SrPackedValue *value)
{
	return value->tag == SR_PACKED_BYTES || value->tag == SR_PACKED_TEXT
			   ? (int) value->number
			   : 0;
}

static uint64
HashValue(KeyColumn *column, const SrPackedValue *value)
{
	if (column->type == NULL)
		return hash_bytes_extended((const unsigned char *) value->data,
								   DataLength(value), value->number);
	return DatumGetUInt64(FunctionCall2Coll(
		&column->type->hash_extended_proc_finfo, column->collation,
		SrUnpackValue(value, &column->packed), Int64GetDatum(0)));
}

static bool
ValuesAreEqual(KeyColumn *column, const SrPackedValue *a,
			   const SrPackedValue *b)
{
	if (column->type == NULL)
		return a->tag == b->tag && a->number == b->number &&
			   memcmp(a->data, b->data, DataLength(a)) == 0;
	return DatumGetBool(FunctionCall2Coll(
		&column->type->eq_opr_finfo, column->collation,
		SrUnpackValue(a, &column->packed), SrUnpackValue(b, &column->packed)));
}

static void
BeginListKey(StringInfo bytes, int kind)
{
	SrBeginBytes(bytes);
	appendStringInfoChar(bytes, SR_PACKED_NULL);
	appendStringInfoChar(bytes, (char) kind);
}

/* The start that the entries of all equal keys share */
static void
BeginEntry(StringInfo entry, const SrEqualKeys *equal,
		   const SrPackedValue *values)
{
	uint64 hash = 0;

	for (int i = 0; i < equal->count; i++)
		hash = hash_combine64(hash, HashValue(&equal->columns[i], &values[i]));
	BeginListKey(entry, LIST_ENTRY);
	pq_sendint64(entry, hash);
}

static void
AddToList(const SrEqualKeys *equal, bytea *row_key)
{
	if (!SrHistoryExists(equal->histories, row_key))
		SrHistoryWrite(equal->histories,
					   &(SrHistory){row_key, &sr_origin, .changed = true});
}

static void
ListSpelling(bytea *key, const SrStoredHistory *stored, void *arg)
{
	const SrEqualKeys *equal = arg;
	StringInfoData entry;

	BeginEntry(&entry, equal, SplitKey(equal, key));
	appendBinaryStringInfo(&entry, VARDATA(key), VARSIZE_ANY_EXHDR(key));
	AddToList(equal, SrEndBytes(&entry));
}

/* Another type or collation has other hashes. */
static bytea *
WholeListKey(const SrEqualKeys *equal)
{
	StringInfoData key;

	BeginListKey(&key, LIST_IS_WHOLE);
	for (int i = 0; i < equal->count; i++)
	{
		const KeyColumn *column = &equal->columns[i];

		if (column->type == NULL)
			continue;
		appendStringInfo(&key, "%d %s %s;", i,
						 format_type_be_qualified(column->packed.typid),
						 OidIsValid(column->collation)
							 ? get_collation_name(column->collation)
							 : "");
	}
	return SrEndBytes(&key);
}

SrEqualKeys *
SrEqualKeysOpen(SrHistories *histories, const SrPipeline *pipeline)
{
	SrEqualKeys *equal = palloc(sizeof(SrEqualKeys));
	int count = list_length(pipeline->target_key);
	bool is_needed = false;
	bytea *whole;

	*equal = (SrEqualKeys){histories, count, palloc(count * sizeof(KeyColumn))};
	for (int i = 0; i < count; i++)
	{
		equal->columns[i] =
			DescribeColumn(pipeline, list_nth(pipeline->target_key, i));
		is_needed |= equal->columns[i].type != NULL;
	}
	if (!is_needed)
		return NULL;

	whole = WholeListKey(equal);
	if (!SrHistoryExists(histories, whole))
	{
		SrStoreScan(histories->store, NULL, ListSpelling, equal);
		AddToList(equal, whole);
		CommandCounterIncrement();
	}
	return equal;
}

static void
KeepIfEqual(bytea *entry, const SrStoredHistory *stored, void *arg)
{
	Search *search = arg;
	const char *spelling = (char *) entry + VARSIZE(search->prefix);
	int length = (int) (VARSIZE(entry) - VARSIZE(search->prefix));
	SrPackedValue *values =
		SplitKey(search->equal, cstring_to_text_with_len(spelling, length));
	MemoryContext scratch;

	for (int i = 0; i < search->equal->count; i++)
	{
		if (!ValuesAreEqual(&search->equal->columns[i], &search->values[i],
							&values[i]))
			return;
	}
	scratch = MemoryContextSwitchTo(search->context);
	search->found =
		lappend(search->found, cstring_to_text_with_len(spelling, length));
	MemoryContextSwitchTo(scratch);
}

List *
SrSpellingsOf(SrEqualKeys *equal, bytea *key)
{
	Search search = {equal, .context = CurrentMemoryContext};
	StringInfoData prefix;

	if (equal == NULL)
		return list_make1(key);
	search.values = SplitKey(equal, key);
	BeginEntry(&prefix, equal, search.values);
	search.prefix = SrEndBytes(&prefix);
	SrStoreScan(equal->histories->store, SrEndBytes(&prefix), KeepIfEqual,
				&search);
	return search.found;
}

bytea *
SrHistoryKeyOf(SrEqualKeys *equal, bytea *key)
{
	List *spellings = SrSpellingsOf(equal, key);
	SrHistory best;
	ListCell *cell;

	if (spellings == NIL)
	{
		ListSpelling(key, NULL, equal);
		CommandCounterIncrement();
		return key;
	}
	if (list_length(spellings) == 1)
		return linitial(spellings);

	/* Histories from before the list may have several; the newest counts. */
	best = SrHistoryRead(equal->histories, linitial(spellings));
	for_each_from(cell, spellings, 1)
	{
		SrHistory other = SrHistoryRead(equal->histories, lfirst(cell));

		if (SrComparePositions(equal->histories->order, other.newest,
							   best.newest) > 0)
			best = other;
	}
	return best.key;
}
