/*
 * unframed.c
 *		Messages with no registered schema: Connect's JSON, and bare bodies.
 *
 * With schemas.enable, JsonConverter writes {"schema": ..., "payload": ...}.
 * The schema is most of the message and seldom changes, so a message that
 * starts with the same bytes as a recent one is not searched again.
 */
#include "postgres.h"

#include "base/quick.h"
#include "base/sha256.h"
#include "decode/connect_schema.h"
#include "decode/unframed.h"
#include "frame/aggregate.h"
#include "internals/postgres_version.h"
#include "value/from_json.h"

/* Past either, the prefix that has gone unused for longest is forgotten. */
#define MAX_PREFIXES 128
#define MAX_PREFIXES_SIZE ((Size) 1024 * 1024)

/* Offsets in a message.  They are all zero unless it is an envelope. */
typedef struct Envelope
{
	int schema;
	int schema_end; /* equals the start if the schema is null */
	int payload;
	int payload_end; /* zero if the payload comes last */
} Envelope;

/* An envelope's bytes up to a payload that comes last, and what they gave */
typedef struct Prefix
{
	Envelope envelope;
	SrSchemaKey key;
	uint8 bytes[FLEXIBLE_ARRAY_MEMBER];
} Prefix;

static const uint8 *
TrimEnd(const uint8 *start, const uint8 *end)
{
	while (end > start && end[-1] != '\0' && strchr(" \t\r\n", end[-1]))
		end--;
	return end;
}

static bool
IsAtMember(const SrJsonContainer *object, const char *name)
{
	return !object->closed && SrCompareKeys(object->key, object->key_length,
											name, (int) strlen(name)) == 0;
}

/* Fails only for malformed JSON.  It reads no more than it must. */
static bool
FindEnvelope(const SrFrame *frame, Envelope *envelope, SrError *error)
{
	SrBuilder builder;
	SrJsonParser parser;
	SrJsonContainer object;
	Envelope found = {0};
	const char *at;

	*envelope = found;
	SrBuilderInit(&builder, &sr_limits, frame->origin, error);
	builder.replace_invalid_text = true; /* the body's reader is the judge */
	at = SrJsonStart(&parser, &builder, NULL, (const char *) frame->origin,
					 (int) (frame->end - frame->origin));
	if (*at != '{')
		return true;

	at = SrJsonOpen(&parser, at, NULL, &object);
	while (at != NULL && (at = SrJsonNext(&parser, at, &object)) != NULL)
	{
		if (found.payload == 0 && IsAtMember(&object, "payload"))
		{
			found.payload = (int) SrJsonOffset(&parser.text, at);
			if (found.schema == 0 && (at = SrJsonSkip(&parser, at)) == NULL)
				return false;
			if (found.schema == 0)
				found.payload_end = (int) SrJsonOffset(&parser.text, at);
		}
		else if (found.schema == 0 && IsAtMember(&object, "schema") &&
				 (*at == '{' || *at == 'n'))
		{
			bool is_null = *at == 'n';

			found.schema = found.schema_end =
				(int) SrJsonOffset(&parser.text, at);
			if ((at = SrJsonSkip(&parser, at)) == NULL)
				return false;
			if (!is_null)
				found.schema_end =
					(int) SrJsonOffset(&parser.text, SrJsonSkipSpace(at));
		}
		else if (!object.closed || found.schema == 0 || found.payload == 0)
			return true;

		if (object.closed || (found.payload != 0 && found.payload_end == 0))
		{
			*envelope = found;
			return !object.closed || SrJsonFinish(&parser, at);
		}
	}
	return false;
}

/* A payload that comes last reaches to the envelope's closing brace. */
static bool
TakeLastPayload(SrFrame *frame, int offset, SrError *error)
{
	const uint8 *end;

	frame->body = frame->origin + offset;
	end = TrimEnd(frame->body, frame->end);
	if (end == frame->body || end[-1] != '}')
	{
		SrFail(error, SR_ERRCODE_MALFORMED,
			   "invalid JSON: Connect's envelope does not end with \"}\"");
		return SrErrorAt(error, end - frame->origin);
	}
	frame->end = end - 1;
	return true;
}

static bool
TakePayload(SrFrame *frame, const Envelope *envelope, SrError *error)
{
	if (envelope->payload_end == 0)
		return TakeLastPayload(frame, envelope->payload, error);
	frame->body = frame->origin + envelope->payload;
	frame->end = frame->origin + envelope->payload_end;
	return true;
}

/* With a weaker hash, one message could choose the schema of others. */
static SrSchemaKey
KeyOfSchema(const uint8 *text, int length)
{
	SrSchemaKey key = {.kind = SR_FRAME_CONNECT_JSON};
	uint8 digest[PG_SHA256_DIGEST_LENGTH];

	SrSha256(text, length, digest);
	memcpy(key.uuid.data, digest, UUID_LEN);
	return key;
}

static SrFrame
BareFrame(const bytea *payload)
{
	const uint8 *data = (const uint8 *) VARDATA_ANY(payload);

	return (SrFrame){.key.kind = SR_FRAME_NONE,
					 .origin = data,
					 .body = data,
					 .end = data + VARSIZE_ANY_EXHDR(payload)};
}

static void
AddPrefix(SrUnframer *unframer, MemoryContext context, const SrFrame *frame,
		  const Envelope *envelope)
{
	MemoryContext caller = MemoryContextSwitchTo(context);
	Prefix *prefix = palloc(offsetof(Prefix, bytes) + envelope->payload);

	prefix->envelope = *envelope;
	prefix->key = frame->key;
	memcpy(prefix->bytes, frame->origin, envelope->payload);
	unframer->prefixes = lcons(prefix, unframer->prefixes);
	unframer->prefixes_size += envelope->payload;
	MemoryContextSwitchTo(caller);

	while (llast(unframer->prefixes) != prefix &&
		   (list_length(unframer->prefixes) > MAX_PREFIXES ||
			unframer->prefixes_size > MAX_PREFIXES_SIZE))
	{
		Prefix *oldest = llast(unframer->prefixes);

		unframer->prefixes = list_delete_last(unframer->prefixes);
		unframer->prefixes_size -= oldest->envelope.payload;
		pfree(oldest);
	}
}

/* The prefix that the message starts with, which moves to the front; or NULL */
static const Prefix *
FindPrefix(SrUnframer *unframer, const SrFrame *frame)
{
	ListCell *cell;

	foreach(cell, unframer->prefixes)
	{
		Prefix *prefix = lfirst(cell);
		ListCell *head = list_head(unframer->prefixes);

		if (frame->end - frame->origin < prefix->envelope.payload ||
			memcmp(frame->origin, prefix->bytes, prefix->envelope.payload) != 0)
			continue;
		memmove(head + 1, head, (cell - head) * sizeof(ListCell));
		lfirst(head) = prefix;
		return prefix;
	}
	return NULL;
}

static bool
ReadEnvelope(SrUnframer *unframer, MemoryContext context, SrFrame *frame,
			 SrError *error)
{
	const Prefix *prefix = SR_QUICK_PATHS ? FindPrefix(unframer, frame) : NULL;
	Envelope envelope;

	if (prefix != NULL)
		envelope = prefix->envelope;
	else if (!FindEnvelope(frame, &envelope, error))
		return false;
	if (envelope.payload == 0)
		return true;
	if (!TakePayload(frame, &envelope, error))
		return false;
	if (envelope.schema_end == envelope.schema)
		return true;

	unframer->schema_offset = envelope.schema;
	unframer->schema_length = envelope.schema_end - envelope.schema;
	frame->key = prefix != NULL ? prefix->key
								: KeyOfSchema(frame->origin + envelope.schema,
											  unframer->schema_length);
	if (prefix == NULL && envelope.payload_end == 0)
		AddPrefix(unframer, context, frame, &envelope);
	return true;
}

/* A body that another version reads as well may be of either. */
static bool
CheckNoRivalReads(const SrDecodeOptions *options, const SrFrame *frame,
				  SrError *error)
{
	ListCell *cell;

	foreach(cell, options->reader->rivals)
	{
		const SrRival *rival = lfirst(cell);
		SrBuilder builder;
		SrValue value;

		SrBuilderInit(&builder, &sr_limits, frame->origin, error);
		builder.replace_invalid_text =
			options->invalid_text == SR_INVALID_TEXT_REPLACE;
		if (!rival->reader->read(rival->reader, &builder, frame->body,
								 frame->end, &value))
			continue;
		SrFail(
			error, ERRCODE_DATATYPE_MISMATCH,
			"body also fits version %d of the reader's subject, which reads it differently",
			rival->version);
		return SrErrorHint(
			error, "Pass the version that wrote the bodies as reader_version.");
	}
	return true;
}

bool
SrUnframe(SrUnframer *unframer, MemoryContext context,
		  const SrDecodeOptions *options, const bytea *payload, SrFrame *frame,
		  SrError *error)
{
	*frame = BareFrame(payload);

	/* Such a body may start with any bytes. */
	if (options->framing == SR_FRAMING_NONE && options->reader != NULL)
		return CheckNoRivalReads(options, frame, error);
	if (SrExplainAggregate(frame->origin, frame->end - frame->origin, error))
		return false;
	return options->framing == SR_FRAMING_NONE ||
		   ReadEnvelope(unframer, context, frame, error);
}

static SrSchema *
ParseJsonSchema(const char *text, MemoryContext owner, SrError *error)
{
	MemoryContext caller = MemoryContextSwitchTo(owner);
	SrSchema *schema = SrSchemaParse(
		&(SrDefinition){SrFormatFind("json"), text}, SR_LENIENT, error);

	MemoryContextSwitchTo(caller);
	if (schema == NULL)
		*error = SrErrorCopy(error);
	return schema;
}

/* A new producer may alter a table, which bytes that are not JSON must not. */
static const SrSchema *
NoSchema(SrFraming framing, const SrFrame *frame, MemoryContext owner,
		 SrError *error)
{
	static const SrType plain = {SR_KIND_ANY, .schemaless = true};
	static const SrType connect = {SR_KIND_ANY, .schemaless = true,
								   .from_connect = true};
	SrBuilder builder;
	SrSchema *schema;

	SrBuilderInit(&builder, &sr_limits, frame->origin, error);
	if (!SrValueFromJson(&builder, NULL, (const char *) frame->body,
						 (int) (frame->end - frame->body)))
		return NULL;
	schema = ParseJsonSchema("{}", owner, error);
	schema->root = framing == SR_FRAMING_CONNECT_JSON ? &connect : &plain;
	return schema;
}

const SrSchema *
SrUnframedSchema(const SrUnframer *unframer, const SrDecodeOptions *options,
				 const SrFrame *frame, MemoryContext owner, SrError *error)
{
	const char *text;

	/* Connect's messages are JSON, whatever the reader's format is. */
	if (frame->key.kind == SR_FRAME_NONE && options->reader != NULL &&
		(options->framing == SR_FRAMING_NONE ||
		 SrFormatOf(options->reader->schema) == SrFormatFind("json")))
		return options->reader->schema;
	if (frame->key.kind == SR_FRAME_NONE)
		return NoSchema(options->framing, frame, owner, error);
	text = SrConnectToJsonSchema((const char *) frame->origin +
									 unframer->schema_offset,
								 unframer->schema_length, error);
	if (text != NULL)
	{
		const SrSchema *schema = ParseJsonSchema(text, owner, error);

		if (schema != NULL)
			SrConnectFinishTypes(schema->root);
		return schema;
	}
	if (error->offset >= 0)
		error->offset += unframer->schema_offset;
	return NULL;
}

static bool
EndsWithNull(const uint8 *start, const uint8 *end)
{
	end = TrimEnd(start, end);
	return end - start >= 4 && memcmp(end - 4, "null", 4) == 0;
}

static bool
IsNull(const SrFrame *frame)
{
	return TrimEnd(frame->body, frame->end) - frame->body == 4 &&
		   EndsWithNull(frame->body, frame->end);
}

bool
SrIsConnectTombstone(const bytea *payload)
{
	SrFrame frame = BareFrame(payload);
	const uint8 *end = TrimEnd(frame.origin, frame.end);
	const uint8 *quote = memchr(frame.origin, '"', end - frame.origin);
	Envelope envelope;
	SrError ignored;

	if (quote == NULL)
		return IsNull(&frame);

	/* Parse it only if "payload" may come first, or a null comes last. */
	if (quote + 1 == end ||
		(quote[1] != 'p' && !EndsWithNull(frame.origin, end - 1)))
		return false;
	return FindEnvelope(&frame, &envelope, &ignored) && envelope.payload != 0 &&
		   TakePayload(&frame, &envelope, &ignored) && IsNull(&frame);
}
