/*
 * keep.c
 *		Storing a copy of a schema that is in use, and keeping it true.
 */
#include "postgres.h"

#include "access/xact.h"
#include "common/hashfn.h"
#include "miscadmin.h"
#include "storage/lock.h"
#include "utils/memutils.h"
#include "utils/timestamp.h"

#include "registry/keep.h"
#include "registry/recheck.h"
#include "registry/resolver.h"
#include "registry/stored.h"

/* Tells our advisory locks from those of the SQL functions: 1 and 2 */
#define COPY_LOCK_KIND 0x5352

/* Whether the registry has sent the entry so lately that asking is idle */
static bool
IsFresh(const SrCacheEntry *entry)
{
	return entry->origin == SR_ORIGIN_REMOTE &&
		   entry->loaded_at >= GetCurrentStatementStartTimestamp() &&
		   !TimestampDifferenceExceeds(entry->loaded_at, GetCurrentTimestamp(),
									   SR_RETRY_INTERVAL_MS);
}

/*
 * Inserting would wait for any transaction that has stored the key and not yet
 * ended, so look for its row first.  The lock covers only the moment between
 * the look and the insert: one for each key until commit would fill the table.
 */
static SrStoreResult
Insert(const SrCacheEntry *entry, const char *stored_name, bool automatic)
{
	bool wait = !automatic;
	SrSchemaKey key = entry->key;
	SrStoreResult result = SR_STORE_BUSY;
	LOCKTAG tag;

	SET_LOCKTAG_ADVISORY(tag, MyDatabaseId, 0,
						 hash_bytes((const unsigned char *) &key, sizeof(key)),
						 COPY_LOCK_KIND);
	if (LockAcquire(&tag, ExclusiveLock, false, !wait) == LOCKACQUIRE_NOT_AVAIL)
		return result;
	if (wait || !SrIsBeingStored(&key, stored_name))
		result = SrInsertCopy(&key, stored_name, &entry->definition, automatic)
					 ? SR_STORE_ADDED
					 : SR_STORE_PRESENT;
	LockRelease(&tag, ExclusiveLock, false);
	return result;
}

static SrStoreResult
Store(const SrRegistries *registries, const SrSchemaKey *key, bool automatic)
{
	const SrCacheEntry *entry;

	if (SrHasCopy(registries, key))
		return SR_STORE_PRESENT;

	/* With no remote registry set, this raises an error. */
	entry = SrResolveEntry(SrResolvingRemote(registries, key), key);
	if (entry->definition.text == NULL)
		return SR_STORE_UNKNOWN;
	return Insert(entry, pstrdup(entry->stored_name), automatic);
}

SrStoreResult
SrStoreCopy(const SrRegistries *registries, const SrSchemaKey *key)
{
	return Store(registries, key, false);
}

void
SrCheckSchemaUnchanged(const SrRegistries *registries, const SrSchemaKey *key)
{
	const SrRegistry *remote = SrRemoteFor(registries, key->kind);
	const SrCacheEntry *entry;

	if (!SrCanRecheck(remote, key))
		return;

	/* Only SrCacheAdd evicts entries, so this one outlasts the request. */
	entry = SrResolveEntry(remote, key);
	if (entry->definition.text != NULL && !IsFresh(entry))
		SrRecheck(remote, key, &entry->definition);
}

void
SrCheckCopyUnchanged(const SrRegistries *registries, const SrSchemaKey *key)
{
	if (key->kind == SR_FRAME_CONFLUENT_ID && SrHasCopy(registries, key))
		SrCheckSchemaUnchanged(registries, key);
}

void
SrKeepSchema(const SrRegistries *registries, const SrSchemaKey *key)
{
	MemoryContext caller;

	if (!SrKeyIsRegistered(key))
		return;
	caller = MemoryContextSwitchTo(AllocSetContextCreate(
		CurrentMemoryContext, "schema_registry copy", ALLOCSET_DEFAULT_SIZES));
	SrCheckSchemaUnchanged(registries, key);
	Store(registries, key, true);
	MemoryContextDelete(MemoryContextSwitchTo(caller));
}
