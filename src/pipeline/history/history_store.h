/*
 * history_store.h
 *		Where the bytes of keys' histories are kept.
 *
 * A batch with few keys gives each a row of sr_pipeline_key.  One with many
 * writes them all as a segment (see segment_stack.h), and deletes their rows.
 * So if a key has a row, that is its history, whatever the segments have.
 *
 * A real key is what key.c packs.  The others are empty or start with a packed
 * null, and are always in rows; histories.h says what they hold.
 */
#ifndef SR_PIPELINE_HISTORY_HISTORY_STORE_H
#define SR_PIPELINE_HISTORY_HISTORY_STORE_H

#include "pipeline/history/segment.h"

/* Where a history was when it was read */
typedef struct SrHistoryPlace
{
	ItemPointerData row; /* invalid unless it has one */
	int16 version;		 /* 0 for a key that has no history */
} SrHistoryPlace;

typedef struct SrStoredHistory
{
	SrEntry entry;
	SrHistoryPlace place;
} SrStoredHistory;

typedef struct SrHistoryStore SrHistoryStore;

/* Needs the pipeline's ExclusiveLock.  Close in the same subtransaction. */
extern SrHistoryStore *SrStoreOpen(int32 pipeline);
extern void SrStoreClose(SrHistoryStore *store);

/* The result is a copy.  It sees what earlier commands wrote. */
extern SrStoredHistory SrStoreRead(SrHistoryStore *store, bytea *key);

/* To write a key again, read it again. */
extern void SrStoreWrite(SrHistoryStore *store, bytea *key,
						 SrHistoryPlace place, SrSpan positions,
						 SrSpan columns);

/*
 * A pass either reads or writes up to "count" real keys, in ascending order.
 * That is much quicker than one at a time.
 */
extern void SrStoreBeginPass(SrHistoryStore *store, int count);
extern void SrStoreEndPass(SrHistoryStore *store);

/*
 * Without a prefix, calls back with each real key.  With one, calls back with
 * each of the other keys that starts with it.  The key, and whatever the
 * callback allocates, are freed after each call.
 */
typedef void (*SrStoredCallback)(bytea *key, const SrStoredHistory *stored,
								 void *arg);
extern void SrStoreScan(SrHistoryStore *store, bytea *prefix,
						SrStoredCallback callback, void *arg);

/*
 * Returns how many of the keys had a history.  They may repeat, and the list is
 * sorted.  A scan's callback may erase keys that the scan has come to.
 */
extern int64 SrStoreErase(SrHistoryStore *store, List *keys);

/* For a key that is not a real one */
extern void SrStoreDeleteRow(SrHistoryStore *store, SrHistoryPlace place);

/* Erase all keys that start with a null, since they hold users' values too. */
extern void SrStoreEraseOthers(SrHistoryStore *store);

#endif
