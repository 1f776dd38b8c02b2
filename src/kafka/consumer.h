/*
 * consumer.h
 *		Reading the committed messages of one topic, at offsets that we choose.
 *
 * A consumer joins no group, and stores nothing in the cluster.  Each function
 * that asks a broker obeys a cancel, and raises an error once the server's
 * timeout has passed.  After an error, the consumer is good only for closing.
 */
#ifndef SR_KAFKA_CONSUMER_H
#define SR_KAFKA_CONSUMER_H

#include "kafka/client.h"

typedef struct SrKafkaConsumer SrKafkaConsumer;

typedef struct SrKafkaBatch
{
	/* In order within each partition.  They last until the next call. */
	const SrKafkaMessage *messages;
	int count;

	/* After SR_KAFKA_EXPIRED or SR_KAFKA_TRUNCATED: the offsets lost */
	SrKafkaRange missing;
} SrKafkaBatch;

/*
 * Connects, and finds the options' topic.  The consumer lives in the current
 * memory context, and at most as long as the current resource owner.  It asks
 * for "fetch_bytes" of a partition at a time, and adds to "traffic".
 */
extern SrKafkaConsumer *SrKafkaOpen(const SrKafkaOptions *options,
									int fetch_bytes, SrKafkaTraffic *traffic);
extern void SrKafkaClose(SrKafkaConsumer *consumer);

/* The same on a client that is kept, in place of its last consumer */
extern SrKafkaConsumer *SrKafkaOpenOn(SrKafkaClient *client,
									  SrKafkaTraffic *traffic);
extern SrKafkaClient *SrKafkaClientOf(const SrKafkaConsumer *consumer);

/* As it was at the opening.  Partitions are numbered from 0. */
extern int SrKafkaPartitionCount(const SrKafkaConsumer *consumer);

/* In hexadecimal.  Empty before librdkafka 2.3 or Kafka 2.8. */
extern char *SrKafkaTopicId(SrKafkaConsumer *consumer);

/*
 * Set each range to the watermarks of its partition.  An open transaction's
 * first message is the end, since nothing from there on can be read yet.
 */
extern void SrKafkaWatermarks(SrKafkaConsumer *consumer, SrKafkaRange *ranges,
							  int count);

/*
 * For the partition of each range, an offset before which every message is
 * older than the time, in ms since 1970.  PG_INT64_MAX if all of them are.
 */
extern int64 *SrKafkaOffsetsForTime(SrKafkaConsumer *consumer,
									const SrKafkaRange *ranges, int count,
									int64 time);

/*
 * Read these ranges in place of any others.  They are not empty, do not
 * overlap, and are sorted by partition and start.  For the flags, see
 * fetcher.h.
 */
extern void SrKafkaAssign(SrKafkaConsumer *consumer, const SrKafkaRange *ranges,
						  int count, int flags);

/*
 * Take the next messages, waiting only while there are none.  The batch ends
 * with the message that reaches "max_bytes" of keys and payloads.
 */
extern SrKafkaOutcome SrKafkaTake(SrKafkaConsumer *consumer, int max_rows,
								  int64 max_bytes, int timeout,
								  SrKafkaBatch *batch);

/* For SR_KAFKA_IDLE when messages are known to be there */
extern void SrKafkaRaiseIdle(const SrKafkaConsumer *consumer)
	__attribute__((noreturn));

#endif
