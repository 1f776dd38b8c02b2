/*
 * continuity.c
 *		Whether a topic still goes on from where a pipeline left it.
 */
#include "postgres.h"

#include "utils/builtins.h"
#include "utils/memutils.h"

#include "pipeline/source/continuity.h"

/* How far before a place to look first, past transactions' markers */
#define LOOK_BACK 16

static void
UsePlaces(SrOpenTopic *topic, const SrPlace *stored)
{
	topic->mismatch = NULL;
	for (int i = 0; i < topic->count; i++)
	{
		topic->places[i] = SrNewPlace(topic->name, 0);
		if (i >= topic->stored_count || stored[i].topic == NULL)
			continue;
		if (strcmp(stored[i].topic, topic->name) != 0)
			topic->mismatch = psprintf("its offsets are those of topic \"%s\"",
									   stored[i].topic);
		topic->places[i] = stored[i];
		topic->places[i].topic = topic->name;
	}
}

SrOpenTopic *
SrTopicOpen(const SrPipeline *pipeline, SrKafkaPool *pool)
{
	SrOpenTopic *topic = palloc0(sizeof(SrOpenTopic));
	Oid source = pipeline->options->source;
	const SrKafkaRange *held;
	const SrPlace *stored;

	topic->pipeline = pipeline->id;
	topic->pipeline_name = pstrdup(pipeline->name);
	topic->name = SrKafka()->topic_of(source);

	/* Read later, the places might lie beyond the ends that we are told. */
	stored = SrPlacesRead(pipeline->id, &topic->stored_count);
	topic->reader = SrKafka()->open(pool, source, pipeline->owner);
	held = SrKafka()->watermarks(topic->reader, &topic->count);
	topic->held = memcpy(palloc(topic->count * sizeof(SrKafkaRange)), held,
						 topic->count * sizeof(SrKafkaRange));
	topic->places = palloc(topic->count * sizeof(SrPlace));
	topic->recognized = palloc0(topic->count * sizeof(bool));
	UsePlaces(topic, stored);
	return topic;
}

void
SrTopicReadPlaces(SrOpenTopic *topic)
{
	UsePlaces(topic, SrPlacesRead(topic->pipeline, &topic->stored_count));
}

void
SrTopicLearnId(SrOpenTopic *topic)
{
	if (topic->id == NULL)
		topic->id = MemoryContextStrdup(GetMemoryChunkContext(topic),
										SrKafka()->topic_id(topic->reader));
}

void
SrTopicWritePlace(SrOpenTopic *topic, int32 partition)
{
	SrPlace place = topic->places[partition];

	/* Offset 0 is the start of any topic. */
	if (topic->id != NULL && topic->id[0] != '\0' && place.next > 0)
		namestrcpy(&place.topic_id, topic->id);
	SrPlaceWrite(topic->pipeline, partition, &place);
}

const char *
SrTopicCompareOffsets(const SrOpenTopic *topic)
{
	if (topic->mismatch != NULL)
		return topic->mismatch;
	if (topic->stored_count > topic->count)
		return psprintf("partition %d is gone", topic->stored_count - 1);
	for (int i = 0; i < topic->count; i++)
	{
		if (topic->places[i].next > topic->held[i].end)
			return psprintf(
				"partition %d ends at offset %lld, but was read up to %lld", i,
				(long long) topic->held[i].end,
				(long long) topic->places[i].next);
	}
	return NULL;
}

static const char *
OtherMessageAt(int32 partition, int64 offset)
{
	return psprintf(
		"the message at offset %lld of partition %d is not the one that was read",
		(long long) offset, partition);
}

const char *
SrTopicCompareLast(SrOpenTopic *topic, int32 partition, int message)
{
	const SrPlace *place = &topic->places[partition];

	if (SrKafka()->checksum(topic->reader, message) != place->last_checksum)
		return OtherMessageAt(partition, place->last_offset);
	topic->recognized[partition] = true;
	return NULL;
}

/* Messages that go missing meanwhile are for whoever reads on to report. */
static bool
TakeSome(SrOpenTopic *topic, SrTopicBatch *batch)
{
	return SrKafka()->take(topic->reader, SR_TOPIC_BATCH_ROWS, PG_INT64_MAX,
						   batch) == SR_KAFKA_MESSAGES;
}

/*
 * The id counts only where no message tells.  So a pipeline can follow a copy
 * of its topic that keeps the offsets.
 */
static const char *
CompareId(SrOpenTopic *topic, int32 partition)
{
	const char *stored = NameStr(topic->places[partition].topic_id);

	if (stored[0] == '\0')
		return NULL;
	SrTopicLearnId(topic);
	return topic->id[0] != '\0' && strcmp(topic->id, stored) != 0
			   ? "it has another id"
			   : NULL;
}

/*
 * There may have been no last message, compaction may have removed it, or a new
 * topic may have a marker in its place.  Only the new topic has messages that
 * we never saw.
 */
static const char *
CompareOldest(SrOpenTopic *topic, int32 partition)
{
	const SrPlace *place = &topic->places[partition];
	SrKafkaRange read = {partition,
						 Max(place->read_from, topic->held[partition].start),
						 place->next};
	SrTopicBatch batch;
	bool is_other;

	if (read.start >= read.end)
		return NULL;
	SrKafka()->assign(topic->reader, &read, 1);
	is_other =
		TakeSome(topic, &batch) && batch.messages[0].time > place->newest_time;
	SrKafka()->assign(topic->reader, NULL, 0);
	return is_other ? OtherMessageAt(partition, batch.messages[0].offset)
					: NULL;
}

const char *
SrTopicCompareMessages(SrOpenTopic *topic, int32 partition)
{
	SrKafkaRange *ranges = palloc(topic->count * sizeof(SrKafkaRange));
	int count = 0;
	const char *reason = NULL;
	SrTopicBatch batch;

	for (int i = 0; i < topic->count; i++)
	{
		int64 last = topic->places[i].last_offset;

		if ((partition < 0 || partition == i) && SrTopicMayHoldLast(topic, i))
			ranges[count++] = (SrKafkaRange){i, last, last + 1};
	}
	SrKafka()->assign(topic->reader, ranges, count);
	while (reason == NULL && TakeSome(topic, &batch))
	{
		for (int i = 0; i < batch.count && reason == NULL; i++)
			reason = SrTopicCompareLast(topic, batch.messages[i].partition, i);
	}
	SrKafka()->assign(topic->reader, NULL, 0);

	for (int i = 0; i < topic->count && reason == NULL; i++)
	{
		if ((partition >= 0 && partition != i) || topic->recognized[i])
			continue;
		reason = CompareOldest(topic, i);
		if (reason == NULL)
			reason = CompareId(topic, i);
	}
	return reason;
}

void
SrTopicRefuseChange(const SrOpenTopic *topic, const char *reason)
{
	if (reason != NULL)
		ereport(
			ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
			errmsg(
				"pipeline \"%s\" finds topic \"%s\" truncated or made again: %s",
				topic->pipeline_name, topic->name, reason),
			errhint(
				"Run SELECT sr_seek(%s, 'earliest') to load all that the topic holds, or seek to another position.",
				quote_literal_cstr(topic->pipeline_name)));
}

void
SrTopicRefuseExpiry(const SrOpenTopic *topic)
{
	StringInfoData starts;
	int first = -1;

	initStringInfo(&starts);
	for (int i = 0; i < topic->count; i++)
	{
		if (topic->places[i].next >= topic->held[i].start)
			continue;
		appendStringInfo(&starts, "%s\"%d\": \"earliest\"",
						 first < 0 ? "" : ", ", i);
		if (first < 0)
			first = i;
	}

	/* Plain 'earliest' would have the other partitions loaded again. */
	if (first >= 0)
		ereport(
			ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
			errmsg(
				"offsets %lld to %lld of partition %d of topic \"%s\" were deleted before pipeline \"%s\" read them",
				(long long) topic->places[first].next,
				(long long) topic->held[first].start - 1, first, topic->name,
				topic->pipeline_name),
			errhint("Run SELECT sr_seek(%s, '{%s}') to go on without them.",
					quote_literal_cstr(topic->pipeline_name), starts.data));
}

/*
 * Read so many more offsets before each place that knows no message.  Returns
 * whether to go on: not if there are none, or they were deleted meanwhile.
 */
static bool
LookBack(SrOpenTopic *topic, int64 distance)
{
	SrKafkaRange *ranges = palloc(topic->count * sizeof(SrKafkaRange));
	int count = 0;
	SrTopicBatch batch;
	SrKafkaOutcome outcome;

	for (int i = 0; i < topic->count; i++)
	{
		const SrPlace *place = &topic->places[i];
		int64 start = Max(place->read_from - distance, topic->held[i].start);

		if (place->last_offset < 0 && start < place->read_from &&
			place->next <= topic->held[i].end)
			ranges[count++] = (SrKafkaRange){i, start, place->read_from};
	}
	SrKafka()->assign(topic->reader, ranges, count);
	while ((outcome = SrKafka()->take(topic->reader, SR_TOPIC_BATCH_ROWS,
									  PG_INT64_MAX, &batch)) ==
		   SR_KAFKA_MESSAGES)
	{
		for (int i = 0; i < batch.count; i++)
		{
			SrPlace *place = &topic->places[batch.messages[i].partition];

			place->newest_time =
				Max(place->newest_time, batch.messages[i].time);
			place->last_offset = batch.messages[i].offset;
			place->last_checksum = SrKafka()->checksum(topic->reader, i);
		}
	}
	SrKafka()->assign(topic->reader, NULL, 0);

	/* A run reads on from the last message, so an earlier one will not do. */
	for (int i = 0; i < count; i++)
	{
		SrPlace *place = &topic->places[ranges[i].partition];

		if (outcome == SR_KAFKA_FINISHED)
			place->read_from = ranges[i].start;
		else
			place->last_offset = -1;
	}
	return outcome == SR_KAFKA_FINISHED && count > 0;
}

void
SrTopicLearnLast(SrOpenTopic *topic)
{
	int64 distance = LOOK_BACK;

	while (LookBack(topic, distance))
		distance = Min(distance * 4, PG_INT32_MAX);

	/* Deleted offsets never come back, so a message there is a new topic's. */
	for (int i = 0; i < topic->count; i++)
	{
		if (topic->places[i].read_from <= topic->held[i].start)
			topic->places[i].read_from = 0;
	}
}
