/*
 * upsert.c
 *		Applying keyed events, so that their order of arrival does not matter.
 *
 * Events are taken in the order of landing, and each is judged by the history
 * that those before it left.  So the outcome is that of applying them one by
 * one, wherever batches end.  Only the writes are put off: each key's events
 * are folded into one, and a flush writes all folds in one statement.
 */
#include "postgres.h"

#include "miscadmin.h"

#include "base/bytes.h"
#include "base/hash.h"
#include "base/names.h"
#include "pipeline/keyed/unchanged.h"
#include "pipeline/keyed/upsert.h"

typedef struct Upsert
{
	SrPending pending;
	SrHistories histories;

	/* What the last event deleted; the stored one until deleted_is_new */
	SrDeletedRow deleted;
	bool deleted_is_new;

	HTAB *halves; /* NULL until there is one */
} Upsert;

/* The half of a change of key that has come first; see key_change.h */
typedef struct Half
{
	bytea *link;
	SrDeletedRow first; /* A create leaves only its position. */
} Half;

static uint32
HashKey(const void *key, Size size)
{
	const bytea *bytes = *(bytea *const *) key;

	return hash_bytes((const unsigned char *) bytes, (int) VARSIZE(bytes));
}

static int
CompareKeys(const void *a, const void *b, Size size)
{
	const bytea *left = *(bytea *const *) a;
	const bytea *right = *(bytea *const *) b;

	return VARSIZE(left) != VARSIZE(right) ||
		   memcmp(left, right, VARSIZE(left)) != 0;
}

/* An update with placeholders would not have made a whole row either. */
static void
NoteRefusal(SrPending *pending, const SrChange *change)
{
	if (change->action == SR_ACTION_WRITE &&
		(change->is_new_row || change->unchanged == NULL))
		SrHistoryRefuse(&change->fold->history, pending->order,
						change->position);
}

/*
 * Apply an event to one key.  If the row comes from another key, old is what it
 * held there, or NULL if that is not known.  Returns whether it has any effect.
 */
static bool
ApplyToKey(SrPending *pending, SrChange change, const SrRow *old)
{
	SrFold *fold = change.fold;
	const SrPosition *previous = fold->history.newest;
	bool row_is_gone = SrIsTruncated(pending, previous);
	int columns = pending->target->desc->natts;
	bool was_pending;
	bool is_newest;

	/* An event is spared if it follows a row that the truncations spared. */
	if (SrIsTruncated(pending, change.position) &&
		(row_is_gone ||
		 SrComparePositions(pending->order, change.position, previous) <= 0))
	{
		/* The tombstone that follows a delete takes its place from it. */
		if (change.action == SR_ACTION_DELETE)
			(void) SrHistoryAdd(&fold->history, pending->order,
								&change.position);
		return false;
	}
	SrFlushBefore(pending, &change);
	SrCheckRowWasNotRefused(pending, &change);
	if (change.nested != NIL && !change.is_new_row)
		old = SrCurrentRow(pending, &change);

	previous = fold->history.newest;
	is_newest = SrHistoryAdd(&fold->history, pending->order, &change.position);
	SrFillUnchanged(pending, &change, previous, old);

	was_pending = fold->action != SR_MERGE_NONE;
	if (is_newest && row_is_gone && pending->must_truncate)
		fold->action = SR_MERGE_DELETE;
	if (is_newest)
		SrFoldNewest(fold, &change, previous, columns);
	else if (!SrFoldLate(fold, pending->order, &change, columns))
		return false;
	if (!was_pending)
		pending->folds = lappend(pending->folds, fold);
	return true;
}

static bool
HasPlaceholders(const SrChange *change)
{
	return change->unchanged != NULL || change->nested != NIL;
}

/* Delete a key's row.  If old is given, it is set to the row or to NULL. */
static bool
DeleteKey(Upsert *upsert, const SrChange *change, SrRow **old)
{
	bool applied;

	if (old != NULL)
		*old = SrCurrentRow(&upsert->pending, change);
	applied = ApplyToKey(&upsert->pending, *change, NULL);
	if (old != NULL && !applied)
		*old = NULL;
	return applied;
}

/* Debezium sends a change of key as a delete, a tombstone and a create. */
static bool
IsTombstone(const SrChange *change)
{
	return change->action == SR_ACTION_DELETE &&
		   !SrHasLogPosition(change->position);
}

static SrDeletedRow *
FirstHalf(Upsert *upsert, bytea *link)
{
	Half *half;
	bool found;

	if (upsert->halves == NULL)
		upsert->halves =
			SrHashCreateCustom("pipeline key changes", sizeof(bytea *),
							   sizeof(Half), HashKey, CompareKeys);
	half = hash_search(upsert->halves, (void *) &link, HASH_ENTER, &found);
	if (!found)
		half->first = SrDeletedRowRead(&upsert->histories, link);
	return &half->first;
}

static bool
IsDeletedRow(const SrDeletedRow *half)
{
	return half->position != NULL &&
		   (half->position->flags & SR_POSITION_DELETE) != 0;
}

static void
WriteHalves(Upsert *upsert)
{
	HASH_SEQ_STATUS scan;
	Half *half;

	if (upsert->halves == NULL)
		return;
	hash_seq_init(&scan, upsert->halves);
	while ((half = hash_seq_search(&scan)) != NULL)
		SrDeletedRowWrite(&upsert->histories, half->link, &half->first);
}

static bool
ApplyLinkedDelete(Upsert *upsert, const SrChange *change)
{
	SrDeletedRow *first = FirstHalf(upsert, change->link);
	bool is_second = first->position != NULL && !IsDeletedRow(first);
	SrRow *old = NULL;
	bool applied = DeleteKey(upsert, change, is_second ? NULL : &old);

	if (is_second)
		first->position = NULL;
	else if (old != NULL)
		*first = (SrDeletedRow){change->position, *old};
	return applied;
}

/*
 * For the create of a change of key: the deleted row, or NULL if the delete has
 * yet to come.  A create that needs no values from it records that it came
 * first, so that the delete will not keep its row.
 */
static SrRow *
MeetLinkedDelete(Upsert *upsert, const SrChange *change)
{
	SrDeletedRow *first = FirstHalf(upsert, change->link);

	if (IsDeletedRow(first))
	{
		first->position = NULL;
		return &first->row;
	}
	if (!HasPlaceholders(change))
		*first = (SrDeletedRow){change->position,
								SrNullRow(upsert->pending.target->desc->natts)};
	return NULL;
}

/* Whether a create needs values from a delete that may come later on */
static bool
AwaitsDelete(Upsert *upsert, const SrChange *change)
{
	return change->action == SR_ACTION_WRITE && change->link != NULL &&
		   HasPlaceholders(change) &&
		   !IsDeletedRow(FirstHalf(upsert, change->link));
}

/* Keep the row if the next event may turn out to be its create. */
static bool
ApplyDelete(Upsert *upsert, const SrChange *change, const SrChange *end)
{
	const SrChange *next = change + 1;
	SrRow *old = NULL;
	bool applied;

	if (IsTombstone(change))
		return DeleteKey(upsert, change, NULL);
	if (change->link != NULL)
		return ApplyLinkedDelete(upsert, change);
	while (next < end && (IsTombstone(next) || next->refused))
		next++;
	applied = DeleteKey(upsert, change,
						next == end || HasPlaceholders(next) ? &old : NULL);
	upsert->deleted = old != NULL ? (SrDeletedRow){change->position, *old}
								  : (SrDeletedRow){NULL};
	upsert->deleted_is_new = true;
	return applied;
}

static bool
ApplyWrite(Upsert *upsert, const SrChange *change)
{
	bool needs_old = change->is_new_row && HasPlaceholders(change);
	bool applied = false;
	SrRow *old = NULL;

	if (list_length(change->rows) > 1 &&
		!SrMergeShape(upsert->pending.merge)->has_many_rows)
		ereport(
			ERROR, errcode(ERRCODE_CARDINALITY_VIOLATION),
			errmsg("transform gives %d rows for a key that is unique in %s",
				   list_length(change->rows),
				   SrRelationName(upsert->pending.target->pipeline->target)),
			errhint(
				"Add a column that tells the rows apart to the table's primary key, and call sr_retry."));
	if (change->replaced != NULL && change->replaced->fold == change->fold)
	{
		/* Only the key's spelling has changed, so it is the same row. */
		SrChange *update =
			memcpy(palloc(sizeof(SrChange)), change, sizeof(SrChange));

		update->replaced = NULL;
		update->is_new_row = false;
		change = update;
	}
	else if (change->replaced != NULL)
		applied = DeleteKey(upsert, change->replaced, needs_old ? &old : NULL);
	else if (change->link != NULL)
		old = MeetLinkedDelete(upsert, change);
	else if (needs_old)
	{
		if (!upsert->deleted_is_new)
			upsert->deleted = SrDeletedRowRead(&upsert->histories, NULL);
		if (upsert->deleted.position != NULL &&
			SrSameLogPosition(upsert->deleted.position, change->position))
			old = &upsert->deleted.row;
	}
	if ((change->position->flags & SR_POSITION_NO_ROW) != 0)
		applied |=
			ApplyToKey(&upsert->pending,
					   (SrChange){change->event, SR_ACTION_DELETE, change->row,
								  .key = change->key, .fold = change->fold,
								  .position = change->position},
					   NULL);
	else
		applied |= ApplyToKey(&upsert->pending, *change, old);
	upsert->deleted.position = NULL;
	upsert->deleted_is_new = true;
	return applied;
}

/* Folds are fetched further ahead than positions, whose address they hold. */
static void
PrefetchFolds(const SrOrder *order, const SrChange *change, const SrChange *end)
{
	const SrFold *near;

	if (end - change <= 2 * SR_PREFETCH_STEPS)
		return;
	SrPrefetch(change[2 * SR_PREFETCH_STEPS].fold, sizeof(SrFold));
	if ((near = change[SR_PREFETCH_STEPS].fold) != NULL)
		SrPrefetch(near->history.newest, SrPositionSize(order));
}

/* Histories know a column by the name that it had first. */
static TupleDesc
HistoryColumns(const SrTargetTable *target)
{
	TupleDesc desc = CreateTupleDescCopy(target->desc);
	ListCell *cell;

	foreach(cell, SrColumnSetAll(target->set))
	{
		SrColumn *column = lfirst(cell);

		for (int i = 0; column->first_name != NULL && i < desc->natts; i++)
		{
			if (namestrcmp(&TupleDescAttr(target->desc, i)->attname,
						   column->name) == 0)
				namestrcpy(&TupleDescAttr(desc, i)->attname,
						   column->first_name);
		}
	}
	return desc;
}

void
SrUpsertChanges(const SrTargetTable *target, const SrOrder *order,
				SrMerge *merge, SrChange *changes, int count)
{
	Upsert upsert = {
		{target, order, merge},
		SrHistoriesOpen(target->pipeline->id, HistoryColumns(target), order)};
	SrPending *pending = &upsert.pending;
	SrEqualKeys *equal = NULL;
	List *postponed = NIL;
	ListCell *cell;

	if (merge != NULL && SrMergeShape(merge)->respelled != NIL)
		equal = SrEqualKeysOpen(&upsert.histories, target->pipeline);
	pending->set = SrFoldSetRead(&upsert.histories, equal, changes, count);
	pending->truncations = SrHistoryRead(&upsert.histories, SrTruncationKey());
	for (const SrChange *change = changes; change < changes + count; change++)
	{
		bool applied;

		CHECK_FOR_INTERRUPTS();
		PrefetchFolds(order, change, changes + count);
		if (change->refused)
		{
			NoteRefusal(pending, change);
			continue;
		}
		if (AwaitsDelete(&upsert, change))
		{
			postponed = lappend(postponed, unconstify(SrChange *, change));
			continue;
		}
		if (change->action == SR_ACTION_WRITE)
			applied = ApplyWrite(&upsert, change);
		else if (change->action == SR_ACTION_DELETE)
			applied = ApplyDelete(&upsert, change, changes + count);
		else
			applied = SrAddTruncation(pending, change->position);
		change->event->outcome = applied ? SR_LOADED : SR_SKIPPED;
	}
	foreach(cell, postponed)
	{
		const SrChange *change = lfirst(cell);

		change->event->outcome =
			ApplyWrite(&upsert, change) ? SR_LOADED : SR_SKIPPED;
	}
	SrFlushAll(pending);

	/* Histories come last, so that a refused row leaves less to undo. */
	SrFoldSetWrite(&pending->set);
	SrHistoryWrite(&upsert.histories, &pending->truncations);
	if (upsert.deleted_is_new)
		SrDeletedRowWrite(&upsert.histories, NULL, &upsert.deleted);
	WriteHalves(&upsert);
	SrHistoriesClose(&upsert.histories);
}
