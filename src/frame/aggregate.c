/*
 * aggregate.c
 *		The records in which the Kinesis Producer Library packs messages.
 *
 * An aggregate is four magic bytes, a Protobuf message, and that message's MD5.
 * It has a table of partition keys, and each message names its key by position.
 */
#include "postgres.h"

#include "common/md5.h"
#include "funcapi.h"
#include "mb/pg_wchar.h"
#include "miscadmin.h"
#include "utils/builtins.h"

#include "base/extension.h"
#include "base/limits.h"
#include "frame/aggregate.h"
#include "internals/postgres_version.h"

#define MAGIC "\xF3\x89\x9A\xC2"
#define MAGIC_LENGTH 4

/* Kinesis allows 256 characters.  A key is copied for each message. */
#define MAX_KEY_BYTES 1024

/* The fields of an aggregate, and those of one of its messages */
#define TAG_KEY SR_PROTO_TAG(1, SR_WIRE_LENGTH)
#define TAG_MESSAGE SR_PROTO_TAG(3, SR_WIRE_LENGTH)
#define TAG_KEY_POSITION SR_PROTO_TAG(1, SR_WIRE_VARINT)
#define TAG_PAYLOAD SR_PROTO_TAG(3, SR_WIRE_LENGTH)

static inline uint32
TagOf(const SrWireField *field)
{
	return SR_PROTO_TAG(field->number, field->wire_type);
}

/* False at the end, and at a field that is malformed, which it leaves unread */
static bool
NextField(SrWireBytes *rest, SrWireField *field)
{
	SrWireBytes after = *rest;

	CHECK_FOR_INTERRUPTS();
	if (!SrWireNext(&after, field) || field->number == 0)
		return false;
	rest->at = after.at;
	return true;
}

/* Both fields are required. */
static bool
ReadMessage(SrWireBytes message, uint64 *key_position, SrWireBytes *payload)
{
	bool has_key = false;
	SrWireField field = {0};

	payload->at = NULL;
	while (NextField(&message, &field))
	{
		if (TagOf(&field) == TAG_PAYLOAD)
			*payload = field.bytes;
		else if (TagOf(&field) == TAG_KEY_POSITION)
		{
			*key_position = field.varint;
			has_key = true;
		}
	}
	return message.at == message.end && has_key && payload->at != NULL;
}

static bool
HasMagic(const uint8 *data, Size length)
{
	return length >= MAGIC_LENGTH && memcmp(data, MAGIC, MAGIC_LENGTH) == 0;
}

static bool
HasChecksum(SrWireBytes body)
{
	uint8 digest[MD5_DIGEST_LENGTH];
	const char *problem;

	if (!pg_md5_binary(body.at, body.end - body.at, digest, &problem))
		ereport(ERROR, errcode(ERRCODE_INTERNAL_ERROR),
				errmsg("could not compute MD5 hash: %s", problem));
	return memcmp(digest, body.end, MD5_DIGEST_LENGTH) == 0;
}

bool
SrAggregateOpen(SrAggregate *aggregate, const uint8 *data, Size length)
{
	SrWireBytes rest;
	SrWireBytes payload;
	uint64 key_position;
	SrWireField field;

	if (length <= MAGIC_LENGTH + MD5_DIGEST_LENGTH || !HasMagic(data, length))
		return false;
	rest =
		(SrWireBytes){data + MAGIC_LENGTH, data + length - MD5_DIGEST_LENGTH};
	if (!HasChecksum(rest))
		return false;

	*aggregate = (SrAggregate){.rest = rest};
	while (NextField(&rest, &field))
	{
		if (TagOf(&field) == TAG_KEY)
			aggregate->nkeys++;
		else if (TagOf(&field) == TAG_MESSAGE &&
				 !ReadMessage(field.bytes, &key_position, &payload))
			return false;
	}
	return rest.at == rest.end;
}

/* The table may come after the messages that use it. */
static void
ReadKeys(SrAggregate *aggregate)
{
	SrWireBytes rest = aggregate->rest;
	int count = 0;
	SrWireField field;

	if (aggregate->nkeys > sr_default_limits.max_items)
		ereport(ERROR, errcode(SR_ERRCODE_LIMIT),
				errmsg("Kinesis aggregate has more than %d partition keys",
					   sr_default_limits.max_items));
	aggregate->keys = palloc0(sizeof(SrWireBytes) * aggregate->nkeys);
	while (NextField(&rest, &field))
	{
		int length = (int) (field.bytes.end - field.bytes.at);

		if (TagOf(&field) != TAG_KEY)
			continue;
		if (length <= MAX_KEY_BYTES &&
			pg_verifymbstr((const char *) field.bytes.at, length, true))
			aggregate->keys[count] = field.bytes;
		count++;
	}
}

bool
SrAggregateNext(SrAggregate *aggregate, SrWireBytes *key, SrWireBytes *payload)
{
	uint64 key_position = 0;
	SrWireField field;

	if (aggregate->keys == NULL)
		ReadKeys(aggregate);
	while (NextField(&aggregate->rest, &field))
	{
		if (TagOf(&field) != TAG_MESSAGE ||
			!ReadMessage(field.bytes, &key_position, payload))
			continue;
		*key = key_position < (uint64) aggregate->nkeys
				   ? aggregate->keys[key_position]
				   : (SrWireBytes){0};
		return true;
	}
	return false;
}

bool
SrExplainAggregate(const uint8 *data, Size length, SrError *error)
{
	SrAggregate aggregate;

	if (!HasMagic(data, length))
		return false;
	if (SrAggregateOpen(&aggregate, data, length))
	{
		SrFail(error, SR_ERRCODE_MALFORMED,
			   "payload is a Kinesis aggregate, not a single message");
		SrErrorHint(
			error,
			"Decode the rows of sr_deaggregate(payload) instead. For a load or a pipeline, give them a table of their own, as in: CREATE TABLE messages AS SELECT m.* FROM landing, sr_deaggregate(landing.payload) m");
	}
	else
	{
		SrFail(error, SR_ERRCODE_MALFORMED,
			   "payload is a Kinesis aggregate that is cut short or damaged");
		SrErrorHint(
			error,
			"Land the record again from its stream, with every byte unchanged.");
	}
	return true;
}

/* bytea and text have the same layout. */
static Datum
PartAsDatum(SrWireBytes part)
{
	return PointerGetDatum(cstring_to_text_with_len(
		(const char *) part.at, (int) (part.end - part.at)));
}

/* The messages of a Kinesis record */
SR_FUNCTION(sr_deaggregate);
Datum
sr_deaggregate(PG_FUNCTION_ARGS)
{
	const ReturnSetInfo *result = (ReturnSetInfo *) fcinfo->resultinfo;
	const bytea *record = PG_GETARG_BYTEA_PP(0);
	SrAggregate aggregate;
	SrWireBytes key;
	SrWireBytes payload;

	/* Looking the columns up would take longer than a small record does. */
	InitMaterializedSRF(fcinfo, MAT_SRF_USE_EXPECTED_DESC);
	if (!SrAggregateOpen(&aggregate, (const uint8 *) VARDATA_ANY(record),
						 VARSIZE_ANY_EXHDR(record)))
	{
		Datum values[] = {0, PointerGetDatum(record)};
		bool nulls[] = {true, false};

		tuplestore_putvalues(result->setResult, result->setDesc, values, nulls);
		PG_RETURN_VOID();
	}
	while (SrAggregateNext(&aggregate, &key, &payload))
	{
		Datum values[] = {key.at ? PartAsDatum(key) : 0, PartAsDatum(payload)};
		bool nulls[] = {key.at == NULL, false};

		tuplestore_putvalues(result->setResult, result->setDesc, values, nulls);
		if (key.at != NULL)
			pfree(DatumGetPointer(values[0]));
		pfree(DatumGetPointer(values[1]));
	}
	PG_RETURN_VOID();
}
