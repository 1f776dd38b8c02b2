/*
 * handle.h
 *		All that librdkafka holds for one client, and getting rid of it.
 */
#ifndef SR_KAFKA_HANDLE_H
#define SR_KAFKA_HANDLE_H

#include "kafka/fetcher.h"
#include "kafka/watch.h"

typedef struct SrKafkaHandle SrKafkaHandle;

/*
 * A call of librdkafka that blocks.  It runs in another thread, so it must not
 * call PostgreSQL, and may touch no memory but the handle's.
 */
typedef rd_kafka_resp_err_t (*SrKafkaCall)(SrKafkaHandle *handle, int timeout);

/* None of this is in a memory context.  What is not NULL is freed at close. */
struct SrKafkaHandle
{
	rd_kafka_t *kafka;
	rd_kafka_topic_t *topic;
	rd_kafka_queue_t *events;  /* errors, and requests for a token */
	rd_kafka_queue_t *reports; /* answers from consumer groups */
	SrKafkaFetcher *fetcher;
	SrKafkaWatch *watch;

	/* The arguments and results of calls */
	const rd_kafka_metadata_t *metadata;
	rd_kafka_topic_partition_list_t *offsets;
	uint64 topic_id[2];
};

/* An empty handle, which closes by itself with the current resource owner */
extern SrKafkaHandle *SrKafkaHandleCreate(void);

/* Returns false if its thread is stuck, and will clean up later. */
extern bool SrKafkaHandleClose(SrKafkaHandle *handle);

/* Let it outlast the resource owner.  The caller must see to its closing. */
extern void SrKafkaHandleKeep(SrKafkaHandle *handle);

/*
 * Begin a call.  Leave its arguments and results alone until it has ended.  A
 * call that is under way must be a brief one, since this finishes it first.
 */
extern void SrKafkaCallBegin(SrKafkaHandle *handle, SrKafkaCall call,
							 int timeout);

/* Returns false if the call has not ended within so many milliseconds. */
extern bool SrKafkaCallWait(SrKafkaHandle *handle, int timeout,
							rd_kafka_resp_err_t *result);

/* Wait for the end of a brief call, if one is under way.  Ignores a cancel. */
extern void SrKafkaCallFinish(SrKafkaHandle *handle);

/* Stop fetching, and let go of the topic and of all that was fetched. */
extern void SrKafkaHandleLeaveTopic(SrKafkaHandle *handle);

#endif
