/*
 * history.h
 *		The positions of the newest events that each key has had.
 *
 * A key keeps the position of its newest event, even a delete, so that an older
 * one changes nothing.  It also keeps its rivals: events that the local order
 * (position.h) does not put before any other, such as the last one in each
 * partition that the key has left.  A replay of those lands last, and could
 * otherwise pass for the newest.
 *
 * Where the newest event had a placeholder, the column's value is older than
 * the row, and keeps a position of its own: the event that has the right value
 * may still be on its way.
 */
#ifndef SR_PIPELINE_HISTORY_HISTORY_H
#define SR_PIPELINE_HISTORY_HISTORY_H

#include "pipeline/history/history_store.h"
#include "pipeline/history/position.h"

typedef struct SrHistory
{
	bytea *key;
	const SrPosition *newest; /* sr_origin for a new key */
	List *rivals;			  /* SrPositions, in the order of landing */

	/* A write after the newest event that became a dead letter; may be NULL */
	const SrPosition *refused;

	/* NULL, or for each column NULL if it is as new as the row */
	const SrPosition **column_positions;

	bool changed; /* since it was read or written */
	SrHistoryPlace place;
} SrHistory;

/*
 * Record an event, and return whether it is the newest.  The history may tell
 * more about the event's place, in which case *position becomes a better copy.
 */
extern bool SrHistoryAdd(SrHistory *history, const SrOrder *order,
						 const SrPosition **position);

/* Record a write that became a dead letter, unless it is out of date. */
extern void SrHistoryRefuse(SrHistory *history, const SrOrder *order,
							const SrPosition *position);

/* Whether any event that the history keeps comes after the position */
extern bool SrHistoryIsPast(const SrHistory *history, const SrOrder *order,
							const SrPosition *position);

#endif
