/*
 * pending.h
 *		The folds and truncations that have yet to reach the target.
 */
#ifndef SR_PIPELINE_KEYED_PENDING_H
#define SR_PIPELINE_KEYED_PENDING_H

#include "pipeline/keyed/fold_set.h"

typedef struct SrPending
{
	const SrTargetTable *target;
	const SrOrder *order;
	SrMerge *merge;
	SrFoldSet set;
	List *folds; /* those that have something to write, in order */

	SrHistory truncations;
	bool must_truncate;
} SrPending;

static inline bool
SrIsTruncated(const SrPending *pending, const SrPosition *position)
{
	return pending->truncations.newest != &sr_origin &&
		   SrHistoryIsPast(&pending->truncations, pending->order, position);
}

/* Returns whether it has any effect. */
extern bool SrAddTruncation(SrPending *pending, const SrPosition *position);

/* Bring the target up to the events so far, if the next one needs that. */
extern void SrFlushBefore(SrPending *pending, const SrChange *next);

/* Bring it up to them in any case, after the last event. */
extern void SrFlushAll(SrPending *pending);

/* The row that a change's key has after the events so far, or NULL */
extern SrRow *SrCurrentRow(SrPending *pending, const SrChange *change);

#endif
