/*
 * replace.c
 *		Replacing all the rows of a key, in a table where it may have several.
 *
 * Other tables may refer to a row, and it may have columns of its own.  So each
 * new row is paired with a stored one if it can be: by a unique index, or else
 * by being the same.  Only what differs is written.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "utils/datum.h"

#include "base/hash.h"
#include "pipeline/keyed/replace.h"

/* Stored rows that are likely to be the same row, and have no partner yet */
typedef struct Candidates
{
	int fold;
	uint32 hash;
	List *rows;
} Candidates;

typedef struct Replacement
{
	TupleDesc desc;
	SrMerge *merge;
	List *everything; /* the positions of all columns */
	List *row_key;	  /* those that tell whether two rows are the same row */
	HTAB *candidates;
} Replacement;

static bool
AreEqual(TupleDesc desc, List *positions, const SrRow *a, const SrRow *b)
{
	ListCell *cell;

	foreach(cell, positions)
	{
		int i = lfirst_int(cell);
		Form_pg_attribute column = TupleDescAttr(desc, i);

		if (a->nulls[i] != b->nulls[i] ||
			(!a->nulls[i] && !datum_image_eq(a->values[i], b->values[i],
											 column->attbyval, column->attlen)))
			return false;
	}
	return true;
}

static Candidates *
CandidatesFor(Replacement *work, int fold, const SrRow *row)
{
	Candidates key = {fold};
	Candidates *entry;
	bool found;
	ListCell *cell;

	CHECK_FOR_INTERRUPTS();
	foreach(cell, work->row_key)
	{
		int i = lfirst_int(cell);
		Form_pg_attribute column = TupleDescAttr(work->desc, i);

		if (!row->nulls[i])
			key.hash = hash_combine(key.hash, datum_image_hash(row->values[i],
															   column->attbyval,
															   column->attlen));
	}
	entry = hash_search(work->candidates, &key, HASH_ENTER, &found);
	if (!found)
		entry->rows = NIL;
	return entry;
}

static SrStoredRow *
TakePartner(Replacement *work, int fold, const SrRow *row)
{
	Candidates *entry = CandidatesFor(work, fold, row);

	for (int i = list_length(entry->rows) - 1; i >= 0; i--)
	{
		SrStoredRow *stored = list_nth(entry->rows, i);

		if (!AreEqual(work->desc, work->row_key, row, &stored->row))
			continue;
		entry->rows = list_delete_nth_cell(entry->rows, i);
		stored->is_paired = true;
		return stored;
	}
	return NULL;
}

/*
 * Give one of a fold's rows the values for which its message had placeholders.
 */
static SrRow
CompleteRow(const Replacement *work, const SrFold *fold, const SrRow *row,
			List *stored)
{
	SrRow complete;

	if (fold->shared == NULL)
		return *row;
	complete = SrCopyRow(row, work->desc->natts);
	for (int i = 0; i < work->desc->natts; i++)
	{
		const SrRow *from = &fold->row;

		if (!fold->shared[i])
			continue;
		if (fold->keep != NULL && fold->keep[i] && stored != NIL)
			from = &((SrStoredRow *) linitial(stored))->row;
		complete.values[i] = from->values[i];
		complete.nulls[i] = from->nulls[i];
	}
	return complete;
}

/* Deletes come first, since they may free a unique value. */
static void
ReplaceKey(Replacement *work, int number, const SrFold *fold, List *stored)
{
	int count = fold->action == SR_MERGE_WRITE ? list_length(fold->rows) : 0;
	SrRow *rows = palloc(count * sizeof(SrRow));
	SrStoredRow **partners = palloc(count * sizeof(SrStoredRow *));
	ListCell *cell;

	foreach(cell, count > 0 ? stored : NIL)
	{
		SrStoredRow *row = lfirst(cell);
		Candidates *entry = CandidatesFor(work, number, &row->row);

		entry->rows = lappend(entry->rows, row);
	}
	for (int i = 0; i < count; i++)
	{
		rows[i] = CompleteRow(work, fold, list_nth(fold->rows, i), stored);
		partners[i] = TakePartner(work, number, &rows[i]);
	}

	/* If nothing else identifies it, a key's only row stays the same row. */
	if (count == 1 && list_length(stored) == 1 &&
		work->row_key == work->everything &&
		SrMergeShape(work->merge)->identities == NIL)
	{
		partners[0] = linitial(stored);
		partners[0]->is_paired = true;
	}

	foreach(cell, stored)
	{
		SrStoredRow *row = lfirst(cell);

		if (fold->action == SR_MERGE_PATCH)
			SrMergeAddAt(work->merge, SR_MERGE_PATCH, &fold->row, fold->keep,
						 row);
		else if (fold->action != SR_MERGE_NONE && !row->is_paired)
			SrMergeAddAt(work->merge, SR_MERGE_DELETE, &fold->row, NULL, row);
	}
	for (int i = 0; i < count; i++)
	{
		if (partners[i] == NULL || !AreEqual(work->desc, work->everything,
											 &rows[i], &partners[i]->row))
			SrMergeAddAt(work->merge, SR_MERGE_WRITE, &rows[i], NULL,
						 partners[i]);
	}
}

void
SrReplaceRows(const SrTargetTable *target, SrMerge *merge, List *folds)
{
	const SrTargetShape *shape = SrMergeShape(merge);
	Replacement work = {target->desc, merge};
	List **stored = palloc0(list_length(folds) * sizeof(List *));
	ListCell *cell;

	for (int i = 0; i < target->desc->natts; i++)
		work.everything = lappend_int(work.everything, i);

	/* An identity column cannot be updated, so another value is another row. */
	work.row_key = shape->row_key != NIL
					   ? list_concat_copy(shape->row_key, shape->identities)
					   : work.everything;
	work.candidates = SrHashCreate("stored rows", offsetof(Candidates, rows),
								   sizeof(Candidates));

	SrMergeBegin(merge);
	foreach(cell, folds)
		SrMergeAdd(merge, SR_MERGE_NONE, &((SrFold *) lfirst(cell))->row, NULL);
	SrMergeLockRows(merge, stored);

	SrMergeBeginWrites(merge);
	foreach(cell, folds)
		ReplaceKey(&work, foreach_current_index(cell), lfirst(cell),
				   stored[foreach_current_index(cell)]);
	SrMergeApplyAt(merge);
	hash_destroy(work.candidates);
}
