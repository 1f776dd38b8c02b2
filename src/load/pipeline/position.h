/*
 * position.h
 *		An event's place in the order of its key's events.
 *
 * A position is the values of the order_by columns, as bytes that sort as the
 * values do.  The empty position comes before all others.
 */
#ifndef SR_POSITION_H
#define SR_POSITION_H

#include "lib/stringinfo.h"

/* The base type of an order_by column, or an error if it cannot be one */
extern Oid SrPositionType(Oid typid, const char *column);

extern void SrPositionAppend(StringInfo position, Datum value, Oid typid);

extern int SrComparePositions(const bytea *a, const bytea *b);

#endif
