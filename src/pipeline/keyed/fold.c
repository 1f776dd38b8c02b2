/*
 * fold.c
 *		What one key's events add up to: at most one write to its row.
 */
#include "postgres.h"

#include "pipeline/keyed/fold.h"

SrRow
SrCopyRow(const SrRow *row, int count)
{
	SrRow copy = SrNullRow(count);

	memcpy(copy.values, row->values, count * sizeof(Datum));
	memcpy(copy.nulls, row->nulls, count * sizeof(bool));
	return copy;
}

/* A placeholder leaves its column as the events before it did. */
static void
FoldPartialWrite(SrFold *fold, const SrChange *change,
				 const SrPosition *previous, int count)
{
	const SrPosition **older = fold->history.column_positions;
	const SrPosition **positions = palloc0(count * sizeof(SrPosition *));
	bool *keep = palloc0(count * sizeof(bool));
	SrRow row = SrCopyRow(&change->row, count);

	for (int i = 0; i < count; i++)
	{
		if (!change->unchanged[i])
			continue;
		positions[i] = older != NULL && older[i] != NULL ? older[i] : previous;
		if (fold->action == SR_MERGE_NONE)
			keep[i] = true;
		else if (fold->action != SR_MERGE_DELETE)
		{
			keep[i] = fold->keep != NULL && fold->keep[i];
			row.values[i] = fold->row.values[i];
			row.nulls[i] = fold->row.nulls[i] || keep[i];
		}
	}
	fold->row = row;
	fold->keep = keep;
	fold->history.column_positions = positions;
}

void
SrFoldNewest(SrFold *fold, const SrChange *change, const SrPosition *previous,
			 int count)
{
	if (change->unchanged != NULL)
		FoldPartialWrite(fold, change, previous, count);
	else
	{
		fold->row = change->row;
		fold->keep = NULL;
		fold->history.column_positions = NULL;
	}
	fold->rows = change->rows;
	fold->shared = change->shared;
	fold->after_delete |= fold->action == SR_MERGE_DELETE;
	fold->action =
		change->action == SR_ACTION_DELETE ? SR_MERGE_DELETE : SR_MERGE_WRITE;
}

bool
SrFoldAwaits(const SrFold *fold, const SrOrder *order,
			 const SrPosition *position, int column)
{
	const SrPosition **positions = fold->history.column_positions;

	return positions != NULL && positions[column] != NULL &&
		   SrComparePositions(order, position, positions[column]) > 0 &&
		   SrComparePositions(order, position, fold->history.newest) != 0;
}

bool
SrFoldLate(SrFold *fold, const SrOrder *order, const SrChange *change,
		   int count)
{
	bool used = false;

	if (fold->history.column_positions == NULL ||
		change->action != SR_ACTION_WRITE)
		return false;

	for (int i = 0; i < count; i++)
	{
		if ((change->unchanged != NULL && change->unchanged[i]) ||
			!SrFoldAwaits(fold, order, change->position, i))
			continue;
		if (fold->action == SR_MERGE_NONE)
		{
			fold->action = SR_MERGE_PATCH;
			fold->row = SrCopyRow(&change->row, count);
			fold->keep = memset(palloc(count), true, count);
		}
		fold->row.values[i] = change->row.values[i];
		fold->row.nulls[i] = change->row.nulls[i];
		fold->keep[i] = false;
		fold->history.column_positions[i] = change->position;
		fold->history.changed = used = true;
	}
	return used;
}
