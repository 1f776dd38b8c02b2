/*
 * decode.c
 *		Targets for frames, schemas and decoding.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "catalog/pg_type.h"
#include "common/base64.h"
#include "common/md5.h"
#include "funcapi.h"
#include "utils/array.h"

#include "compat/compat.h"
#include "decode/unframed.h"
#include "format/json/validator.h"
#include "frame/aggregate.h"
#include "frame/header.h"
#include "internals/postgres_version.h"
#include "type/column.h"
#include "value/from_json.h"
#include "../fuzz.h"

#define NULL_LENGTH 255

static const SrDecodeOptions default_options = {.id_bytes = 4};

static void
DecodeBody(const SrSchema *schema, SrFuzzPart body)
{
	SrDecodeOptions options = default_options;

	if (body.length % 2 == 1)
		options.invalid_text = SR_INVALID_TEXT_REPLACE;
	sr_fuzz_schema = schema;
	SrFuzzCheckPayload(&options, SrFuzzBytea(SR_FUZZ_FRAME_LENGTH, body), NULL);
}

static void
Validate(const SrSchema *schema, SrFuzzPart body)
{
	SrBuilder builder;
	SrValue value;
	SrError error;
	List *violations;
	ListCell *cell;
	bool valid;

	sr_fuzz_may_raise = true;
	SrValidatorFor(schema);
	SrBuilderInit(&builder, &sr_limits, body.data, &error);
	if (!SrValueFromJson(&builder, &value, body.data, (int) body.length))
		return;
	valid = SrValidate(SrValidatorFor(schema), &value, true, &violations);
	if (valid != (violations == NIL) ||
		valid != SrValidate(SrValidatorFor(schema), &value, true, NULL))
		elog(ERROR, "the verdict and the violations disagree");
	foreach(cell, violations)
	{
		SrFuzzCheckText(((SrIssue *) lfirst(cell))->path);
		SrFuzzCheckText(((SrIssue *) lfirst(cell))->message);
	}
}

/* The first part chooses the options and the format; the last is a payload. */
static void
DecodeFrame(const SrFuzzInput *input, const bytea *header)
{
	static const char *const texts[] = {
		"\"bytes\"",
		"message A { optional string s = 1; message B { message C {} } }"
		"message D { repeated int32 i = 1; }",
		"{}"};
	uint8 choices = input->parts[0].length > 0 ? input->parts[0].data[0] : 0;
	SrDecodeOptions options = {.id_bytes = choices & 1 ? 8 : 4,
							   .message_type = choices & 2 ? "D" : NULL,
							   .protobuf_index = (choices >> 2 & 3) % 3};
	int chosen = (choices >> 4) % lengthof(texts);

	sr_fuzz_schema = SrFuzzParseOnce(
		sr_formats[chosen], (SrFuzzPart){texts[chosen], strlen(texts[chosen])});
	SrFuzzCheckJsonb(&(SrDecoderSpec){.options = &options},
					 SrFuzzBytea(0, input->parts[2]), header);
}

/* A byte of choices; a header; a payload */
static void
FuzzFrame(const SrFormat *format, const SrFuzzInput *input)
{
	DecodeFrame(input, input->parts[1].length > 0
						   ? SrFuzzBytea(0, input->parts[1])
						   : NULL);
}

/* Takes a length byte and so many bytes.  Returns false for a null. */
static bool
TakeField(SrFuzzPart *rest, Datum *field)
{
	uint8 stated = rest->length > 0 ? rest->data[0] : NULL_LENGTH;
	size_t length;

	if (rest->length > 0)
		*rest = (SrFuzzPart){rest->data + 1, rest->length - 1};
	if (stated == NULL_LENGTH)
		return false;
	length = Min(stated, rest->length);
	*field = PointerGetDatum(SrFuzzBytea(0, (SrFuzzPart){rest->data, length}));
	*rest = (SrFuzzPart){rest->data + length, rest->length - length};
	return true;
}

/* Like an sr_header[].  With neither name nor value, an element is null. */
static Datum
MakeHeaders(SrFuzzPart rest)
{
	TupleDesc desc = CreateTemplateTupleDesc(2);
	ArrayBuildState *array =
		initArrayResult(RECORDOID, CurrentMemoryContext, false);

	TupleDescInitEntry(desc, 1, "key", TEXTOID, -1, 0);
	TupleDescInitEntry(desc, 2, "value", BYTEAOID, -1, 0);
	BlessTupleDesc(desc);
	while (rest.length > 0)
	{
		Datum fields[2] = {0};
		bool nulls[2];

		for (int i = 0; i < lengthof(fields); i++)
			nulls[i] = !TakeField(&rest, &fields[i]);
		accumArrayResult(
			array, HeapTupleGetDatum(heap_form_tuple(desc, fields, nulls)),
			nulls[0] && nulls[1], RECORDOID, CurrentMemoryContext);
	}
	return makeArrayResult(array, CurrentMemoryContext);
}

/* A byte of choices; the names and values of headers, in turn; a payload */
static void
FuzzHeaders(const SrFormat *format, const SrFuzzInput *input)
{
	Datum headers = MakeHeaders(input->parts[1]);

	for (SrHeaderKind kind = 0; kind <= SR_HEADER_OLD_KEY; kind++)
		DecodeFrame(input, SrFindHeader(headers, kind));
}

static void
CheckUnframed(SrDecoder *decoder, const bytea *payload)
{
	SrError error;

	(void) SrIsConnectTombstone(payload);
	if (SrDecodeJsonb(decoder, payload, NULL, &error) == NULL)
		SrFuzzCheckError(&error);
}

/* Two messages of JsonConverter.  The second may start as the first does. */
static void
FuzzConnectJson(const SrFormat *format, const SrFuzzInput *input)
{
	SrDecodeOptions options = {.framing = SR_FRAMING_CONNECT_JSON};
	SrDecoder *decoder = SrDecoderCreate(&(SrDecoderSpec){&options});

	CheckUnframed(decoder, SrFuzzBytea(0, input->parts[0]));
	CheckUnframed(decoder, SrFuzzBytea(0, input->parts[1]));
	SrFuzzCheckPayload(&options, SrFuzzBytea(0, input->parts[0]), NULL);
}

static void
Deaggregate(const bytea *record)
{
	const uint8 *data = (const uint8 *) VARDATA(record);
	Size length = VARSIZE(record) - VARHDRSZ;
	SrAggregate aggregate;
	SrWireBytes key;
	SrWireBytes payload;

	if (!SrAggregateOpen(&aggregate, data, length))
		return;
	while (SrAggregateNext(&aggregate, &key, &payload))
	{
		if (payload.at < data || payload.end < payload.at ||
			payload.end > data + length)
			elog(ERROR, "a message lies outside its aggregate");
		if (key.at != NULL)
			SrFuzzCheckText(pnstrdup((const char *) key.at, key.end - key.at));
	}
	if (aggregate.rest.at != aggregate.rest.end)
		elog(ERROR, "an aggregate was not read to its end");
}

/* A record.  It is read as it is, and then with the right checksum. */
static void
FuzzAggregate(const SrFormat *format, const SrFuzzInput *input)
{
	const size_t magic_length = 4;
	size_t length = input->parts[0].length;
	bytea *record = SrFuzzBytea(0, input->parts[0]);
	uint8 *data = (uint8 *) VARDATA(record);
	const char *problem;

	Deaggregate(record);
	if (length >= magic_length + MD5_DIGEST_LENGTH &&
		pg_md5_binary(data + magic_length,
					  length - magic_length - MD5_DIGEST_LENGTH,
					  data + length - MD5_DIGEST_LENGTH, &problem))
		Deaggregate(record);
}

static void
CheckSchema(const SrFormat *format, const char *text, const SrFuzzInput *input)
{
	const char *reference = SrFuzzText(input->parts[2]);
	const SrSchema *schema = SrFuzzParse(format, text, reference, SR_LENIENT);
	SrOutline outline = {0};
	SrError error;

	if (text != NULL && !format->outline("a/b", text, &outline, &error))
		SrFuzzCheckError(&error);
	if (SrFuzzParse(format, text, reference, SR_STRICT) != NULL &&
		schema == NULL)
		elog(ERROR, "a schema that can be registered cannot be read back");
	if (schema == NULL)
		return;

	for (int i = 0; schema->root != NULL && i < schema->root->nfields; i++)
	{
		List *path = list_make1(pstrdup(schema->root->fields[i].name));

		SrFuzzCheckText(SrColumnName(path, i % 2 == 0));
		SrFuzzCheckText(schema->root->fields[i].doc);
	}
	DecodeBody(schema, input->parts[1]);
	if (format == SrFormatFind("json"))
	{
		SrFuzzCheckJson(input->parts[1]);
		Validate(schema, input->parts[1]);
	}
}

/* A schema; a body; a schema that the first may refer to as "other" */
static void
FuzzSchema(const SrFormat *format, const SrFuzzInput *input)
{
	CheckSchema(format, SrFuzzText(input->parts[0]), input);
}

/* The same, but the schema is a serialized FileDescriptorProto. */
static void
FuzzDescriptor(const SrFormat *format, const SrFuzzInput *input)
{
	SrFuzzPart part = input->parts[0];
	int length = pg_b64_enc_len((int) part.length);
	char *text = palloc0(length + 1);

	pg_b64_encode((const void *) part.data, (int) part.length, text, length);
	CheckSchema(format, text, input);
}

/* A schema; a body */
static void
FuzzData(const SrFormat *format, const SrFuzzInput *input)
{
	const SrSchema *schema = SrFuzzParseOnce(format, input->parts[0]);

	if (schema != NULL)
		DecodeBody(schema, input->parts[1]);
}

static void
CheckIssues(List *issues)
{
	ListCell *cell;

	foreach(cell, issues)
	{
		SrFuzzCheckText(((SrIssue *) lfirst(cell))->path);
		SrFuzzCheckText(((SrIssue *) lfirst(cell))->message);
	}
}

static void
ComparePair(const SrFormat *format, const SrSchema *new, const SrSchema *old,
			SrFuzzPart body)
{
	SrReaderSchema reader = {.schema = new};
	SrDecodeOptions options = default_options;
	SrDecoderSpec spec = {.options = &options};

	options.reader = &reader;
	sr_fuzz_schema = old;
	SrFuzzCheckJsonb(&spec, SrFuzzBytea(SR_FUZZ_FRAME_LENGTH, body), NULL);

	/* A $ref that leads nowhere is raised. */
	sr_fuzz_may_raise = format == SrFormatFind("json");
	for (SrRules rules = 0; rules <= SR_RULES_CONFLUENT_LENIENT; rules++)
		CheckIssues(SrCompatibilityIssues(new, old, SR_MODE_FULL, rules));
}

/* The new schema; the old one; a digit for the format, and a body in the old */
static void
FuzzCompatibility(const SrFormat *format, const SrFuzzInput *input)
{
	SrFuzzPart rest = input->parts[2];
	const SrSchema *new;
	const SrSchema *old;

	if (rest.length == 0)
		return;
	format = sr_formats[(uint8) rest.data[0] % 3];
	new = SrFuzzParse(format, SrFuzzText(input->parts[0]), NULL, SR_LENIENT);
	old =
		new ? SrFuzzParse(format, SrFuzzText(input->parts[1]), NULL, SR_LENIENT)
			: NULL;
	if (old != NULL)
		ComparePair(format, new, old,
					(SrFuzzPart){rest.data + 1, rest.length - 1});
}

const SrFuzzTarget sr_fuzz_decode_targets[] = {
	{"frame", FuzzFrame, NULL, 50},
	{"headers", FuzzHeaders, NULL, 0},
	{"aggregate", FuzzAggregate, NULL, 0},
	{"connect_json", FuzzConnectJson, NULL, 0},
	{"avro_schema", FuzzSchema, "avro", 0},
	{"avro_data", FuzzData, "avro", 90},
	{"proto_text", FuzzSchema, "protobuf", 0},
	{"proto_descriptor", FuzzDescriptor, "protobuf", 0},
	{"proto_data", FuzzData, "protobuf", 98},
	{"json", FuzzSchema, "json", 0},
	{"compatibility", FuzzCompatibility, NULL, 0},
	{NULL},
};
