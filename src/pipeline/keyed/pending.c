/*
 * pending.c
 *		The folds and truncations that have yet to reach the target.
 */
#include "postgres.h"

#include "access/xact.h"

#include "base/bytes.h"
#include "pipeline/keyed/pending.h"
#include "pipeline/keyed/replace.h"

/*
 * Each version of a row slows down the transaction's next look at its key.  So
 * past this many, a key's events are folded even if the target should see each.
 */
#define MAX_WRITES_PER_KEY 100

#define MAX_PREFETCHED_BYTES 2048

bool
SrAddTruncation(SrPending *pending, const SrPosition *position)
{
	bool changed_before = pending->truncations.changed;
	bool is_new;

	pending->truncations.changed = false;
	(void) SrHistoryAdd(&pending->truncations, pending->order, &position);
	is_new = pending->truncations.changed && pending->merge != NULL;
	pending->truncations.changed |= changed_before;
	pending->must_truncate |= is_new;
	return is_new;
}

typedef struct Truncation
{
	SrPending *pending;
	SrPackedType *types; /* of the target's descriptor */
} Truncation;

/* Keep the row of a key whose newest event comes after all truncations. */
static void
SpareKey(const SrHistory *history, void *arg)
{
	const Truncation *truncation = arg;
	SrPending *pending = truncation->pending;
	SrRow row = SrNullRow(pending->target->desc->natts);
	const char *at = VARDATA(history->key);
	const char *end = (char *) history->key + VARSIZE(history->key);
	ListCell *cell;

	if (SrIsTruncated(pending, history->newest))
		return;
	foreach(cell, pending->target->key_positions)
	{
		int position = lfirst_int(cell);
		SrPackedValue value;

		at = SrReadPacked(at, end, &value);
		row.values[position] =
			SrUnpackValue(&value, &truncation->types[position]);
		row.nulls[position] = false;
	}
	SrMergeAdd(pending->merge, SR_MERGE_NONE, &row, NULL);
}

/* One pass serves all the truncations since the last flush. */
static void
Truncate(SrPending *pending)
{
	SrFoldSet *set = &pending->set;

	for (int i = 0; i < set->count; i++)
	{
		if (SrIsTruncated(pending, set->folds[i].history.newest))
			set->folds[i].action = SR_MERGE_NONE;
	}
	SrFoldSetSave(set);
	SrMergeBegin(pending->merge);
	SrHistoriesScan(
		set->histories, SpareKey,
		&(Truncation){pending, SrPackedTypes(pending->target->desc)});
	SrMergeDeleteOthers(pending->merge);
	pending->must_truncate = false;
}

/* A row that is deleted and made again gets defaults in its own columns. */
static void
DeleteReplacedRows(SrPending *pending)
{
	ListCell *cell;

	SrMergeBegin(pending->merge);
	foreach(cell, pending->folds)
	{
		SrFold *fold = lfirst(cell);

		if (fold->after_delete && fold->action == SR_MERGE_WRITE)
			SrMergeAdd(pending->merge, SR_MERGE_DELETE, &fold->row, NULL);
	}
	SrMergeApply(pending->merge);
}

/* A row's strings lie in memory between the row and its position. */
static void
PrefetchRow(const SrFold *fold)
{
	Size size = (uintptr_t) fold->history.newest - (uintptr_t) fold->row.values;

	SrPrefetch(fold->row.values, Min(size, MAX_PREFETCHED_BYTES));
}

/* A plain key may still be in the slice, far from the rest of its row. */
static void
PrefetchKey(const SrTargetTable *target, const SrFold *fold)
{
	int position = linitial_int(target->key_positions);

	if (fold->action != SR_MERGE_NONE &&
		!TupleDescAttr(target->desc, position)->attbyval)
		SrPrefetch(DatumGetPointer(fold->row.values[position]),
				   SR_USUAL_KEY_SIZE);
}

static void
WriteRows(SrPending *pending)
{
	ListCell *cell;

	SrMergeBeginWrites(pending->merge);
	foreach(cell, pending->folds)
	{
		SrFold *fold = lfirst(cell);

		if (foreach_current_index(cell) + 3 < list_length(pending->folds))
		{
			PrefetchRow(lfirst(cell + 3));
			PrefetchKey(pending->target, lfirst(cell + 1));
		}
		if (fold->action != SR_MERGE_NONE)
			SrMergeAdd(pending->merge, fold->action, &fold->row, fold->keep);
	}
	SrMergeApply(pending->merge);
}

/* Bring the target up to the events so far. */
static void
Flush(SrPending *pending)
{
	ListCell *cell;

	if (pending->must_truncate)
		Truncate(pending);
	if (pending->folds == NIL)
		return;
	if (SrMergeShape(pending->merge)->has_own_columns ||
		SrMergeShape(pending->merge)->identities != NIL)
		DeleteReplacedRows(pending);
	if (SrMergeShape(pending->merge)->has_many_rows)
		SrReplaceRows(pending->target, pending->merge, pending->folds);
	else
		WriteRows(pending);
	foreach(cell, pending->folds)
	{
		SrFold *fold = lfirst(cell);

		*fold = (SrFold){fold->history, fold->writes + 1};
	}
	list_free(pending->folds);
	pending->folds = NIL;
}

/*
 * Whether a fold's write must reach the target before the key's next event.
 * The screen has tested the row by itself, but not against other rows or
 * triggers.  Starting a statement costs too much on many partitions to do it
 * for their triggers.
 */
static bool
MustWriteFirst(const SrPending *pending, const SrFold *fold,
			   const SrChange *next)
{
	const SrTargetShape *shape = SrMergeShape(pending->merge);

	return fold->action != SR_MERGE_NONE &&
		   (fold->action != SR_MERGE_DELETE ||
			next->action != SR_ACTION_DELETE) &&
		   fold->writes < MAX_WRITES_PER_KEY &&
		   (shape->has_other_unique ||
			(shape->has_triggers && !shape->is_partitioned));
}

void
SrFlushBefore(SrPending *pending, const SrChange *next)
{
	if (MustWriteFirst(pending, next->fold, next))
		Flush(pending);
}

/* Rows in the order of their keys find the index's pages in the cache. */
static void
SortFolds(SrPending *pending)
{
	SrFoldSet *set = &pending->set;

	pending->folds = list_truncate(pending->folds, 0);
	for (int i = 0; i < set->count; i++)
	{
		if (set->folds[i].action != SR_MERGE_NONE)
			pending->folds = lappend(pending->folds, &set->folds[i]);
	}
}

void
SrFlushAll(SrPending *pending)
{
	if (pending->folds != NIL && !SrMergeShape(pending->merge)->sees_order)
		SortFolds(pending);
	Flush(pending);
}

SrRow *
SrCurrentRow(SrPending *pending, const SrChange *change)
{
	const SrFold *fold = change->fold;
	SrRow *row = palloc(sizeof(SrRow));

	if (SrIsTruncated(pending, fold->history.newest) ||
		fold->action == SR_MERGE_DELETE)
		return NULL;
	if (fold->action == SR_MERGE_WRITE && fold->keep == NULL)
	{
		*row = fold->row;
		return row;
	}
	if (fold->action != SR_MERGE_NONE)
		Flush(pending);
	return SrMergeFetch(pending->merge, &change->row, row) ? row : NULL;
}
