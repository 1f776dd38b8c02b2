/*
 * topic_feed.c
 *		The messages that one run takes from a topic.
 *
 * A runner claims a partition by locking the row of its place, and takes only
 * as many partitions at a time as will fill a slice.  The rest are free for
 * other runners.  Locks end with each batch, but the fetching goes on: the next
 * batch carries on with it if nobody has moved those places in between.
 *
 * Reading starts one message early, which shows that the topic is the same.
 */
#include "postgres.h"

#include "pipeline/source/continuity.h"
#include "pipeline/source/topic.h"

typedef struct TopicFeed
{
	SrFeed feed;
	SrOpenTopic *topic;
	bool in_worker;

	/* The partitions that are being fetched */
	SrKafkaRange *ranges;
	int count;
	bool are_locked; /* by the current batch */

	/* For each partition of the topic */
	bool *is_checked; /* its messages go on from those that were read before */
	bool *has_moved;  /* since its place was stored */
} TopicFeed;

static int64
Pending(const SrOpenTopic *topic, int32 partition)
{
	return Max(topic->held[partition].end - topic->places[partition].next, 0);
}

static void
ReadPlaces(SrOpenTopic *topic)
{
	SrTopicReadPlaces(topic);
	SrTopicRefuseChange(topic, topic->mismatch);
}

static void
StorePlaces(TopicFeed *self)
{
	for (int i = 0; i < self->topic->count; i++)
	{
		if (self->has_moved[i])
			SrTopicWritePlace(self->topic, i);
		self->has_moved[i] = false;
	}
}

/* Fetch from the places of the partitions in the ranges, if any has more. */
static void
Fetch(TopicFeed *self)
{
	SrOpenTopic *topic = self->topic;
	int count = 0;

	for (int i = 0; i < self->count; i++)
	{
		int32 partition = self->ranges[i].partition;
		const SrPlace *place = &topic->places[partition];

		self->is_checked[partition] |= !SrTopicMayHoldLast(topic, partition);
		if (Pending(topic, partition) > 0)
			self->ranges[count++] = (SrKafkaRange){
				partition,
				self->is_checked[partition] ? place->next : place->last_offset,
				topic->held[partition].end};
	}
	self->count = count;
	SrKafka()->assign(topic->reader, self->ranges, count);
}

static bool
LockSamePartitions(TopicFeed *self)
{
	SrOpenTopic *topic = self->topic;
	int64 *reached = palloc(self->count * sizeof(int64));

	for (int i = 0; i < self->count; i++)
	{
		reached[i] = topic->places[self->ranges[i].partition].next;
		if (!SrPlaceTryLock(topic->pipeline, self->ranges[i].partition))
			return false;
	}
	ReadPlaces(topic);
	for (int i = 0; i < self->count; i++)
	{
		if (topic->places[self->ranges[i].partition].next != reached[i])
			return false;
	}
	return self->count > 0;
}

static int
CompareWaits(const void *a, const void *b, void *arg)
{
	const SrPlace *places = arg;
	int32 left = *(const int32 *) a;
	int32 right = *(const int32 *) b;

	if (places[left].advanced_at != places[right].advanced_at)
		return places[left].advanced_at < places[right].advanced_at ? -1 : 1;
	return left - right;
}

/* Those that have waited longest come first, so that none can starve. */
static bool
LockOtherPartitions(TopicFeed *self, int wanted)
{
	SrOpenTopic *topic = self->topic;
	int32 *by_wait = palloc(topic->count * sizeof(int32));
	bool *locked = palloc0(topic->count * sizeof(bool));
	int64 pending = 0;

	ReadPlaces(topic);
	for (int i = 0; i < topic->count; i++)
		by_wait[i] = i;
	qsort_arg(by_wait, topic->count, sizeof(int32), CompareWaits,
			  topic->places);
	for (int i = 0; i < topic->count && pending < wanted; i++)
	{
		int32 partition = by_wait[i];

		locked[partition] = Pending(topic, partition) > 0 &&
							SrPlaceTryLock(topic->pipeline, partition);
		if (locked[partition])
			pending += Pending(topic, partition);
	}

	/* Another runner may have committed just before we got a lock. */
	if (pending > 0)
		ReadPlaces(topic);
	self->count = 0;
	for (int i = 0; i < topic->count; i++)
	{
		if (!locked[i])
			continue;
		self->ranges[self->count++].partition = i;
		self->is_checked[i] = topic->recognized[i] = false;
	}
	Fetch(self);
	return pending > 0;
}

/* For a partition whose last message has not come.  This ends the fetching. */
static void
CheckWithoutLast(TopicFeed *self, int32 partition)
{
	SrTopicRefuseChange(self->topic,
						SrTopicCompareMessages(self->topic, partition));
	self->is_checked[partition] = true;
}

static void
AddEvent(SrOpenTopic *topic, SrSlice *slice, const SrTopicBatch *batch, int i)
{
	const SrTopicMessage *message = &batch->messages[i];
	SrPlace *place = &topic->places[message->partition];
	SrRow row = SrNullRow(slice->desc->natts);
	Size bytes = SrKafka()->fill(topic->reader, i, row.values, row.nulls);

	SrSliceAdd(slice, bytes)->source = row;
	place->next = message->offset + 1;
	place->newest_time = Max(place->newest_time, message->time);
	if (i + 1 == batch->count || message[1].partition != message->partition)
	{
		place->last_offset = message->offset;
		place->last_checksum = SrKafka()->checksum(topic->reader, i);
	}
}

static void
AddEvents(TopicFeed *self, SrSlice *slice, const SrTopicBatch *batch)
{
	SrOpenTopic *topic = self->topic;

	for (int i = 0; i < batch->count; i++)
	{
		int32 partition = batch->messages[i].partition;

		if (self->is_checked[partition])
		{
			AddEvent(topic, slice, batch, i);
			self->has_moved[partition] = true;
		}
		else if (batch->messages[i].offset ==
				 topic->places[partition].last_offset)
		{
			SrTopicRefuseChange(topic, SrTopicCompareLast(topic, partition, i));
			self->is_checked[partition] = true;
		}
		else
		{
			CheckWithoutLast(self, partition);
			Fetch(self);
			return;
		}
	}
}

/* Offsets after the last message belong to markers, or to aborted messages. */
static void
FinishPartitions(TopicFeed *self)
{
	for (int i = 0; i < self->count; i++)
	{
		int32 partition = self->ranges[i].partition;

		if (!self->is_checked[partition])
			CheckWithoutLast(self, partition);
		self->topic->places[partition].next = self->ranges[i].end;
		self->has_moved[partition] = true;
	}
	StorePlaces(self);
	self->count = 0;
	self->are_locked = false;
}

static void
Claim(SrFeed *feed, SrSlice *slice)
{
	TopicFeed *self = (TopicFeed *) feed;
	SrOpenTopic *topic = self->topic;
	SrTopicBatch batch;

	SrKafka()->use_columns(topic->reader, slice->desc);
	while (!SrSliceIsFull(slice))
	{
		if (!self->are_locked && !LockSamePartitions(self) &&
			!LockOtherPartitions(self, slice->wanted))
			return;
		self->are_locked = true;

		switch (SrKafka()->take(topic->reader, slice->wanted - slice->count,
								(int64) (slice->max_bytes - slice->bytes),
								&batch))
		{
			case SR_KAFKA_MESSAGES:
				AddEvents(self, slice, &batch);
				break;
			case SR_KAFKA_FINISHED:
				FinishPartitions(self);
				break;
			case SR_KAFKA_EXPIRED:
				/* It is no loss if only messages that were read have gone. */
				topic->held[batch.missing.partition].start = batch.missing.end;
				SrTopicRefuseExpiry(topic);
				Fetch(self);
				break;
			default:
				SrTopicRefuseChange(
					topic,
					psprintf("partition %d has lost its offsets from %lld on",
							 batch.missing.partition,
							 (long long) batch.missing.start));
		}
	}
}

static void
Record(SrFeed *feed)
{
	TopicFeed *self = (TopicFeed *) feed;

	StorePlaces(self);
	self->are_locked = false;
}

static void
GiveBack(SrFeed *feed)
{
	TopicFeed *self = (TopicFeed *) feed;

	memset(self->has_moved, 0, self->topic->count * sizeof(bool));
	self->count = 0;
	self->are_locked = false;
}

static void
AfterCommit(SrFeed *feed, bool is_last)
{
	TopicFeed *self = (TopicFeed *) feed;
	SrOpenTopic *topic = self->topic;
	int64 *offsets = palloc(topic->count * sizeof(int64));

	for (int i = 0; i < topic->count; i++)
		offsets[i] = topic->places[i].next;
	SrKafka()->report(topic->reader, offsets, is_last && !self->in_worker);
	pfree(offsets);
}

/* Whether reading would not by itself show that the topic is another one */
static bool
WouldLoadUnchecked(const SrOpenTopic *topic)
{
	for (int i = 0; i < topic->count; i++)
	{
		if (Pending(topic, i) > 0 && !SrTopicMayHoldLast(topic, i))
			return true;
	}
	return false;
}

SrFeed *
SrTopicFeed(const SrPipeline *pipeline, SrKafkaPool *pool, bool in_worker)
{
	TopicFeed *self = palloc(sizeof(TopicFeed));
	SrOpenTopic *topic = SrTopicOpen(pipeline, pool);

	SrTopicRefuseChange(topic, SrTopicCompareOffsets(topic));

	/* Workers come too often to fetch from every partition each time. */
	if (!in_worker || WouldLoadUnchecked(topic))
		SrTopicRefuseChange(topic, SrTopicCompareMessages(topic, -1));
	SrTopicRefuseExpiry(topic);
	for (int i = topic->stored_count; i < topic->count; i++)
		SrPlaceAdd(pipeline->id, i, topic->name);
	for (int i = 0; i < topic->count; i++)
	{
		if (Pending(topic, i) > 0 &&
			NameStr(topic->places[i].topic_id)[0] == '\0')
			SrTopicLearnId(topic);
	}

	*self = (TopicFeed){.feed = {Claim, Record, GiveBack, AfterCommit},
						.topic = topic,
						.in_worker = in_worker,
						.ranges = palloc(topic->count * sizeof(SrKafkaRange)),
						.is_checked = palloc0(topic->count * sizeof(bool)),
						.has_moved = palloc0(topic->count * sizeof(bool))};
	return &self->feed;
}
