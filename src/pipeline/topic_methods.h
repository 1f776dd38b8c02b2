/*
 * topic_methods.h
 *		What a pipeline needs from the library schema_registry_kafka.
 *
 * That library fills in this table.  Ours loads it only for a foreign table of
 * its wrapper, and so never needs librdkafka otherwise.
 */
#ifndef SR_PIPELINE_TOPIC_METHODS_H
#define SR_PIPELINE_TOPIC_METHODS_H

#include "access/tupdesc.h"
#include "datatype/timestamp.h"

/* Keeps one client for each server and role. */
typedef struct SrKafkaPool SrKafkaPool;

/* Reads one topic.  Its pool's next reader, or rest, puts an end to it. */
typedef struct SrTopicReader SrTopicReader;

/* The offsets of a partition from "start" up to, but without, "end" */
typedef struct SrKafkaRange
{
	int32 partition;
	int64 start;
	int64 end;
} SrKafkaRange;

typedef enum SrKafkaOutcome
{
	SR_KAFKA_MESSAGES, /* the batch has at least one */
	SR_KAFKA_FINISHED, /* every range has been read */
	SR_KAFKA_IDLE,	   /* no partition moved on within the timeout */
	SR_KAFKA_EXPIRED,  /* the next messages of a partition have been deleted */
	SR_KAFKA_TRUNCATED /* a partition ends before where it is known to reach */
} SrKafkaOutcome;

#define SR_TOPIC_BATCH_ROWS 256

typedef struct SrTopicMessage
{
	int32 partition;
	int64 offset;
	int64 time; /* as the broker has it */
} SrTopicMessage;

typedef struct SrTopicBatch
{
	int count;
	SrTopicMessage messages[SR_TOPIC_BATCH_ROWS];
	SrKafkaRange missing; /* after SR_KAFKA_EXPIRED or SR_KAFKA_TRUNCATED */
} SrTopicBatch;

typedef struct SrTopicMethods
{
	const char *version; /* stays first in every release */

	/* Both raise an error for a foreign table that could not be scanned. */
	void (*check_columns)(Oid table);
	char *(*topic_of)(Oid table);

	/*
	 * The clients close with the memory context.  A timeout other than 0, in
	 * ms, makes a pool for a glance: it waits no longer than that, and never
	 * tries a server again that has failed.
	 */
	SrKafkaPool *(*create_pool)(MemoryContext context, int timeout);

	/*
	 * Where each partition ended a moment ago, without waiting for a broker.
	 * Returns NULL while that is not known, and raises an error once it has not
	 * been for the server's timeout.
	 */
	int64 *(*watch)(SrKafkaPool *pool, Oid table, Oid role, int *count);

	/* Close unused clients, and have the rest watch every so many ms. */
	void (*rest)(SrKafkaPool *pool, int interval);

	/*
	 * This asks the brokers.  The reader lives in the current memory context.
	 */
	SrTopicReader *(*open)(SrKafkaPool *pool, Oid table, Oid role);

	/* What each partition held, by number, when the reader was opened */
	const SrKafkaRange *(*watermarks)(SrTopicReader *reader, int *count);

	/* Asks a broker.  Empty if that or librdkafka is too old to tell. */
	char *(*topic_id)(SrTopicReader *reader);

	/* For each partition, the offset of its first message from that time on */
	int64 *(*offsets_at)(SrTopicReader *reader, TimestampTz time);

	/* One range for each partition at most. */
	void (*assign)(SrTopicReader *reader, const SrKafkaRange *ranges,
				   int count);

	/* Raises an error in place of SR_KAFKA_IDLE. */
	SrKafkaOutcome (*take)(SrTopicReader *reader, int max_rows, int64 max_bytes,
						   SrTopicBatch *batch);

	/* Fill rows of this descriptor, while the current memory context lasts. */
	void (*use_columns)(SrTopicReader *reader, TupleDesc desc);

	/* For a message of the last batch.  Filling returns the row's bytes. */
	Size (*fill)(SrTopicReader *reader, int message, Datum *values,
				 bool *nulls);
	uint32 (*checksum)(SrTopicReader *reader, int message);

	/*
	 * Tell the table's consumer group, if it has one, the next offset of each
	 * partition.  A failure is only a warning, which comes with a later call
	 * unless this one waits.  Needs no transaction.
	 */
	void (*report)(SrTopicReader *reader, const int64 *offsets, bool wait);
} SrTopicMethods;

extern PGDLLEXPORT const SrTopicMethods *SrGetTopicMethods(void);

#endif
