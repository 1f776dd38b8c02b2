/*
 * position.h
 *		All that is known of an event's place in the order of its key's events.
 *
 * Two events are compared by the first of these that tells them apart:
 *
 * 1. order_by, unless partition_column puts them in different partitions.  Its
 *	  fields of Debezium's "source" do not count between a snapshot's row and a
 *	  streamed event, or if only one event has them.
 * 2. Kafka's offsets, within one partition.
 * 3. Where order_by did not count in full: Debezium's position in the log, then
 *	  kafka_timestamp, then for a snapshot's row the connector's clock.
 * 4. The order of landing.
 *
 * When a topic is made again, its offsets start over.  So wherever offsets
 * would count, an event of a later era (see SrPipeline) comes after.
 *
 * The first two give the local order, which is certain.  The whole need not be
 * transitive, so events are never sorted.  Each is compared with its key's
 * history, in the order of landing.
 */
#ifndef SR_PIPELINE_HISTORY_POSITION_H
#define SR_PIPELINE_HISTORY_POSITION_H

#include "pipeline/history/ordinal.h"

/* The flags and the order of the values are stored, and must never change. */
#define SR_POSITION_DELETE 0x01
#define SR_POSITION_SNAPSHOT 0x02
#define SR_POSITION_BARE 0x04	 /* from version 1, which had only order_by */
#define SR_POSITION_NO_ROW 0x08	 /* a transform gave none for the message */
#define SR_POSITION_REFUSED 0x10 /* see SrHistory */

#define SR_LOG_VALUES 3

enum
{
	SR_AT_PARTITION,
	SR_AT_OFFSET,
	SR_AT_TIMESTAMP,
	SR_AT_CLOCK,
	SR_AT_LOG,
	SR_AT_ITEMS = SR_AT_LOG + SR_LOG_VALUES /* those of order_by */
};

typedef struct SrPosition
{
	int flags;
	int64 landed; /* as in SrEvent */

	/* They tell a replay from another event at the same place. */
	uint64 payload_hash;
	uint64 row_hash; /* 0 if an offset or the message itself identifies it */

	SrOrdinal values[FLEXIBLE_ARRAY_MEMBER];
} SrPosition;

/* One item of order_by */
typedef struct SrOrderItem
{
	Oid typid;		/* of a source column; InvalidOid for a field */
	bool in_source; /* a field of Debezium's "source" */
} SrOrderItem;

/* What a pipeline's positions consist of */
typedef struct SrOrder
{
	bool by_partition;
	int count;
	SrOrderItem *items;
	bool by_offset; /* one of the items is kafka_offset */

	/* Each era after the first, as the least "landed" of its events */
	int era_count;
	int64 *eras;
} SrOrder;

/* Comes before all others.  It has no values, and only its address counts. */
extern const SrPosition sr_origin;

static inline Size
SrPositionSize(const SrOrder *order)
{
	return offsetof(SrPosition, values) +
		   (SR_AT_ITEMS + order->count) * sizeof(SrOrdinal);
}

static inline SrPosition *
SrCopyPosition(const SrOrder *order, const SrPosition *position)
{
	return memcpy(palloc(SrPositionSize(order)), position,
				  SrPositionSize(order));
}

static inline bool
SrHasLogPosition(const SrPosition *position)
{
	return position->values[SR_AT_LOG].kind != SR_ORDINAL_NONE;
}

/* -1, 0 or 1.  Zero means the same event. */
extern int SrComparePositions(const SrOrder *order, const SrPosition *a,
							  const SrPosition *b);

/* By the local order alone, so 0 is a tie, and it may give SR_UNORDERED. */
extern int SrCompareLocally(const SrOrder *order, const SrPosition *a,
							const SrPosition *b);

/* Whether both are streamed events for one change in the source's log */
extern bool SrSameLogPosition(const SrPosition *a, const SrPosition *b);

extern void SrPackPosition(StringInfo out, const SrOrder *order,
						   const SrPosition *position);

/* Reads at the cursor.  The result points into the bytes. */
extern const SrPosition *SrUnpackPosition(StringInfo in, const SrOrder *order,
										  int version);

#endif
