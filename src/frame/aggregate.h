/*
 * aggregate.h
 *		The records in which the Kinesis Producer Library packs messages.
 */
#ifndef SR_FRAME_AGGREGATE_H
#define SR_FRAME_AGGREGATE_H

#include "base/error.h"
#include "base/wire_field.h"

typedef struct SrAggregate
{
	SrWireBytes rest;  /* the fields that SrAggregateNext has yet to read */
	SrWireBytes *keys; /* set by the first call of SrAggregateNext */
	int nkeys;
} SrAggregate;

/*
 * False if the record is no aggregate, or a damaged one.  AWS's libraries pass
 * such a record on as one message.
 */
extern bool SrAggregateOpen(SrAggregate *aggregate, const uint8 *data,
							Size length);

/*
 * False after the last message.  key->at is NULL if the record has no valid key
 * for the message.  The first call allocates what the others use.
 */
extern bool SrAggregateNext(SrAggregate *aggregate, SrWireBytes *key,
							SrWireBytes *payload);

/* Whether the data starts as an aggregate does.  If so, says what to do. */
extern bool SrExplainAggregate(const uint8 *data, Size length, SrError *error);

#endif
