/*
 * history.c
 *		The positions of the newest events that each key has had.
 */
#include "postgres.h"

#include "pipeline/history/history.h"

/* Past this many, a key forgets the rival that landed first. */
#define MAX_RIVALS 16

/* Whether an event adds nothing to one that is known */
static bool
IsCovered(const SrHistory *history, const SrOrder *order,
		  const SrPosition *position, const SrPosition *known)
{
	int local = SrCompareLocally(order, position, known);
	bool same_payload = position->payload_hash == known->payload_hash;
	bool same_row = same_payload && position->row_hash == known->row_hash;

	if (local != 0)
		return local == -1 ||
			   (local == SR_UNORDERED && same_row &&
				(position->flags & SR_POSITION_SNAPSHOT) != 0 &&
				position->values[SR_AT_CLOCK].kind != SR_ORDINAL_NONE);
	return same_row || (same_payload && known == history->newest) ||
		   (known->flags & SR_POSITION_BARE) != 0;
}

/*
 * Compare an event with one that the history has, and return whether it adds
 * nothing to that one.  If so, it counts as having landed no later.
 */
static bool
Meet(const SrHistory *history, const SrOrder *order,
	 const SrPosition **position, const SrPosition *known)
{
	SrPosition *better;

	if (IsCovered(history, order, *position, known))
	{
		better = SrCopyPosition(order, *position);
		better->landed = Min(better->landed, known->landed);
		*position = better;
		return true;
	}

	/* Debezium's tombstone has no message, and stands where its delete does. */
	if (((*position)->flags & known->flags & SR_POSITION_DELETE) != 0 &&
		!SrHasLogPosition(*position) && SrHasLogPosition(known) &&
		SrCompareLocally(order, *position, known) == 1)
	{
		better = SrCopyPosition(order, *position);
		memcpy(&better->values[SR_AT_CLOCK], &known->values[SR_AT_CLOCK],
			   (SR_AT_ITEMS - SR_AT_CLOCK) * sizeof(SrOrdinal));
		*position = better;
	}
	return false;
}

bool
SrHistoryAdd(SrHistory *history, const SrOrder *order,
			 const SrPosition **position)
{
	const SrPosition *rival = history->newest;
	bool covered = rival != &sr_origin && Meet(history, order, position, rival);
	bool is_newest;
	ListCell *cell;

	foreach(cell, history->rivals)
		covered |= Meet(history, order, position, lfirst(cell));
	if (covered)
		return false;

	foreach(cell, history->rivals)
	{
		if (SrCompareLocally(order, lfirst(cell), *position) == -1)
			history->rivals = foreach_delete_current(history->rivals, cell);
	}
	is_newest = SrComparePositions(order, *position, history->newest) > 0;
	if (is_newest)
		history->newest = *position;
	else
		rival = *position;
	if (rival != &sr_origin &&
		SrCompareLocally(order, rival, history->newest) != -1)
		history->rivals =
			lappend(history->rivals, unconstify(SrPosition *, rival));
	if (list_length(history->rivals) > MAX_RIVALS)
		history->rivals = list_delete_first(history->rivals);
	if (history->refused != NULL &&
		SrComparePositions(order, history->newest, history->refused) >= 0)
		history->refused = NULL;
	history->changed = true;
	return is_newest;
}

void
SrHistoryRefuse(SrHistory *history, const SrOrder *order,
				const SrPosition *position)
{
	const SrPosition *last =
		history->refused != NULL ? history->refused : history->newest;
	SrPosition *refused;

	if (SrComparePositions(order, position, last) <= 0)
		return;
	refused = SrCopyPosition(order, position);
	refused->flags |= SR_POSITION_REFUSED;
	history->refused = refused;
	history->changed = true;
}

bool
SrHistoryIsPast(const SrHistory *history, const SrOrder *order,
				const SrPosition *position)
{
	ListCell *cell;

	if (history->newest == &sr_origin)
		return false;
	foreach(cell, history->rivals)
	{
		if (SrComparePositions(order, position, lfirst(cell)) <= 0)
			return true;
	}
	return SrComparePositions(order, position, history->newest) <= 0;
}
