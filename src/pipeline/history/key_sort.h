/*
 * key_sort.h
 *		Sorting packed keys, in the order of bytea.
 */
#ifndef SR_PIPELINE_HISTORY_KEY_SORT_H
#define SR_PIPELINE_HISTORY_KEY_SORT_H

typedef struct SrSortedKey
{
	bytea *key;
	void *owner; /* for the caller */
	uint64 word; /* for the sort */
} SrSortedKey;

/* All keys must have the same number of values, so none starts with another. */
extern void SrSortKeys(SrSortedKey *keys, int count);

#endif
