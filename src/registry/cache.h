/*
 * cache.h
 *		The schemas that this process has met, and the ids that had none.
 */
#ifndef SR_CACHE_H
#define SR_CACHE_H

#include "datatype/timestamp.h"
#include "lib/ilist.h"

#include "registry/registry.h"

/* How long a registry is not asked again after it failed to satisfy */
#define SR_RETRY_INTERVAL_MS 30000

typedef enum SrOrigin
{
	SR_ORIGIN_REMOTE,
	SR_ORIGIN_EMBEDDED,
	SR_ORIGIN_COPY
} SrOrigin;

typedef struct SrCacheKey
{
	const char *identity; /* empty while no remote registry is set */
	SrSchemaKey schema;
} SrCacheKey;

typedef struct SrCacheEntry
{
	SrCacheKey key;
	SrOrigin origin;
	SrDefinition definition; /* its text is NULL if none was to be had */
	const SrSchema *schema;	 /* NULL if the key makes a bad row, */
	SrError error;			 /* for this reason */

	/* The rest is the cache's own. */
	MemoryContext context; /* holds the entry and all that it points to */
	Size bytes;
	dlist_node lru;
	bool listed; /* can be found; if not, it waits for its last pin */
	int64 pins;
	uint64 epoch;
	TimestampTz loaded_at;
	int64 fetches;
} SrCacheEntry;

/* What a loader found */
typedef struct SrLoaded
{
	SrOrigin origin;
	SrDefinition definition; /* leave the text NULL, and fill the error, */
	SrError error;			 /* to have a failure remembered */
} SrLoaded;

/* Runs in a short-lived memory context.  What it raises is not remembered. */
typedef void (*SrLoader)(const SrCacheKey *key, const void *arg,
						 SrLoaded *loaded);

/*
 * Advances whenever the tables change or the cache is cleared.  What was read
 * from the tables holds only for the epoch in which the read began.
 */
extern uint64 sr_cache_epoch;

extern void SrCacheInit(void);

/* Unless it is pinned, the entry is valid only until the next call here. */
extern SrCacheEntry *SrCacheGet(const SrCacheKey *key, SrLoader loader,
								const void *arg);

/* Keep the entry valid until the owner is reset or deleted. */
extern void SrCachePin(SrCacheEntry *entry, MemoryContext owner);

/* Let the next SrCacheGet load the key anew. */
extern void SrCacheForget(const SrCacheKey *key);

/* Forget what came from the tables, and all failures.  Cannot fail. */
extern void SrCacheAdvanceEpoch(void);

extern void SrCacheClear(void);

/* The SrCacheEntries that are in force, the most recently used first */
extern List *SrCacheEntries(void);

#endif
