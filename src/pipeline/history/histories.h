/*
 * histories.h
 *		Reading and writing keys' histories, and deleted rows.
 *
 * The empty key has the history of truncations.  The key that is a packed null
 * holds the row that the very last event deleted, in case a change of key has
 * been cut in two by the end of a batch.  Other keys that start with a null
 * hold one half of such a change until the other comes (see key_change.h), or
 * list the spellings of keys (see equal_keys.h).
 */
#ifndef SR_PIPELINE_HISTORY_HISTORIES_H
#define SR_PIPELINE_HISTORY_HISTORIES_H

#include "pipeline/history/history.h"

/* Columns and order may be NULL if no position is to be read or written. */
typedef struct SrHistories
{
	SrHistoryStore *store;
	TupleDesc columns;
	const SrOrder *order;
	StringInfoData buffer;
} SrHistories;

/* A row as it was just before a delete */
typedef struct SrDeletedRow
{
	const SrPosition *position; /* NULL if there is none */
	SrRow row;
} SrDeletedRow;

extern bytea *SrTruncationKey(void);

/* Only the holder of the pipeline's ExclusiveLock may use these. */
extern SrHistories SrHistoriesOpen(int32 pipeline, TupleDesc columns,
								   const SrOrder *order);
extern void SrHistoriesClose(SrHistories *histories);
extern SrHistory SrHistoryRead(SrHistories *histories, bytea *key);

/* Writes it if it has changed.  To write it again, read it again. */
extern void SrHistoryWrite(SrHistories *histories, SrHistory *history);

extern bool SrHistoryExists(SrHistories *histories, bytea *key);

/* Calls back with the history of each real key, as SrStoreScan does. */
typedef void (*SrHistoryCallback)(const SrHistory *history, void *arg);
extern void SrHistoriesScan(SrHistories *histories, SrHistoryCallback callback,
							void *arg);

/* Without a link, these are for the row that the last event deleted. */
extern SrDeletedRow SrDeletedRowRead(SrHistories *histories, bytea *link);
extern void SrDeletedRowWrite(SrHistories *histories, bytea *link,
							  const SrDeletedRow *deleted);

#endif
