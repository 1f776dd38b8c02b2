/*
 * cache.c
 *		The schemas that this process has met, and the ids that had none.
 *
 * An entry is built in a memory context of its own under a scratch one, and
 * moves into the cache only when it is whole.  Users pin it through a reset
 * callback on their own context, so an error cannot leak a pin.  An entry that
 * is evicted or replaced while pinned is freed with its last pin.
 */
#include "postgres.h"

#include <limits.h>

#include "common/hashfn.h"
#include "utils/guc.h"
#include "utils/hsearch.h"
#include "utils/memutils.h"
#include "utils/timestamp.h"

#include "registry/cache.h"
#include "registry/resolver.h"

typedef struct Slot
{
	SrCacheKey key; /* the identity points into the entry */
	SrCacheEntry *entry;
} Slot;

uint64 sr_cache_epoch;
uint64 sr_resolver_generation;

static int max_cache_size = 64 * 1024;

static MemoryContext cache_context;
static HTAB *slots;
static dlist_head by_recent_use = DLIST_STATIC_INIT(by_recent_use);
static Size listed_bytes;

void
SrCacheInit(void)
{
	DefineCustomIntVariable("schema_registry.max_cache_size",
							"Memory that each process may keep schemas in.",
							NULL, &max_cache_size, max_cache_size, 64,
							MAX_KILOBYTES, PGC_SUSET, GUC_UNIT_KB, NULL, NULL,
							NULL);
}

void
SrResolverInvalidate(void)
{
	sr_resolver_generation++;
}

void
SrCacheAdvanceEpoch(void)
{
	sr_cache_epoch++;
	SrResolverInvalidate();
}

static uint32
HashKey(const void *key, Size size)
{
	return hash_bytes(
		(const unsigned char *) &((const SrCacheKey *) key)->schema,
		sizeof(SrSchemaKey));
}

static int
CompareKeys(const void *left, const void *right, Size size)
{
	const SrCacheKey *a = left;
	const SrCacheKey *b = right;

	return memcmp(&a->schema, &b->schema, sizeof(SrSchemaKey)) != 0 ||
		   strcmp(a->identity, b->identity) != 0;
}

static SrCacheEntry *
FindEntry(const SrCacheKey *key)
{
	Slot *slot;

	if (cache_context == NULL)
		cache_context = AllocSetContextCreate(
			TopMemoryContext, "schema_registry cache", ALLOCSET_SMALL_SIZES);
	if (slots == NULL)
	{
		HASHCTL control = {.keysize = sizeof(SrCacheKey),
						   .entrysize = sizeof(Slot),
						   .hash = HashKey,
						   .match = CompareKeys,
						   .hcxt = cache_context};

		slots = hash_create("schema_registry cache index", 64, &control,
							HASH_ELEM | HASH_FUNCTION | HASH_COMPARE |
								HASH_CONTEXT);
	}
	slot = hash_search(slots, key, HASH_FIND, NULL);
	return slot != NULL ? slot->entry : NULL;
}

/* What a remote registry has said an id means is taken to hold for good. */
static bool
IsInForce(const SrCacheEntry *entry)
{
	if (entry->definition.text == NULL)
		return entry->epoch == sr_cache_epoch &&
			   !TimestampDifferenceExceeds(entry->loaded_at,
										   GetCurrentTimestamp(),
										   SR_RETRY_INTERVAL_MS);
	return entry->origin == SR_ORIGIN_REMOTE || entry->epoch == sr_cache_epoch;
}

static void
Unlist(SrCacheEntry *entry)
{
	hash_search(slots, &entry->key, HASH_REMOVE, NULL);
	dlist_delete(&entry->lru);
	listed_bytes -= entry->bytes;
	entry->listed = false;
	if (entry->pins == 0)
		MemoryContextDelete(entry->context);
}

static void
Unpin(void *arg)
{
	SrCacheEntry *entry = arg;

	if (--entry->pins == 0 && !entry->listed)
		MemoryContextDelete(entry->context);
}

void
SrCachePin(SrCacheEntry *entry, MemoryContext owner)
{
	MemoryContextCallback *callback =
		MemoryContextAlloc(owner, sizeof(MemoryContextCallback));

	callback->func = Unpin;
	callback->arg = entry;
	MemoryContextRegisterResetCallback(owner, callback);
	entry->pins++;
}

/* The newest entry stays, whatever its size. */
static void
EvictToFit(const SrCacheEntry *newest)
{
	while (listed_bytes > (Size) max_cache_size * 1024)
	{
		SrCacheEntry *oldest =
			dlist_tail_element(SrCacheEntry, lru, &by_recent_use);

		if (oldest == newest)
			break;
		if (oldest->pins > 0)
			SrResolverInvalidate();
		Unlist(oldest);
	}
}

static void
Publish(SrCacheEntry *entry)
{
	SrCacheEntry *previous = FindEntry(&entry->key);
	Slot *slot;

	if (previous != NULL)
	{
		entry->fetches += previous->fetches;
		Unlist(previous);
	}
	slot = hash_search(slots, &entry->key, HASH_ENTER, NULL);

	/* Nothing below can fail. */
	slot->entry = entry;
	MemoryContextSetParent(entry->context, cache_context);
	entry->bytes = MemoryContextMemAllocated(entry->context, true);
	entry->listed = true;
	listed_bytes += entry->bytes;
	dlist_push_head(&by_recent_use, &entry->lru);
	EvictToFit(entry);
}

static void
FillEntry(SrCacheEntry *entry, const SrLoaded *loaded)
{
	entry->origin = loaded->origin;
	entry->fetches = loaded->origin != SR_ORIGIN_COPY;
	entry->loaded_at = GetCurrentTimestamp();
	if (loaded->definition.text == NULL)
	{
		entry->error = SrErrorCopy(&loaded->error);
		return;
	}
	entry->schema =
		SrSchemaParse(&loaded->definition, SR_LENIENT, &entry->error);
	if (entry->schema != NULL)
		entry->definition = entry->schema->definition;
	else
		entry->definition = SrDefinitionCopy(&loaded->definition);
}

static SrCacheEntry *
LoadEntry(const SrCacheKey *key, SrLoader loader, const void *arg)
{
	MemoryContext scratch = AllocSetContextCreate(
		CurrentMemoryContext, "schema_registry fetch", ALLOCSET_DEFAULT_SIZES);
	MemoryContext previous = MemoryContextSwitchTo(scratch);
	uint64 epoch = sr_cache_epoch;
	SrLoaded loaded = {0};
	SrCacheEntry *entry;

	loader(key, arg, &loaded);

	MemoryContextSwitchTo(AllocSetContextCreate(
		scratch, "schema_registry schema", ALLOCSET_START_SMALL_SIZES));
	entry = palloc0(sizeof(SrCacheEntry));
	entry->context = CurrentMemoryContext;
	entry->key = (SrCacheKey){pstrdup(key->identity), key->schema};
	entry->epoch = epoch;
	FillEntry(entry, &loaded);

	MemoryContextSwitchTo(previous);
	Publish(entry);
	MemoryContextDelete(scratch);
	return entry;
}

SrCacheEntry *
SrCacheGet(const SrCacheKey *key, SrLoader loader, const void *arg)
{
	SrCacheEntry *entry = FindEntry(key);

	if (entry != NULL && IsInForce(entry))
		dlist_move_head(&by_recent_use, &entry->lru);
	else
		entry = LoadEntry(key, loader, arg);
	return entry;
}

void
SrCacheForget(const SrCacheKey *key)
{
	SrCacheEntry *entry = FindEntry(key);

	if (entry != NULL)
		Unlist(entry);
}

void
SrCacheClear(void)
{
	while (!dlist_is_empty(&by_recent_use))
		Unlist(dlist_head_element(SrCacheEntry, lru, &by_recent_use));
	SrCacheAdvanceEpoch();
}

List *
SrCacheEntries(void)
{
	List *entries = NIL;
	dlist_iter iterator;

	dlist_foreach(iterator, &by_recent_use)
	{
		SrCacheEntry *entry = dlist_container(SrCacheEntry, lru, iterator.cur);

		if (IsInForce(entry))
			entries = lappend(entries, entry);
	}
	return entries;
}
