/*
 * continuity.h
 *		Whether a topic still goes on from where a pipeline left it.
 */
#ifndef SR_PIPELINE_SOURCE_CONTINUITY_H
#define SR_PIPELINE_SOURCE_CONTINUITY_H

#include "pipeline/source/offsets.h"

/* A pipeline's topic, while it is being read */
typedef struct SrOpenTopic
{
	int32 pipeline;
	const char *pipeline_name;
	const char *name;
	SrTopicReader *reader;
	const char *id; /* NULL until a broker has been asked */

	/* Each array has an element for each partition that the topic has. */
	int count;
	SrKafkaRange *held; /* when it was opened */
	SrPlace *places;	/* at 0 for a partition that is new */
	bool *recognized;	/* its last message was found to be unchanged */

	/* Why the places cannot be in this topic, whatever it holds; or NULL */
	const char *mismatch;
	int stored_count;
} SrOpenTopic;

/* Lives in the current memory context. */
extern SrOpenTopic *SrTopicOpen(const SrPipeline *pipeline, SrKafkaPool *pool);

/* Read the places again, and set the mismatch. */
extern void SrTopicReadPlaces(SrOpenTopic *topic);

/* Ask for the topic's id, once.  Call while nothing is being fetched. */
extern void SrTopicLearnId(SrOpenTopic *topic);

/* Store a partition's place, with the topic's id if that has been learnt. */
extern void SrTopicWritePlace(SrOpenTopic *topic, int32 partition);

/* Whether the partition may still hold the last message that was read */
static inline bool
SrTopicMayHoldLast(const SrOpenTopic *topic, int32 partition)
{
	return topic->places[partition].last_offset >= topic->held[partition].start;
}

/*
 * These say why the topic is not the one that was read, or return NULL.  The
 * first asks no broker.  The second is for a message at a place's last_offset.
 * The third fetches the last messages of one partition, or with -1 of all.
 */
extern const char *SrTopicCompareOffsets(const SrOpenTopic *topic);
extern const char *SrTopicCompareLast(SrOpenTopic *topic, int32 partition,
									  int message);
extern const char *SrTopicCompareMessages(SrOpenTopic *topic, int32 partition);

/* Raises 55000 if one of those has given a reason. */
extern void SrTopicRefuseChange(const SrOpenTopic *topic, const char *reason);

/* Raises 55000 if a partition's next message is no longer held. */
extern void SrTopicRefuseExpiry(const SrOpenTopic *topic);

/* Find the last message before each new place, or that there is none. */
extern void SrTopicLearnLast(SrOpenTopic *topic);

#endif
