/*
 * unchanged.c
 *		Finding the values for which a change has placeholders.
 */
#include "postgres.h"

#include "miscadmin.h"

#include "pipeline/keyed/unchanged.h"
#include "pipeline/sink/placeholder.h"

static void pg_attribute_cold __attribute__((noreturn))
ReportUnavailable(const SrPending *pending, int column, const char *detail)
{
	ereport(
		ERROR, errcode(ERRCODE_DATA_EXCEPTION),
		errmsg("message lacks the unchanged value of column \"%s\"",
			   NameStr(TupleDescAttr(pending->target->desc, column)->attname)),
		errdetail_internal("%s", detail), errhint(SR_UNCHANGED_HINT));
}

/* Whether the event decides what a column holds */
static bool
Sets(const SrPending *pending, const SrFold *fold, const SrChange *change,
	 int column)
{
	return fold->history.newest == change->position ||
		   SrFoldAwaits(fold, pending->order, change->position, column);
}

/* Give a row that has a new key the values that it had under the old one. */
static void
CarryOver(const SrPending *pending, const SrFold *fold, SrChange *change,
		  const SrRow *old)
{
	change->row = SrCopyRow(&change->row, pending->target->desc->natts);
	for (int i = 0; i < pending->target->desc->natts; i++)
	{
		if (!change->unchanged[i] || !Sets(pending, fold, change, i))
			continue;
		if (old == NULL)
			ReportUnavailable(
				pending, i,
				"The row's key has changed, and the row with its old key is not at hand.");
		change->row.values[i] = old->values[i];
		change->row.nulls[i] = old->nulls[i];
	}
	change->unchanged = NULL;
}

static void
FillNested(const SrPending *pending, const SrFold *fold, SrChange *change,
		   const SrRow *old)
{
	ListCell *cell;

	change->row = SrCopyRow(&change->row, pending->target->desc->natts);
	foreach(cell, change->nested)
	{
		const SrNestedPlaceholder *nested = lfirst(cell);
		int i = nested->column;
		Jsonb *filled = NULL;

		CHECK_FOR_INTERRUPTS();
		if (!Sets(pending, fold, change, i))
			continue;
		if (old != NULL && !old->nulls[i])
			filled = SrReplacePlaceholder(DatumGetJsonbP(change->row.values[i]),
										  nested->path,
										  DatumGetJsonbP(old->values[i]));
		if (filled == NULL)
			ReportUnavailable(
				pending, i,
				"The value has a placeholder inside, and nothing is stored in its place.");
		change->row.values[i] = JsonbPGetDatum(filled);
	}
}

/*
 * A message for which a transform gave no row has stored none of its values.
 * So it must not be the one from which an unchanged value is to come.
 */
static void
CheckValuesWereStored(const SrPending *pending, const SrFold *fold,
					  const SrChange *change, const SrPosition *previous)
{
	bool is_newest = fold->history.newest == change->position;
	const SrPosition *giver = is_newest ? previous : change->position;

	if ((giver->flags & SR_POSITION_NO_ROW) == 0)
		return;
	for (int i = 0; i < pending->target->desc->natts; i++)
	{
		if (is_newest ? change->unchanged != NULL && change->unchanged[i]
					  : SrFoldAwaits(fold, pending->order, giver, i))
			ReportUnavailable(
				pending, i,
				"The transform gave no row for the message that had the value.");
	}
}

/*
 * If the write that would have made the row is a dead letter, an update must
 * not make it with nulls in place of that write's values.
 */
void
SrCheckRowWasNotRefused(SrPending *pending, const SrChange *change)
{
	const SrFold *fold = change->fold;

	if (fold->history.refused == NULL || change->unchanged == NULL ||
		change->is_new_row ||
		SrComparePositions(pending->order, change->position,
						   fold->history.newest) <= 0 ||
		SrCurrentRow(pending, change) != NULL)
		return;
	for (int i = 0; i < pending->target->desc->natts; i++)
	{
		if (change->unchanged[i])
			ReportUnavailable(
				pending, i,
				"The key has no row, because another of its messages became a dead letter.");
	}
}

void
SrFillUnchanged(const SrPending *pending, SrChange *change,
				const SrPosition *previous, const SrRow *old)
{
	if (change->nested != NIL)
		FillNested(pending, change->fold, change, old);
	if (change->unchanged != NULL && change->is_new_row)
		CarryOver(pending, change->fold, change, old);
	CheckValuesWereStored(pending, change->fold, change, previous);
}
