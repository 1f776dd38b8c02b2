/*
 * seek.c
 *		Choosing where a pipeline goes on in its topic.
 */
#include "postgres.h"

#include "commands/sequence.h"
#include "tcop/utility.h"
#include "utils/memutils.h"
#include "utils/timestamp.h"

#include "base/arguments.h"
#include "base/catalog.h"
#include "pipeline/health.h"
#include "pipeline/source/continuity.h"
#include "pipeline/source/policy.h"
#include "pipeline/source/topic.h"
#include "pipeline/state.h"

SR_FUNCTION(sr_seek);

/* In place of an offset, for a partition that stays where it is */
#define STAY (-1)

#define POSITION_HINT \
	"Give 'earliest', 'latest', a timestamp, or offsets by partition such as '{\"0\": 120, \"1\": \"latest\"}'."

/* Its client closes with the current memory context. */
static SrOpenTopic *
OpenTopic(const SrPipeline *pipeline)
{
	return SrTopicOpen(pipeline,
					   SrKafka()->create_pool(CurrentMemoryContext, 0));
}

/* STAY unless the word names one of the range's ends */
static int64
NamedOffset(const SrKafkaRange *held, const char *word)
{
	if (pg_strcasecmp(word, "earliest") == 0)
		return held->start;
	return pg_strcasecmp(word, "latest") == 0 ? held->end : STAY;
}

static int64 *
NamedOffsets(const SrOpenTopic *topic, const char *word)
{
	int64 *offsets = palloc(topic->count * sizeof(int64));

	for (int i = 0; i < topic->count; i++)
		offsets[i] = NamedOffset(&topic->held[i], word);
	return offsets;
}

/* -1 unless the text is a number that could be an offset */
static int64
ParseNumber(const char *written)
{
	size_t digits = written == NULL ? 0 : strspn(written, "0123456789");

	return digits == 0 || digits > 18 || written[digits] != '\0'
			   ? -1
			   : strtoi64(written, NULL, 10);
}

static int64 *
ListedOffsets(const SrOpenTopic *topic, Datum object)
{
	int64 *offsets = NamedOffsets(topic, "");
	SrRows listed = {0};

	if (JB_ROOT_IS_OBJECT(DatumGetJsonbP(object)))
		listed = SrCatalogRead(
			"SELECT key, coalesce(value, 'null') FROM jsonb_each_text($1)",
			SR_ARGS(SrDatumArg(JSONBOID, object)));
	if (listed.count == 0)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("position names no partition"), errhint(POSITION_HINT));

	for (int64 row = 0; row < listed.count; row++)
	{
		const char *given = SrRowsText(&listed, row, 1);
		int64 partition = ParseNumber(SrRowsText(&listed, row, 0));
		const SrKafkaRange *held;

		if (partition < 0 || partition >= topic->count)
			ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
					errmsg("topic \"%s\" has no partition \"%s\"", topic->name,
						   SrRowsText(&listed, row, 0)));
		held = &topic->held[partition];
		offsets[partition] = Max(NamedOffset(held, given), ParseNumber(given));
		if (offsets[partition] < held->start || offsets[partition] > held->end)
			ereport(
				ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("partition %d of topic \"%s\" has no offset %s",
					   held->partition, topic->name, given),
				errhint(
					"Give \"earliest\", \"latest\", or a number from %lld to %lld.",
					(long long) held->start, (long long) held->end));
	}
	return offsets;
}

static void
HintAtPositions(void *arg)
{
	errhint(POSITION_HINT);
}

static TimestampTz
ParseTime(const char *written)
{
	ErrorContextCallback context = {error_context_stack, HintAtPositions};
	Datum time;

	error_context_stack = &context;
	time = DirectFunctionCall3(timestamptz_in, CStringGetDatum(written),
							   ObjectIdGetDatum(InvalidOid), Int32GetDatum(-1));
	error_context_stack = context.previous;
	return DatumGetTimestampTz(time);
}

static int64 *
OffsetsFor(const SrOpenTopic *topic, Datum position, Oid type)
{
	char *written;

	if (type == JSONBOID)
		return ListedOffsets(topic, position);
	if (type == TIMESTAMPTZOID)
		return SrKafka()->offsets_at(topic->reader,
									 DatumGetTimestampTz(position));

	written = TextDatumGetCString(position);
	if (NamedOffset(&(SrKafkaRange){0}, written) != STAY)
		return NamedOffsets(topic, written);
	if (written[strspn(written, " \t\r\n")] == '{')
		return ListedOffsets(
			topic, DirectFunctionCall1(jsonb_in, CStringGetDatum(written)));
	return SrKafka()->offsets_at(topic->reader, ParseTime(written));
}

static void
Move(SrOpenTopic *topic, const int64 *offsets)
{
	for (int i = 0; i < topic->count; i++)
	{
		if (offsets[i] != STAY)
			topic->places[i] = SrNewPlace(topic->name, offsets[i]);
	}
	SrTopicLearnLast(topic);
	SrTopicLearnId(topic);
	for (int i = 0; i < topic->count; i++)
	{
		if (offsets[i] != STAY)
			SrTopicWritePlace(topic, i);
		else if (i >= topic->stored_count)
			SrPlaceAdd(topic->pipeline, i, topic->name);
	}
	SrPlacesDelete(topic->pipeline, topic->count);
}

void
SrTopicBegin(const SrPipeline *pipeline, bool at_end)
{
	MemoryContext context = AllocSetContextCreate(
		CurrentMemoryContext, "topic's start", ALLOCSET_DEFAULT_SIZES);
	MemoryContext caller = MemoryContextSwitchTo(context);
	SrOpenTopic *topic = OpenTopic(pipeline);

	Move(topic, NamedOffsets(topic, at_end ? "latest" : "earliest"));
	MemoryContextSwitchTo(caller);
	MemoryContextDelete(context);
}

/* Whether the offsets to come may mean other messages than they have so far */
static bool
BeginsEra(SrOpenTopic *topic, const int64 *offsets)
{
	if (SrTopicCompareOffsets(topic) != NULL ||
		SrTopicCompareMessages(topic, -1) != NULL)
		return true;
	for (int i = 0; i < topic->count; i++)
	{
		if (offsets[i] != STAY && offsets[i] < topic->places[i].next &&
			!topic->recognized[i])
			return true;
	}
	return false;
}

static void
Seek(SrPipeline *pipeline, Datum position, Oid type)
{
	SrOpenTopic *topic = OpenTopic(pipeline);
	int64 *offsets = OffsetsFor(topic, position, type);

	if (SrIsKeyed(pipeline) && BeginsEra(topic, offsets))
		pipeline->eras =
			lappend(pipeline->eras,
					psprintf(INT64_FORMAT,
							 nextval_internal(
								 SrExtensionTable(SR_SLICE_SEQUENCE), false)));

	/* A backfill would have begun the other partitions at their start. */
	for (int i = 0; i < topic->count && pipeline->backfill_pending; i++)
		offsets[i] = Max(offsets[i], topic->held[i].start);
	pipeline->backfill_pending = false;

	Move(topic, offsets);
	SrPipelineUpdate(pipeline);
	SrHealthSetRecovered(pipeline->id);
}

Datum
sr_seek(PG_FUNCTION_ARGS)
{
	typedef struct Arguments
	{
		char *name;
		Datum position;
	} Arguments;
	static const SrMember members[] = {
		{SR_MEMBER(Arguments, name, TEXT), .required = true},
		{SR_MEMBER(Arguments, position, DATUM), .required = true},
		{NULL}};
	Arguments given = {0};
	SrPipeline *pipeline;
	MemoryContext context;
	MemoryContext caller;

	PreventCommandIfReadOnly("sr_seek()");
	SrReadArguments(fcinfo, SR_STRUCTS({members, &given}));
	pipeline = SrPipelineTakeOver(SrPipelineId(given.name, false));
	if (!SrIsTopic(pipeline->options->source))
		ereport(ERROR, errcode(ERRCODE_WRONG_OBJECT_TYPE),
				errmsg("pipeline \"%s\" does not read a topic", given.name));
	SrCheckMayRead(pipeline->options->source);

	context = AllocSetContextCreate(CurrentMemoryContext, "seek",
									ALLOCSET_DEFAULT_SIZES);
	caller = MemoryContextSwitchTo(context);
	Seek(pipeline, given.position, get_fn_expr_argtype(fcinfo->flinfo, 1));
	MemoryContextSwitchTo(caller);
	MemoryContextDelete(context);
	PG_RETURN_VOID();
}
