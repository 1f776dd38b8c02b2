/*
 * topic_methods.c
 *		Reading topics for pipelines; see pipeline/topic_methods.h.
 */
#include "postgres.h"

#include "access/table.h"
#include "port/pg_bswap.h"
#include "port/pg_crc32c.h"

#include "internals/postgres_version.h"
#include "kafka/columns.h"
#include "kafka/group.h"
#include "kafka/pool.h"

struct SrTopicReader
{
	Oid table;
	SrKafkaConsumer *consumer;
	SrKafkaClient *client;
	SrKafkaColumns *columns;
	const char *group; /* may be NULL */
	SrKafkaRange *watermarks;
	int partition_count;
	SrKafkaBatch batch;
	SrKafkaTraffic traffic;
};

static SrKafkaColumns *
TableColumns(Oid table)
{
	Relation relation = table_open(table, AccessShareLock);
	SrKafkaColumns *columns = SrKafkaColumnsOf(relation);

	table_close(relation, NoLock);
	return columns;
}

static void
CheckColumns(Oid table)
{
	(void) TableColumns(table);
}

static SrTopicReader *
Open(SrKafkaPool *pool, Oid table, Oid role)
{
	SrTopicReader *reader = palloc0(sizeof(SrTopicReader));

	reader->table = table;
	reader->group = SrKafkaTableGroup(table);
	reader->consumer = SrKafkaPoolConsumer(pool, table, role, &reader->traffic);
	reader->client = SrKafkaClientOf(reader->consumer);
	reader->partition_count = SrKafkaPartitionCount(reader->consumer);
	reader->watermarks = palloc(reader->partition_count * sizeof(SrKafkaRange));
	for (int i = 0; i < reader->partition_count; i++)
		reader->watermarks[i].partition = i;
	SrKafkaWatermarks(reader->consumer, reader->watermarks,
					  reader->partition_count);
	return reader;
}

static const SrKafkaRange *
Watermarks(SrTopicReader *reader, int *count)
{
	*count = reader->partition_count;
	return reader->watermarks;
}

static char *
TopicId(SrTopicReader *reader)
{
	return SrKafkaTopicId(reader->consumer);
}

static int64 *
OffsetsAt(SrTopicReader *reader, TimestampTz time)
{
	/* A message's time has whole milliseconds. */
	int64 from = SrKafkaTimeOf(time) + (time % 1000 > 0 ? 1 : 0);
	int64 *offsets =
		SrKafkaOffsetsForTime(reader->consumer, reader->watermarks,
							  reader->partition_count, Max(from, 0));

	for (int i = 0; i < reader->partition_count; i++)
		offsets[i] = Min(Max(offsets[i], reader->watermarks[i].start),
						 reader->watermarks[i].end);
	return offsets;
}

static void
Assign(SrTopicReader *reader, const SrKafkaRange *ranges, int count)
{
	SrKafkaAssign(reader->consumer, ranges, count,
				  SR_KAFKA_WITH_PAYLOAD | SR_KAFKA_WITH_HEADERS);
}

static SrKafkaOutcome
Take(SrTopicReader *reader, int max_rows, int64 max_bytes, SrTopicBatch *batch)
{
	SrKafkaOutcome outcome = SrKafkaTake(
		reader->consumer, Min(max_rows, SR_TOPIC_BATCH_ROWS), max_bytes,
		reader->client->options->timeout, &reader->batch);

	if (outcome == SR_KAFKA_IDLE)
	{
		reader->client->is_spoiled = true;
		SrKafkaRaiseIdle(reader->consumer);
	}
	batch->count = reader->batch.count;
	batch->missing = reader->batch.missing;
	for (int i = 0; i < batch->count; i++)
	{
		const SrKafkaMessage *message = &reader->batch.messages[i];

		batch->messages[i] = (SrTopicMessage){message->partition,
											  message->offset, message->time};
	}
	return outcome;
}

static void
UseColumns(SrTopicReader *reader, TupleDesc desc)
{
	reader->columns = TableColumns(reader->table);
	SrKafkaArrangeColumns(reader->columns, desc);
}

static Size
Fill(SrTopicReader *reader, int number, Datum *values, bool *nulls)
{
	const SrKafkaMessage *message = &reader->batch.messages[number];
	AttrNumber headers = reader->columns->numbers[SR_KAFKA_HEADERS];

	SrKafkaFillRow(reader->columns, message, values, nulls);
	return message->key_length + message->payload_length +
		   (headers > 0 ? VARSIZE(DatumGetPointer(values[headers - 1])) : 0);
}

/* Users have stored these, so what goes into one must never change. */
static uint32
Checksum(SrTopicReader *reader, int number)
{
	const SrKafkaMessage *message = &reader->batch.messages[number];
	uint64 time = pg_hton64(message->time);
	pg_crc32c checksum;

	INIT_CRC32C(checksum);
	COMP_CRC32C(checksum, &time, sizeof(time));
	if (message->key != NULL)
		COMP_CRC32C(checksum, message->key, message->key_length);
	if (message->payload != NULL)
		COMP_CRC32C(checksum, message->payload, message->payload_length);
	FIN_CRC32C(checksum);
	return checksum;
}

static void
Report(SrTopicReader *reader, const int64 *offsets, bool wait)
{
	if (reader->group == NULL)
		return;
	SrKafkaReport(reader->client, reader->group, offsets,
				  reader->partition_count);
	SrKafkaCheckReports(reader->client, wait);
}

const SrTopicMethods *
SrGetTopicMethods(void)
{
	static const SrTopicMethods methods = {
		.version = SR_VERSION,
		.check_columns = CheckColumns,
		.topic_of = SrKafkaTableTopic,
		.create_pool = SrKafkaPoolCreate,
		.watch = SrKafkaPoolWatch,
		.rest = SrKafkaPoolRest,
		.open = Open,
		.watermarks = Watermarks,
		.topic_id = TopicId,
		.offsets_at = OffsetsAt,
		.assign = Assign,
		.take = Take,
		.use_columns = UseColumns,
		.fill = Fill,
		.checksum = Checksum,
		.report = Report,
	};

	return &methods;
}
