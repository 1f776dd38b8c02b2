/*
 * merge.h
 *		Writing keyed rows to the target, with the current user's rights.
 */
#ifndef SR_PIPELINE_KEYED_MERGE_H
#define SR_PIPELINE_KEYED_MERGE_H

#include "pipeline/keyed/merge_plan.h"

typedef enum SrMergeAction
{
	SR_MERGE_NONE,
	SR_MERGE_WRITE, /* insert or update */
	SR_MERGE_PATCH, /* update, if there is a row */
	SR_MERGE_DELETE
} SrMergeAction;

typedef struct SrMerge SrMerge;

/* One of the rows that a key has in the table */
typedef struct SrStoredRow
{
	SrRow row;
	Oid table;
	ItemPointerData at;
	bool is_paired; /* for the caller */
} SrStoredRow;

/* The target must be described, and have its key.  See SrTargetShapeOf. */
extern SrMerge *SrMergeCreate(const SrTargetTable *target,
							  bool gives_many_rows);

extern const SrTargetShape *SrMergeShape(const SrMerge *merge);

/* Whether it has planned a statement, which lasts only until the commit */
extern bool SrMergeHasPlans(const SrMerge *merge);

/* How often SrMergeApply has written */
extern int64 SrMergeCount(const SrMerge *merge);

/*
 * Read the stored row that has another's key, if there is one.  Its carried
 * columns are left null.
 */
extern bool SrMergeFetch(SrMerge *merge, const SrRow *key, SrRow *stored);

/* Begin, add rows with distinct keys, then end in one of two ways. */
extern void SrMergeBegin(SrMerge *merge);

/*
 * Begin so if rows may be written as they are added: for SrMergeApplyAt if the
 * shape has has_many_rows, and otherwise for SrMergeApply.
 */
extern void SrMergeBeginWrites(SrMerge *merge);

/* An update leaves alone the columns in keep, which may be NULL. */
extern void SrMergeAdd(SrMerge *merge, SrMergeAction action, const SrRow *row,
					   const bool *keep);
extern void SrMergeApply(SrMerge *merge);
extern void SrMergeDeleteOthers(SrMerge *merge);

/*
 * The rest is for a shape with has_many_rows.  This is a third way to end: it
 * gives a list of SrStoredRows for each key that was added.
 */
extern void SrMergeLockRows(SrMerge *merge, List **stored);

/* Add a change to just one row that is locked, or with NULL a new row. */
extern void SrMergeAddAt(SrMerge *merge, SrMergeAction action, const SrRow *row,
						 const bool *keep, SrStoredRow *stored);
extern void SrMergeApplyAt(SrMerge *merge);

#endif
