/*
 * frame.c
 *		Reading and writing a frame's key and message index.
 */
#include "postgres.h"

#include "fmgr.h"
#include "libpq/pqformat.h"
#include "port/pg_bswap.h"
#include "utils/fmgrprotos.h"

#include "base/varint.h"
#include "frame/aggregate.h"
#include "frame/frame.h"
#include "internals/postgres_version.h"

/* A Glue frame's second byte */
#define GLUE_PLAIN 0
#define GLUE_ZLIB 5

/* How much of an unknown payload is looked at to guess what it is */
#define SAMPLE_LENGTH 64

static const char *
GuessContent(const uint8 *data, Size length)
{
	char sample[SAMPLE_LENGTH + 1] = {0};
	const char *text;

	length = Min(length, SAMPLE_LENGTH);
	memcpy(sample, data, length);
	text = sample + strspn(sample, " \t\r\n");

	if (strncmp(sample, "Obj\x01", 4) == 0)
		return "The payload looks like an Avro container file, not a single message.";
	if (*text == '{' &&
		(strstr(text, "\"schema\"") || strstr(text, "\"payload\"") ||
		 strstr(text, "\"before\"")))
		return "The payload looks like plain JSON from Kafka Connect's JsonConverter. Pass framing => 'connect_json' to sr_create_pipeline, sr_create_view or sr_materialize.";
	if (*text == '{' || *text == '[' || *text == '"')
		return "The payload looks like plain JSON. Use convert_from(payload, 'UTF8')::jsonb, or pass framing => 'none' to sr_create_pipeline, sr_create_view or sr_materialize. If Kafka Connect wrote it, pass framing => 'connect_json'.";
	if (strncmp(sample, "\\x", 2) == 0 ||
		(sample[0] == '0' &&
		 strspn(sample, "0123456789abcdefABCDEFx\r\n") == length))
		return "The payload looks like hex text. Convert its digits with decode(..., 'hex').";
	/* Every frame's first six bits are zero, which base64 spells "A". */
	if (sample[0] == 'A' &&
		strspn(sample, "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz"
					   "0123456789+/=\r\n") == length)
		return "The payload looks like base64 text. Use decode(convert_from(payload, 'UTF8'), 'base64').";
	return "For a body without a frame, pass the Kafka header that holds its id, or use sr_decode_with(). A pipeline, view or load takes header_column, or framing => 'none' with a reader.";
}

/* In place: copying a key that was just built stalls the CPU, on every row. */
static inline void
ReadId(SrSchemaKey *key, const uint8 *data, int id_bytes)
{
	uint32 narrow;
	uint64 wide;

	*key = (SrSchemaKey){.kind = SR_FRAME_CONFLUENT_ID};
	if (id_bytes == sizeof(narrow))
	{
		memcpy(&narrow, data, sizeof(narrow));
		key->id = (int32) pg_ntoh32(narrow);
		return;
	}
	memcpy(&wide, data, sizeof(wide));
	key->id_kind = SR_ID_WIDE;
	key->id = (int64) pg_ntoh64(wide);
}

/* Read the key that starts a payload or a header.  Returns its length, or 0. */
static pg_attribute_always_inline int
ParseKey(SrFrame *frame, const bytea *source, const char *source_name,
		 int id_bytes, SrError *error)
{
	const uint8 *data = (const uint8 *) VARDATA_ANY(source);
	int available = (int) VARSIZE_ANY_EXHDR(source);
	int length;

	if (available == 0)
		return SrFail(error, SR_ERRCODE_MALFORMED, "%s is empty", source_name);

	if (data[0] == SR_FRAME_CONFLUENT_ID)
		length = 1 + id_bytes;
	else if (data[0] == SR_FRAME_CONFLUENT_GUID)
		length = 1 + UUID_LEN;
	else if (data[0] == SR_FRAME_GLUE)
		length = SR_GLUE_KEY_LENGTH;
	else if (SrExplainAggregate(data, available, error))
		return 0;
	else
	{
		SrFail(error, SR_ERRCODE_MALFORMED,
			   "%s starts with byte 0x%02x, which begins no known frame",
			   source_name, data[0]);
		return SrErrorHint(error, GuessContent(data, available));
	}
	if (available < length)
		return SrFail(error, SR_ERRCODE_MALFORMED,
					  "%s ends after %d of the %d bytes that name its schema",
					  source_name, available, length);

	frame->key = (SrSchemaKey){.kind = data[0]};
	if (data[0] == SR_FRAME_CONFLUENT_ID)
		ReadId(&frame->key, data + 1, id_bytes);
	else
		memcpy(frame->key.uuid.data, data + length - UUID_LEN, UUID_LEN);

	frame->bare_id = false;
	frame->compressed = data[0] == SR_FRAME_GLUE && data[1] != GLUE_PLAIN;
	if (frame->compressed && data[1] != GLUE_ZLIB)
		return SrFail(error, SR_ERRCODE_MALFORMED,
					  "Glue frame has unknown compression 0x%02x", data[1]);
	return length;
}

static bool
IsJoinedHeader(const bytea *header)
{
	return VARSIZE_ANY_EXHDR(header) > 0 &&
		   (*(const uint8 *) VARDATA_ANY(header) &
			~(SR_APICURIO_GLOBAL_ID | SR_APICURIO_AVRO_JSON)) ==
			   SR_APICURIO_HEADER;
}

/* The header's name has told which series the id is of. */
static int
ParseJoinedHeader(SrFrame *frame, const bytea *header, SrError *error)
{
	const int key_length = 1 + sizeof(int64);
	const uint8 *data = (const uint8 *) VARDATA_ANY(header);
	int length = (int) VARSIZE_ANY_EXHDR(header);

	if (length < key_length)
		return SrFail(error, SR_ERRCODE_MALFORMED,
					  "Apicurio's header does not hold an id of 8 bytes");
	if (data[0] & SR_APICURIO_AVRO_JSON)
	{
		SrFail(error, SR_ERRCODE_MALFORMED,
			   "payload is in Avro's JSON encoding");
		return SrErrorHint(
			error,
			"Pass framing => 'none' to read it as plain JSON, or set the producer's apicurio.registry.avro.encoding to BINARY.");
	}
	ReadId(&frame->key, data + 1, sizeof(int64));
	frame->key.id_kind =
		data[0] & SR_APICURIO_GLOBAL_ID ? SR_ID_GLOBAL : SR_ID_PLAIN;
	frame->bare_id = true;
	frame->compressed = false;
	frame->type_name =
		length > key_length ? (const char *) data + key_length : NULL;
	frame->type_name_length = length - key_length;
	return length;
}

/* Apicurio's header is a wide id alone, which is too short to be a frame. */
static int
ParseHeaderKey(SrFrame *frame, const bytea *header, int id_bytes,
			   SrError *error)
{
	if (id_bytes != sizeof(int64) || VARSIZE_ANY_EXHDR(header) != sizeof(int64))
		return IsJoinedHeader(header)
				   ? ParseJoinedHeader(frame, header, error)
				   : ParseKey(frame, header, "header", id_bytes, error);
	frame->type_name = NULL;
	ReadId(&frame->key, (const uint8 *) VARDATA_ANY(header), id_bytes);
	frame->bare_id = true;
	frame->compressed = false;
	return id_bytes;
}

bool
SrFrameParse(SrFrame *frame, const bytea *payload, const bytea *header,
			 int id_bytes, SrError *error)
{
	int key_length = header
						 ? ParseHeaderKey(frame, header, id_bytes, error)
						 : ParseKey(frame, payload, "payload", id_bytes, error);

	if (key_length == 0)
		return SrErrorAt(error, 0);

	frame->origin = (const uint8 *) VARDATA_ANY(payload);
	frame->end = frame->origin + VARSIZE_ANY_EXHDR(payload);
	if (header == NULL)
	{
		frame->body = frame->origin + key_length;
		frame->header_rest = frame->header_end = NULL;
	}
	else
	{
		const uint8 *start = (const uint8 *) VARDATA_ANY(header);

		frame->body = frame->origin;
		frame->header_rest = start + key_length;
		frame->header_end = start + VARSIZE_ANY_EXHDR(header);
	}
	return true;
}

static bool
ReadIndexNumber(const uint8 **at, const uint8 *end, SrIndexStyle style,
				int32 *number)
{
	uint64 stored;
	const uint8 *next = SrReadVarint(*at, end, &stored);

	if (next == NULL)
		return false;
	if (style == SR_INDEX_ZIGZAG)
		stored = (uint64) SrZigzagDecode(stored);
	if (stored > PG_INT32_MAX)
		return false;
	*number = (int32) stored;
	*at = next;
	return true;
}

static bool
ReadIndexPath(const uint8 **at, const uint8 *end, SrIndexStyle style,
			  SrMessageIndex *index)
{
	int32 count;

	if (!ReadIndexNumber(at, end, style, &count) ||
		count > SR_MAX_MESSAGE_INDEXES)
		return false;

	/* An empty path is short for the first message. */
	index->count = Max(count, 1);
	for (int i = 0; i < count; i++)
	{
		if (!ReadIndexNumber(at, end, style, &index->indexes[i]))
			return false;
	}
	return true;
}

bool
SrFrameReadIndex(SrFrame *frame, SrIndexStyle style, SrMessageIndex *index,
				 SrError *error)
{
	const uint8 *start = frame->body;
	bool valid;

	index->count = 1;
	index->indexes[0] = 0;
	if (frame->key.kind == SR_FRAME_GLUE)
		valid = ReadIndexNumber(&frame->body, frame->end, SR_INDEX_UNSIGNED,
								&index->indexes[0]);
	else if (style == SR_INDEX_NONE)
		valid = true;
	else if (frame->header_rest != NULL)
		valid =
			ReadIndexPath(&frame->header_rest, frame->header_end, style, index);
	else
		valid = ReadIndexPath(&frame->body, frame->end, style, index);
	if (valid)
		return true;

	SrFail(error, SR_ERRCODE_MALFORMED, "invalid Protobuf message index");
	if (frame->key.kind != SR_FRAME_GLUE)
		SrErrorHint(error, SR_INDEX_HINT);
	return SrErrorAt(error, start - frame->origin);
}

bool
SrFrameHeaderTooLong(const SrFrame *frame, SrError *error)
{
	SrFail(error, SR_ERRCODE_MALFORMED, "header has %d bytes left over",
		   (int) (frame->header_end - frame->header_rest));
	return SrErrorHint(
		error, "Check that id_bytes and protobuf_index match the producer.");
}

bool
SrFrameWrite(StringInfo out, const SrSchemaKey *key, bool compressed,
			 const SrMessageIndex *index, SrError *error)
{
	pq_sendbyte(out, (uint8) key->kind);
	if (key->kind == SR_FRAME_GLUE)
	{
		pq_sendbyte(out, compressed ? GLUE_ZLIB : GLUE_PLAIN);
		pq_sendbytes(out, (const char *) key->uuid.data, UUID_LEN);
		if (index->count > 0)
			SrAppendVarint(out, index->indexes[0]);
		return true;
	}

	Assert(key->kind == SR_FRAME_CONFLUENT_ID && !compressed);
	if (key->id != (int32) key->id)
		return SrFail(error, ERRCODE_NUMERIC_VALUE_OUT_OF_RANGE,
					  "schema id %lld does not fit a frame's four bytes",
					  (long long) key->id);
	pq_sendint32(out, (uint32) key->id);

	/* An empty path is short for the first message. */
	if (index->count == 1 && index->indexes[0] == 0)
		SrAppendVarint(out, 0);
	else if (index->count > 0)
	{
		SrAppendVarint(out, SrZigzagEncode(index->count));
		for (int i = 0; i < index->count; i++)
			SrAppendVarint(out, SrZigzagEncode(index->indexes[i]));
	}
	return true;
}

char *
SrSchemaKeyName(const SrSchemaKey *key)
{
	if (key->kind == SR_FRAME_CONFLUENT_ID)
		return psprintf("schema id %lld", (long long) key->id);
	if (key->kind == SR_FRAME_NONE)
		return pstrdup("unframed message");
	if (key->kind == SR_FRAME_CONNECT_JSON)
		return psprintf("Connect schema %02x%02x%02x%02x", key->uuid.data[0],
						key->uuid.data[1], key->uuid.data[2],
						key->uuid.data[3]);
	return psprintf(
		"%s %s",
		key->kind == SR_FRAME_GLUE ? "Glue schema version" : "schema GUID",
		DatumGetCString(
			DirectFunctionCall1(uuid_out, PointerGetDatum(&key->uuid))));
}
