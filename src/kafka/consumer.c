/*
 * consumer.c
 *		Reading the committed messages of one topic, at offsets that we choose.
 *
 * The backend and the handle's thread take turns with the fetcher.  When the
 * backend has used up a delivery, it waits for the thread, takes the next one,
 * and sets the thread to work on the one after.
 */
#include "postgres.h"

#include "utils/timestamp.h"

#include "kafka/consumer.h"

struct SrKafkaConsumer
{
	SrKafkaClient *client;
	SrKafkaHandle *handle;
	SrKafkaTraffic *traffic;
	int partition_count;

	bool fetches_ahead;
	bool is_fetching; /* a delivery has been asked for, and not yet taken */
	const SrKafkaDelivery *delivery;
	int taken; /* so many of its messages have been handed out */
};

/* Stand in for a delivery until the first has come. */
static const SrKafkaDelivery nothing_yet = {0};
static const SrKafkaDelivery nothing_to_read = {.is_last = true};

static rd_kafka_resp_err_t
CallForPartitions(SrKafkaHandle *handle, int timeout)
{
	rd_kafka_resp_err_t error;

	if (handle->metadata != NULL)
		rd_kafka_metadata_destroy(handle->metadata);
	handle->metadata = NULL;
	error = rd_kafka_metadata(handle->kafka, false, handle->topic,
							  &handle->metadata, timeout);
	if (error != RD_KAFKA_RESP_ERR_NO_ERROR)
		return error;
	return handle->metadata->topic_cnt == 1 ? handle->metadata->topics[0].err
											: RD_KAFKA_RESP_ERR__BAD_MSG;
}

SrKafkaConsumer *
SrKafkaOpen(const SrKafkaOptions *options, int fetch_bytes,
			SrKafkaTraffic *traffic)
{
	return SrKafkaOpenOn(SrKafkaClientOpen(options, fetch_bytes), traffic);
}

SrKafkaConsumer *
SrKafkaOpenOn(SrKafkaClient *client, SrKafkaTraffic *traffic)
{
	SrKafkaConsumer *consumer = palloc0(sizeof(SrKafkaConsumer));
	SrKafkaHandle *handle = client->handle;
	const char *username = client->options->username;

	SrKafkaHandleLeaveTopic(handle);
	consumer->client = client;
	consumer->handle = handle;
	consumer->traffic = traffic;
	consumer->delivery = &nothing_to_read;
	handle->topic =
		rd_kafka_topic_new(handle->kafka, client->options->topic, NULL);
	if (handle->topic == NULL)
		SrKafkaClientRaise(client, rd_kafka_last_error(), NULL);

	SrKafkaClientRequest(client, CallForPartitions);
	consumer->partition_count = handle->metadata->topics[0].partition_cnt;
	handle->fetcher = SrKafkaFetcherCreate(
		handle->kafka, handle->topic, consumer->partition_count,
		username != NULL ? username : "", client->password);
	return consumer;
}

void
SrKafkaClose(SrKafkaConsumer *consumer)
{
	SrKafkaClientClose(consumer->client);
	pfree(consumer);
}

SrKafkaClient *
SrKafkaClientOf(const SrKafkaConsumer *consumer)
{
	return consumer->client;
}

int
SrKafkaPartitionCount(const SrKafkaConsumer *consumer)
{
	return consumer->partition_count;
}

#if RD_KAFKA_VERSION >= 0x020300ff

static rd_kafka_resp_err_t
ReadTopicId(SrKafkaHandle *handle, rd_kafka_event_t *answer)
{
	const rd_kafka_TopicDescription_t **topics;
	const rd_kafka_Uuid_t *id;
	size_t count;

	if (rd_kafka_event_error(answer) != RD_KAFKA_RESP_ERR_NO_ERROR)
		return rd_kafka_event_error(answer);
	topics = rd_kafka_DescribeTopics_result_topics(
		rd_kafka_event_DescribeTopics_result(answer), &count);
	if (count != 1)
		return RD_KAFKA_RESP_ERR__BAD_MSG;
	id = rd_kafka_TopicDescription_topic_id(topics[0]);
	handle->topic_id[0] = rd_kafka_Uuid_most_significant_bits(id);
	handle->topic_id[1] = rd_kafka_Uuid_least_significant_bits(id);
	return rd_kafka_error_code(rd_kafka_TopicDescription_error(topics[0]));
}

static rd_kafka_resp_err_t
AskForTopicId(SrKafkaHandle *handle, int32 broker, int timeout)
{
	const char *name = rd_kafka_topic_name(handle->topic);
	rd_kafka_TopicCollection_t *topics =
		rd_kafka_TopicCollection_of_topic_names(&name, 1);
	rd_kafka_AdminOptions_t *options = rd_kafka_AdminOptions_new(
		handle->kafka, RD_KAFKA_ADMIN_OP_DESCRIBETOPICS);
	rd_kafka_queue_t *queue = rd_kafka_queue_new(handle->kafka);
	rd_kafka_event_t *answer;
	rd_kafka_resp_err_t error = RD_KAFKA_RESP_ERR__TIMED_OUT;

	rd_kafka_AdminOptions_set_broker(options, broker, NULL, 0);
	rd_kafka_AdminOptions_set_request_timeout(options, timeout, NULL, 0);
	rd_kafka_DescribeTopics(handle->kafka, topics, options, queue);
	answer = rd_kafka_queue_poll(queue, timeout);
	if (answer != NULL)
	{
		error = ReadTopicId(handle, answer);
		rd_kafka_event_destroy(answer);
	}
	rd_kafka_queue_destroy(queue);
	rd_kafka_AdminOptions_destroy(options);
	rd_kafka_TopicCollection_destroy(topics);
	return error;
}

/* librdkafka would ask the controller, but only leaders need be in reach. */
static rd_kafka_resp_err_t
CallForTopicId(SrKafkaHandle *handle, int timeout)
{
	rd_kafka_resp_err_t error = CallForPartitions(handle, timeout);
	const rd_kafka_metadata_topic_t *topic;

	if (error != RD_KAFKA_RESP_ERR_NO_ERROR)
		return error;
	topic = handle->metadata->topics;
	if (topic->partition_cnt == 0 || topic->partitions[0].leader < 0)
		return RD_KAFKA_RESP_ERR_LEADER_NOT_AVAILABLE;
	return AskForTopicId(handle, topic->partitions[0].leader, timeout);
}

#endif

char *
SrKafkaTopicId(SrKafkaConsumer *consumer)
{
	const uint64 *id = consumer->handle->topic_id;

#if RD_KAFKA_VERSION >= 0x020300ff
	SrKafkaClientRequest(consumer->client, CallForTopicId);
#endif
	return id[0] == 0 && id[1] == 0
			   ? pstrdup("")
			   : psprintf("%016llx%016llx", (unsigned long long) id[0],
						  (unsigned long long) id[1]);
}

/* The answer overwrites the question, so a try that fails must use a copy. */
static rd_kafka_resp_err_t
CallForOffsets(SrKafkaHandle *handle, int timeout)
{
	rd_kafka_topic_partition_list_t *answer =
		rd_kafka_topic_partition_list_copy(handle->offsets);
	rd_kafka_resp_err_t error =
		rd_kafka_offsets_for_times(handle->kafka, answer, timeout);

	for (int i = 0; i < answer->cnt && error == RD_KAFKA_RESP_ERR_NO_ERROR; i++)
		error = answer->elems[i].err;
	if (error != RD_KAFKA_RESP_ERR_NO_ERROR)
		rd_kafka_topic_partition_list_destroy(answer);
	else
	{
		rd_kafka_topic_partition_list_destroy(handle->offsets);
		handle->offsets = answer;
	}
	return error;
}

/*
 * The protocol asks for a watermark as for a time, with one request a broker.
 */
static int64 *
AskOffsets(SrKafkaConsumer *consumer, const SrKafkaRange *ranges, int count,
		   int64 time)
{
	SrKafkaHandle *handle = consumer->handle;
	int64 *offsets = palloc(count * sizeof(int64));

	if (count == 0)
		return offsets;
	if (handle->offsets != NULL)
		rd_kafka_topic_partition_list_destroy(handle->offsets);
	handle->offsets = rd_kafka_topic_partition_list_new(count);
	for (int i = 0; i < count; i++)
		rd_kafka_topic_partition_list_add(handle->offsets,
										  rd_kafka_topic_name(handle->topic),
										  ranges[i].partition)
			->offset = time;

	SrKafkaClientRequest(consumer->client, CallForOffsets);
	for (int i = 0; i < count; i++)
		offsets[i] = handle->offsets->elems[i].offset;
	return offsets;
}

void
SrKafkaWatermarks(SrKafkaConsumer *consumer, SrKafkaRange *ranges, int count)
{
	int64 *starts =
		AskOffsets(consumer, ranges, count, RD_KAFKA_OFFSET_BEGINNING);
	int64 *ends = AskOffsets(consumer, ranges, count, RD_KAFKA_OFFSET_END);

	for (int i = 0; i < count; i++)
	{
		if (starts[i] < 0 || ends[i] < 0)
			SrKafkaClientRaise(
				consumer->client, RD_KAFKA_RESP_ERR__BAD_MSG,
				"The broker does not tell a partition's offsets.");
		ranges[i].start = Min(starts[i], ends[i]);
		ranges[i].end = ends[i];
	}
	pfree(starts);
	pfree(ends);
}

int64 *
SrKafkaOffsetsForTime(SrKafkaConsumer *consumer, const SrKafkaRange *ranges,
					  int count, int64 time)
{
	int64 *offsets = AskOffsets(consumer, ranges, count, time);
	int64 *oldest = NULL;

	Assert(time >= 0);
	for (int i = 0; i < count; i++)
	{
		if (offsets[i] >= 0)
			continue;

		/*
		 * A broker that keeps no index of times finds nothing since 1970
		 * either.
		 */
		if (oldest == NULL)
			oldest = AskOffsets(consumer, ranges, count, 0);
		offsets[i] = oldest[i] >= 0 ? PG_INT64_MAX : 0;
	}
	return offsets;
}

void
SrKafkaAssign(SrKafkaConsumer *consumer, const SrKafkaRange *ranges, int count,
			  int flags)
{
	SrKafkaCallFinish(consumer->handle);
	SrKafkaFetcherAssign(consumer->handle->fetcher, ranges, count, flags);
	consumer->fetches_ahead = !(flags & SR_KAFKA_SPARING);
	consumer->is_fetching = false;
	consumer->delivery = count > 0 ? &nothing_yet : &nothing_to_read;
	consumer->taken = 0;
}

static rd_kafka_resp_err_t
CallForDelivery(SrKafkaHandle *handle, int timeout)
{
	SrKafkaFetch(handle->fetcher, timeout);
	return RD_KAFKA_RESP_ERR_NO_ERROR;
}

static void
BeginFetching(SrKafkaConsumer *consumer)
{
	SrKafkaCallBegin(consumer->handle, CallForDelivery, SR_KAFKA_POLL_INTERVAL);
	consumer->is_fetching = true;
}

/* Returns whether any partition has moved on. */
static bool
AwaitDelivery(SrKafkaConsumer *consumer)
{
	SrKafkaClient *client = consumer->client;
	const SrKafkaDelivery *delivery;
	rd_kafka_resp_err_t ignored;

	if (!consumer->is_fetching)
		BeginFetching(consumer);
	while (!SrKafkaCallWait(consumer->handle, SR_KAFKA_POLL_INTERVAL, &ignored))
		SrKafkaClientServe(client);
	delivery = SrKafkaFetcherDeliver(consumer->handle->fetcher);
	consumer->is_fetching = false;
	consumer->delivery = delivery;
	consumer->taken = 0;
	consumer->traffic->messages += delivery->traffic.messages;
	consumer->traffic->bytes += delivery->traffic.bytes;

	if (delivery->error == RD_KAFKA_RESP_ERR__CRIT_SYS_RESOURCE)
		ereport(ERROR, errcode(ERRCODE_OUT_OF_MEMORY), errmsg("out of memory"));
	if (delivery->error != RD_KAFKA_RESP_ERR_NO_ERROR)
		SrKafkaClientRaise(client, delivery->error, NULL);
	if (delivery->has_moved)
		client->failure = RD_KAFKA_RESP_ERR_NO_ERROR;
	if (consumer->fetches_ahead && delivery->parcel.count > 0 &&
		!delivery->is_last)
		BeginFetching(consumer);
	SrKafkaClientServe(client);
	return delivery->has_moved || delivery->parcel.count > 0;
}

/* Tell why a partition cannot be read from the offset of this error. */
static SrKafkaOutcome
ExplainError(SrKafkaConsumer *consumer, const SrKafkaMessage *error,
			 SrKafkaRange *missing)
{
	SrKafkaRange now = {error->partition};

	if (error->error == RD_KAFKA_RESP_ERR__PARTITION_EOF)
	{
		*missing =
			(SrKafkaRange){error->partition, error->offset, PG_INT64_MAX};
		return SR_KAFKA_TRUNCATED;
	}
	if (error->error != RD_KAFKA_RESP_ERR__AUTO_OFFSET_RESET)
		SrKafkaClientRaise(
			consumer->client, error->error,
			psprintf("At offset %lld of partition %d of topic \"%s\": %s",
					 (long long) error->offset, error->partition,
					 consumer->client->options->topic, error->payload));

	SrKafkaWatermarks(consumer, &now, 1);
	if (error->offset < now.start)
	{
		*missing = (SrKafkaRange){error->partition, error->offset, now.start};
		return SR_KAFKA_EXPIRED;
	}
	*missing = (SrKafkaRange){error->partition, Min(now.end, error->offset),
							  PG_INT64_MAX};
	return SR_KAFKA_TRUNCATED;
}

SrKafkaOutcome
SrKafkaTake(SrKafkaConsumer *consumer, int max_rows, int64 max_bytes,
			int timeout, SrKafkaBatch *batch)
{
	TimestampTz deadline =
		TimestampTzPlusMilliseconds(GetCurrentTimestamp(), timeout);
	int64 bytes = 0;

	*batch = (SrKafkaBatch){0};
	SrKafkaClientServe(consumer->client);
	while (consumer->taken == consumer->delivery->parcel.count)
	{
		if (consumer->delivery->is_last)
			return SR_KAFKA_FINISHED;
		if (AwaitDelivery(consumer))
			deadline =
				TimestampTzPlusMilliseconds(GetCurrentTimestamp(), timeout);
		else if (!consumer->delivery->is_last &&
				 GetCurrentTimestamp() >= deadline)
			return SR_KAFKA_IDLE;
	}

	batch->messages = consumer->delivery->parcel.messages + consumer->taken;
	max_rows =
		Min(max_rows, consumer->delivery->parcel.count - consumer->taken);
	while (batch->count < max_rows && bytes < max_bytes &&
		   batch->messages[batch->count].error == RD_KAFKA_RESP_ERR_NO_ERROR)
	{
		const SrKafkaMessage *message = &batch->messages[batch->count++];

		bytes += (int64) message->key_length + message->payload_length;
	}
	consumer->taken += batch->count;
	if (batch->count == 0)
		return ExplainError(consumer, batch->messages, &batch->missing);
	return SR_KAFKA_MESSAGES;
}

void
SrKafkaRaiseIdle(const SrKafkaConsumer *consumer)
{
	/* librdkafka does not report that a topic has been deleted. */
	if (consumer->client->failure == RD_KAFKA_RESP_ERR_NO_ERROR)
		SrKafkaClientRequest(consumer->client, CallForPartitions);
	SrKafkaClientRaise(
		consumer->client, RD_KAFKA_RESP_ERR__TIMED_OUT,
		psprintf("No messages came from partition %d of topic \"%s\".",
				 consumer->delivery->waiting_on,
				 consumer->client->options->topic));
}
