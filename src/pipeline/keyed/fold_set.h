/*
 * fold_set.h
 *		The folds of all the keys that a group of changes has.
 *
 * They are kept in the order of their keys' bytes.  That is the order in which
 * histories are stored, and close to that of the target's index.
 */
#ifndef SR_PIPELINE_KEYED_FOLD_SET_H
#define SR_PIPELINE_KEYED_FOLD_SET_H

#include "pipeline/history/equal_keys.h"
#include "pipeline/keyed/fold.h"

/*
 * Changes lie in memory in the order of landing, and folds in that of keys.  A
 * loop over one kind prefetches the other kind, so many steps ahead.
 */
#define SR_PREFETCH_STEPS 4

/* How many bytes of a key to prefetch */
#define SR_USUAL_KEY_SIZE 48

typedef struct SrFoldSet
{
	SrHistories *histories;
	SrFold *folds;
	int count;
} SrFoldSet;

/*
 * Give each change that has a key its fold, with the key's stored history.
 * Equal is NULL if each key has one spelling.
 */
extern SrFoldSet SrFoldSetRead(SrHistories *histories, SrEqualKeys *equal,
							   SrChange *changes, int count);

/* Write the histories that have changed. */
extern void SrFoldSetWrite(const SrFoldSet *set);

/* The same, for a set that goes on.  Scans of the histories then see them. */
extern void SrFoldSetSave(SrFoldSet *set);

#endif
