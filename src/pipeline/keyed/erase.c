/*
 * erase.c
 *		Erasing the histories of keys, and finding rows that have none.
 */
#include "postgres.h"

#include "access/xact.h"
#include "catalog/pg_inherits.h"
#include "common/hashfn.h"
#include "miscadmin.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"
#include "utils/syscache.h"

#include "base/sql.h"
#include "pipeline/history/equal_keys.h"
#include "pipeline/history/histories.h"
#include "pipeline/history/key_types.h"
#include "pipeline/history/packed_key.h"
#include "pipeline/keyed/erase.h"
#include "pipeline/keyed/key.h"
#include "pipeline/tables.h"
#include "table/lookup.h"

/* Erasing keys together rewrites each chunk of a segment only once. */
#define KEYS_AT_ONCE 100000

typedef struct KeyList
{
	MemoryContext context;
	List *keys;
} KeyList;

static void
AddKey(KeyList *list, bytea *key)
{
	MemoryContext caller = MemoryContextSwitchTo(list->context);

	list->keys = lappend(list->keys, DatumGetByteaPCopy(PointerGetDatum(key)));
	MemoryContextSwitchTo(caller);
}

static void
AddKeysOfChanges(const SrChange *changes, int count, void *list)
{
	for (int i = 0; i < count; i++)
	{
		if (changes[i].key != NULL)
			AddKey(list, changes[i].key);
		if (changes[i].replaced != NULL)
			AddKey(list, changes[i].replaced->key);
	}
}

/* Erase the keys that are waiting, in all their spellings. */
static void
EraseForgotten(const SrPipeline *pipeline, SrForgottenKeys *keys)
{
	SrHistories histories = SrHistoriesOpen(pipeline->id, NULL, NULL);
	SrEqualKeys *equal = SrEqualKeysOpen(&histories, pipeline);
	List *spellings = NIL;
	ListCell *cell;

	foreach(cell, keys->waiting)
	{
		CHECK_FOR_INTERRUPTS();
		spellings =
			equal == NULL
				? lappend(spellings, lfirst(cell))
				: list_concat(spellings, SrSpellingsOf(equal, lfirst(cell)));
	}
	keys->erased += SrStoreErase(histories.store, spellings);
	keys->has_spellings |= equal != NULL;
	SrHistoriesClose(&histories);
	list_free_deep(keys->waiting);
	keys->waiting = NIL;
}

void
SrAddKeysOfEvents(SrSink *sink, SrSlice *slice, SrForgottenKeys *keys)
{
	KeyList list = {sink->target->context, keys->waiting};

	SrTargetTakeAsItIs(sink->target, slice);
	SrReadSlice(sink, slice, AddKeysOfChanges, &list);
	keys->waiting = list.keys;
	if (list_length(keys->waiting) >= KEYS_AT_ONCE)
		EraseForgotten(sink->target->pipeline, keys);
}

/* Erases the keys that a scan of the histories hands to it */
typedef struct Eraser
{
	SrHistoryStore *store;
	KeyList waiting;
	int64 count;
} Eraser;

static Eraser
NewEraser(SrHistories *histories)
{
	return (Eraser){histories->store, {CurrentMemoryContext}};
}

static void
EraseWaiting(Eraser *eraser)
{
	eraser->count += SrStoreErase(eraser->store, eraser->waiting.keys);
	list_free_deep(eraser->waiting.keys);
	eraser->waiting.keys = NIL;
}

static void
EraseSoon(Eraser *eraser, bytea *key)
{
	AddKey(&eraser->waiting, key);
	if (list_length(eraser->waiting.keys) == KEYS_AT_ONCE)
		EraseWaiting(eraser);
}

typedef struct KeyTest
{
	Eraser eraser;
	SrRowTest *test;
	SrPackedType type; /* of the source's column */
} KeyTest;

/* A plain key was read as text, unless both its columns are bytea. */
static void
EraseIfMatching(bytea *key, const SrStoredHistory *stored, void *arg)
{
	KeyTest *test = arg;
	SrPackedValue packed;
	Datum value;
	bool isnull = false;

	SrReadPacked(VARDATA(key), (char *) key + VARSIZE(key), &packed);
	if (test->type.typid == BYTEAOID && packed.tag != SR_PACKED_BYTES)
		value = CStringGetTextDatum(SrPackedText(&packed));
	else
		value = SrUnpackValue(&packed, &test->type);
	if (SrRowPasses(test->test, &(SrRow){&value, &isnull}))
		EraseSoon(&test->eraser, key);
}

static int64
EraseMatchingKeys(SrHistories *histories, const SrPipeline *pipeline,
				  const SrFilter *condition)
{
	TupleDesc desc = SrFilterDesc(condition);
	KeyTest test = {NewEraser(histories)};

	if (pipeline->key_column == NULL || pipeline->key_format != SR_KEY_PLAIN ||
		pipeline->transform != NULL || desc->natts != 1 ||
		SrFindName(condition->columns, pipeline->key_column) < 0)
		return 0;
	test.test = SrRowTestCreate(condition, desc);
	SrPackedTypeInit(&test.type, TupleDescAttr(desc, 0)->atttypid);
	SrStoreScan(histories->store, NULL, EraseIfMatching, &test);
	EraseWaiting(&test.eraser);
	return test.eraser.count;
}

int64
SrForgetKeys(const SrPipeline *pipeline, SrForgottenKeys *keys,
			 const SrFilter *condition)
{
	SrHistories histories;

	if (keys->waiting != NIL)
		EraseForgotten(pipeline, keys);
	histories = SrHistoriesOpen(pipeline->id, NULL, NULL);
	keys->erased += EraseMatchingKeys(&histories, pipeline, condition);
	if (keys->erased > 0 || keys->has_spellings)
		SrStoreEraseOthers(histories.store);
	SrHistoriesClose(&histories);
	return keys->erased;
}

typedef struct Census
{
	SrHistories histories;
	SrPackedType *types;
	List *positions;
	SrEqualKeys *equal;
	int64 unknown;
} Census;

static bool
IsKnown(Census *census, bytea *key)
{
	ListCell *cell;

	foreach(cell, SrSpellingsOf(census->equal, key))
	{
		if (SrHistoryExists(&census->histories, lfirst(cell)))
			return true;
	}
	return false;
}

static bool
CountIfUnknown(TupleTableSlot *slot, void *arg)
{
	Census *census = arg;
	SrRow row = {slot->tts_values, slot->tts_isnull};

	slot_getallattrs(slot);
	census->unknown +=
		census->positions == NIL ||
		memchr(row.nulls, true, slot->tts_nvalid) != NULL ||
		!IsKnown(census, SrPackKey(&row, census->positions, census->types));
	return true;
}

int64
SrCountUnknownKeys(const SrPipeline *pipeline)
{
	Census census;
	List *names = pipeline->loaded > 0 ? pipeline->target_key : NIL;
	List *columns = NIL;
	ListCell *cell;

	/* Keys of a new type may not find their histories. */
	if (names != NIL && SrKeyWasRetyped(pipeline))
		return SR_CANNOT_COUNT;
	census = (Census){SrHistoriesOpen(pipeline->id, NULL, NULL)};
	foreach(cell, names)
		columns =
			lappend(columns, SrRequireColumn(pipeline->target, lfirst(cell)));
	for (int i = 0; i < list_length(columns); i++)
		census.positions = lappend_int(census.positions, i);
	census.equal = SrEqualKeysOpen(&census.histories, pipeline);
	census.types = SrPackedTypes(SrColumnsDesc(columns));
	SrSqlExecute(&(SrStatement){
		.sql = psprintf("SELECT %s FROM %s", SrQuotedNames(names),
						SrRelationName(pipeline->target)),
		.receive = CountIfUnknown,
		.receive_arg = &census});
	SrHistoriesClose(&census.histories);
	return census.unknown;
}

/* TRUNCATE gives each table a new file, and so do some harmless commands. */
static char *
FilesOf(Oid target)
{
	uint64 hash = 0;
	ListCell *cell;

	foreach(cell, find_all_inheritors(target, NoLock, NULL))
	{
		HeapTuple tuple = SearchSysCache1(RELOID, lfirst_oid(cell));

		if (!HeapTupleIsValid(tuple))
			continue;
		hash = hash_combine64(hash,
							  ((Form_pg_class) GETSTRUCT(tuple))->relfilenode);
		ReleaseSysCache(tuple);
	}
	return psprintf("%llx", (unsigned long long) hash);
}

static void
EraseIfWritten(const SrHistory *history, void *arg)
{
	if ((history->newest->flags & SR_POSITION_DELETE) == 0)
		EraseSoon(arg, history->key);
}

/*
 * Deleted keys stay known, so that a replay does not bring their rows back.
 * Without the test of the files, a target that events keep emptying would have
 * all its histories read in each batch.
 */
void
SrNoticeTruncation(const SrTargetTable *target, const SrOrder *order)
{
	SrPipeline *pipeline = target->pipeline;
	char *files;

	/* A transform's table is made only once a schema is known. */
	if (!OidIsValid(pipeline->target))
		return;
	files = FilesOf(pipeline->target);
	if (pipeline->target_files != NULL &&
		strcmp(files, pipeline->target_files) == 0)
		return;
	if (pipeline->loaded > 0 && !SrFamilyHasRows(pipeline->target))
	{
		SrHistories histories =
			SrHistoriesOpen(pipeline->id, target->desc, order);
		Eraser eraser = NewEraser(&histories);

		SrHistoriesScan(&histories, EraseIfWritten, &eraser);
		EraseWaiting(&eraser);
		SrHistoriesClose(&histories);
	}
	pipeline->target_files = MemoryContextStrdup(target->context, files);
	SrPipelineUpdate(pipeline);
	CommandCounterIncrement();
}
