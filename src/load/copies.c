/*
 * copies.c
 *		Keeping copies of the schemas that a source uses.
 */
#include "postgres.h"

#include "funcapi.h"
#include "miscadmin.h"

#include "base/extension.h"
#include "base/hash.h"
#include "load/scan.h"
#include "registry/keep.h"
#include "registry/server.h"
#include "registry/stored.h"
#include "registry/tables.h"

typedef struct KeyCount
{
	SrSchemaKey key;
	int64 rows;
} KeyCount;

typedef struct Tally
{
	const SrSourceOptions *options;
	HTAB *counts;
} Tally;

static bool
CountRow(const SrSourceRow *row, void *arg)
{
	Tally *tally = arg;
	KeyCount *count;
	SrFrame frame;
	SrError error;
	bool found;

	if (row->payload == NULL ||
		!SrFrameParse(&frame, row->payload, row->header,
					  tally->options->decode.id_bytes, &error))
		return true;
	count = hash_search(tally->counts, &frame.key, HASH_ENTER, &found);
	count->rows = found ? count->rows + 1 : 1;
	return true;
}

static int
CompareKeys(const ListCell *left, const ListCell *right)
{
	const SrSchemaKey *a = &((KeyCount *) lfirst(left))->key;
	const SrSchemaKey *b = &((KeyCount *) lfirst(right))->key;

	if (a->kind != b->kind)
		return a->kind < b->kind ? -1 : 1;
	if (a->id != b->id)
		return a->id < b->id ? -1 : 1;
	return memcmp(a->uuid.data, b->uuid.data, UUID_LEN);
}

/* KeyCounts, sorted by key.  Asks no registry, and passes over bad frames. */
static List *
CountKeys(const SrSourceOptions *options, int flags)
{
	Tally tally = {.options = options,
				   .counts =
					   SrHashCreate("schema_registry keys", sizeof(SrSchemaKey),
									sizeof(KeyCount))};
	HASH_SEQ_STATUS scan;
	List *counts = NIL;
	KeyCount *count;

	SrSourceScan(options, flags | SR_SCAN_FRAMES, CountRow, &tally);

	hash_seq_init(&scan, tally.counts);
	while ((count = hash_seq_search(&scan)) != NULL)
		counts = lappend(counts, count);
	list_sort(counts, CompareKeys);
	return counts;
}

/* Returns whether a copy was added. */
static bool
StoreSchema(const SrRegistries *registries, const KeyCount *count)
{
	SrStoreResult result = SrStoreCopy(registries, &count->key);

	if (result == SR_STORE_UNKNOWN)
		ereport(WARNING, errcode(ERRCODE_UNDEFINED_OBJECT),
				errmsg("the registry has no %s to store",
					   SrSchemaKeyName(&count->key)),
				errdetail_plural("%lld row names it.", "%lld rows name it.",
								 count->rows, (long long) count->rows));
	return result == SR_STORE_ADDED;
}

/* The keys are sorted, so two callers cannot deadlock. */
SR_FUNCTION(sr_store_schemas_0_2);
Datum
sr_store_schemas_0_2(PG_FUNCTION_ARGS)
{
	SrSourceOptions *options = SrSourceOptionsFromCall(fcinfo, NULL, NULL);
	const SrRegistries *registries = SrRegistriesOf(options->decode.server);
	List *counts = CountKeys(options, SR_SCAN_LATEST);
	int64 added = 0;
	ListCell *cell;

	foreach(cell, counts)
	{
		CHECK_FOR_INTERRUPTS();
		added += StoreSchema(registries, lfirst(cell));
	}
	PG_RETURN_INT64(added);
}

SR_FUNCTION(sr_unstored_schemas_0_2);
Datum
sr_unstored_schemas_0_2(PG_FUNCTION_ARGS)
{
	ReturnSetInfo *result = (ReturnSetInfo *) fcinfo->resultinfo;
	SrSourceOptions *options = SrSourceOptionsFromCall(fcinfo, NULL, NULL);
	const SrRegistries *registries = SrRegistriesOf(options->decode.server);
	ListCell *cell;

	InitMaterializedSRF(fcinfo, 0);
	foreach(cell, CountKeys(options, 0))
	{
		KeyCount *count = lfirst(cell);

		CHECK_FOR_INTERRUPTS();
		if (!SrHasCopy(registries, &count->key))
			SrPutRow(result, SR_ARGS(SrSchemaIdArg(&count->key),
									 SrSchemaUuidArg(&count->key),
									 SrBigintArg(count->rows)));
	}
	return (Datum) 0;
}
