/*
 * fold_set.c
 *		The folds of all the keys that a group of changes has.
 */
#include "postgres.h"

#include "access/xact.h"
#include "miscadmin.h"

#include "base/bytes.h"
#include "pipeline/history/key_sort.h"
#include "pipeline/keyed/fold_set.h"

static SrSortedKey
KeyOf(SrChange *change, SrEqualKeys *equal)
{
	return (SrSortedKey){equal != NULL ? SrHistoryKeyOf(equal, change->key)
									   : change->key,
						 change};
}

/* Returns how many there are, with those that the changes replace. */
static int
ListKeys(SrChange *changes, int count, SrEqualKeys *equal, SrSortedKey *keys)
{
	int listed = 0;

	for (SrChange *change = changes; change < changes + count; change++)
	{
		if (change->key != NULL)
			keys[listed++] = KeyOf(change, equal);
		if (change->replaced != NULL)
			keys[listed++] = KeyOf(change->replaced, equal);
	}
	return listed;
}

SrFoldSet
SrFoldSetRead(SrHistories *histories, SrEqualKeys *equal, SrChange *changes,
			  int count)
{
	SrSortedKey *keys = palloc(2 * sizeof(SrSortedKey) * count);
	int key_count = ListKeys(changes, count, equal, keys);
	SrFoldSet set = {histories, palloc(key_count * sizeof(SrFold))};
	SrFold *fold = NULL;

	SrSortKeys(keys, key_count);
	SrStoreBeginPass(histories->store, key_count);
	for (int i = 0; i < key_count; i++)
	{
		bytea *key = keys[i].key;

		CHECK_FOR_INTERRUPTS();
		if (i + 2 * SR_PREFETCH_STEPS < key_count)
		{
			const SrSortedKey *ahead = &keys[i + 2 * SR_PREFETCH_STEPS];

			SrPrefetch(ahead->key, SR_USUAL_KEY_SIZE);
			SrPrefetch((const void *) &((SrChange *) ahead->owner)->fold, 1);
		}
		if (fold == NULL ||
			SrCompareSpans(SrSpanOf(fold->history.key), SrSpanOf(key)) != 0)
		{
			fold = &set.folds[set.count++];
			*fold = (SrFold){SrHistoryRead(histories, key)};
		}
		((SrChange *) keys[i].owner)->fold = fold;
	}
	SrStoreEndPass(histories->store);
	pfree(keys);
	return set;
}

void
SrFoldSetWrite(const SrFoldSet *set)
{
	int changed = 0;

	for (int i = 0; i < set->count; i++)
		changed += set->folds[i].history.changed;
	SrStoreBeginPass(set->histories->store, changed);
	for (int i = 0; i < set->count; i++)
	{
		CHECK_FOR_INTERRUPTS();
		if (i + SR_PREFETCH_STEPS < set->count)
		{
			const SrHistory *ahead = &set->folds[i + SR_PREFETCH_STEPS].history;

			SrPrefetch(ahead->key, SR_USUAL_KEY_SIZE);
			SrPrefetch(ahead->newest, SrPositionSize(set->histories->order));
		}
		SrHistoryWrite(set->histories, &set->folds[i].history);
	}
	SrStoreEndPass(set->histories->store);
}

void
SrFoldSetSave(SrFoldSet *set)
{
	List *changed = NIL;
	ListCell *cell;

	for (int i = 0; i < set->count; i++)
	{
		if (set->folds[i].history.changed)
			changed = lappend(changed, &set->folds[i].history);
	}
	SrFoldSetWrite(set);
	CommandCounterIncrement();

	/* A history can be written again only once its new place is known. */
	SrStoreBeginPass(set->histories->store, list_length(changed));
	foreach(cell, changed)
	{
		SrHistory *history = lfirst(cell);

		*history = SrHistoryRead(set->histories, history->key);
	}
	SrStoreEndPass(set->histories->store);
	list_free(changed);
}
