/*
 * offsets.h
 *		A pipeline's place in each partition of its topic.
 *
 * Offsets alone cannot show that a topic was deleted, made again and filled
 * past them, and old clients cannot ask for a topic's id.  So a place also
 * remembers enough of the messages before it to know them again.
 */
#ifndef SR_PIPELINE_SOURCE_OFFSETS_H
#define SR_PIPELINE_SOURCE_OFFSETS_H

#include "pipeline/source.h"

/* A row of sr_pipeline_offset */
typedef struct SrPlace
{
	const char *topic; /* NULL if there is no such row */
	int64 next;		   /* the first offset that has not been read */

	/*
	 * All messages from this offset to the next were read, and none is newer.
	 */
	int64 read_from;
	int64 newest_time;

	/* The message before the next offset; -1 if none is known */
	int64 last_offset;
	uint32 last_checksum;

	TimestampTz advanced_at;

	/* Empty if not known.  No pointer, as a place outlives its slice. */
	NameData topic_id;
} SrPlace;

/* A place at which nothing has been read yet */
static inline SrPlace
SrNewPlace(const char *topic, int64 next)
{
	return (SrPlace){topic, next, next, PG_INT64_MIN, -1};
}

/* As last committed, by partition */
extern SrPlace *SrPlacesRead(int32 pipeline, int *count);

extern void SrPlaceWrite(int32 pipeline, int32 partition, const SrPlace *place);

/* Unless another runner has, store that a new partition is read from 0. */
extern void SrPlaceAdd(int32 pipeline, int32 partition, const char *topic);

/* Forget the partitions from this number on. */
extern void SrPlacesDelete(int32 pipeline, int32 first);

/* Until the transaction ends.  Returns false if another runner has it. */
extern bool SrPlaceTryLock(int32 pipeline, int32 partition);

#endif
