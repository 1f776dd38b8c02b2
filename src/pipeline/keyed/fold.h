/*
 * fold.h
 *		What one key's events add up to: at most one write to its row.
 */
#ifndef SR_PIPELINE_KEYED_FOLD_H
#define SR_PIPELINE_KEYED_FOLD_H

#include "pipeline/history/history.h"
#include "pipeline/keyed/merge.h"

typedef struct SrFold
{
	SrHistory history;
	int writes; /* how often its row has been written */

	/* What has yet to be written */
	SrMergeAction action;
	SrRow row;
	bool *keep;		   /* columns to leave as stored; NULL for none */
	List *rows;		   /* as in SrChange */
	bool *shared;	   /* likewise */
	bool after_delete; /* the row is another than the stored one */
} SrFold;

/* A change is folded again after a rollback, so its own row must not change. */
extern SrRow SrCopyRow(const SrRow *row, int count);

/* For the key's newest event.  Previous is the one that was newest before. */
extern void SrFoldNewest(SrFold *fold, const SrChange *change,
						 const SrPosition *previous, int count);

/* Whether all events after this late one have left a column unchanged */
extern bool SrFoldAwaits(const SrFold *fold, const SrOrder *order,
						 const SrPosition *position, int column);

/* For any other event.  Returns whether it has any effect. */
extern bool SrFoldLate(SrFold *fold, const SrOrder *order,
					   const SrChange *change, int count);

#endif
