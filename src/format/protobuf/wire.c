/*
 * wire.c
 *		Protobuf in its binary form, as schemas hold it.
 */
#include "postgres.h"

#include "common/base64.h"
#include "lib/stringinfo.h"
#include "miscadmin.h"

#include "format/protobuf/wire.h"

#define BASE64_ALPHABET \
	"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/="

/* A FileDescriptorSet, which proto.mk has protoc compile */
static const uint8 builtins[] = {
#include "proto_builtins.inc"
};

SrWireBytes
SrWirePack(const void *message)
{
	uint8 *data;

	if (message == NULL)
		return (SrWireBytes){NULL, NULL};
	data = palloc(protobuf_c_message_get_packed_size(message));
	return (SrWireBytes){data, data + protobuf_c_message_pack(message, data)};
}

/* protobuf-c holds nothing but this memory, so an error may pass through it. */
static void *
Allocate(void *unused, size_t size)
{
	CHECK_FOR_INTERRUPTS();
	return palloc(size);
}

static void
Release(void *unused, void *pointer)
{
	pfree(pointer);
}

void *
SrWireUnpack(const ProtobufCMessageDescriptor *descriptor, SrWireBytes bytes)
{
	ProtobufCAllocator allocator = {Allocate, Release, NULL};

	return protobuf_c_message_unpack(descriptor, &allocator,
									 bytes.end - bytes.at, bytes.at);
}

static bool
NotADescriptor(SrError *error)
{
	return SrFail(error, SR_ERRCODE_BAD_SCHEMA,
				  "it is neither .proto text nor a file descriptor in base64");
}

/* Keeps protobuf-c's strings from ending early. */
static void
ReplaceNuls(SrWireBytes string)
{
	for (const uint8 *at = string.at; at < string.end; at++)
	{
		if (*at == '\0')
			*unconstify(uint8 *, at) = SR_PROTO_NUL_STAND_IN;
	}
}

/*
 * Make bytes safe to unpack.  protobuf-c recurses without a limit, and takes
 * quadratic time to merge repeats of a message, which no serializer writes.
 */
static bool
Screen(const ProtobufCMessageDescriptor *descriptor, SrWireBytes bytes,
	   int depth, SrError *error)
{
	List *seen = NIL;
	SrWireField field;

	/* Of the parts of a descriptor, only a message can hold its own kind. */
	if (descriptor == &google__protobuf__descriptor_proto__descriptor &&
		++depth > SR_PROTO_MAX_NESTING)
		return SrFail(error, SR_ERRCODE_LIMIT,
					  "messages are nested more than %d levels deep",
					  SR_PROTO_MAX_NESTING);
	CHECK_FOR_INTERRUPTS();
	while (SrWireNext(&bytes, &field))
	{
		const ProtobufCFieldDescriptor *known =
			protobuf_c_message_descriptor_get_field(descriptor, field.number);

		if (known != NULL && known->type == PROTOBUF_C_TYPE_STRING)
			ReplaceNuls(field.bytes);
		if (known == NULL || known->type != PROTOBUF_C_TYPE_MESSAGE)
			continue;
		if (known->label != PROTOBUF_C_LABEL_REPEATED)
		{
			if (list_member_int(seen, (int) field.number))
				return NotADescriptor(error);
			seen = lappend_int(seen, (int) field.number);
		}
		if (!Screen(known->descriptor, field.bytes, depth, error))
			return false;
	}
	list_free(seen);
	return bytes.at == bytes.end || NotADescriptor(error);
}

/* .proto text has punctuation that base64 lacks, or starts with a comment. */
bool
SrProtoIsSerialized(const char *text)
{
	return isalnum((unsigned char) text[0]) &&
		   text[strspn(text, BASE64_ALPHABET "\r\n")] == '\0';
}

SrFileDescriptor *
SrProtoDeserialize(const char *text, SrError *error)
{
	const ProtobufCMessageDescriptor *descriptor =
		&google__protobuf__file_descriptor_proto__descriptor;
	StringInfoData digits;
	SrFileDescriptor *file = NULL;
	void *data;
	int length;

	initStringInfo(&digits);
	for (; *text != '\0'; text++)
	{
		if (*text != '\r' && *text != '\n')
			appendStringInfoCharMacro(&digits, *text);
	}
	length = pg_b64_dec_len(digits.len);
	data = palloc(length);
	length = pg_b64_decode(digits.data, digits.len, data, length);
	if (length >= 0)
	{
		SrWireBytes bytes = {data, (uint8 *) data + length};

		if (!Screen(descriptor, bytes, 0, error))
			return NULL;
		file = SrWireUnpack(descriptor, bytes);
	}
	if (file == NULL)
		NotADescriptor(error);
	pfree(digits.data);
	pfree(data);
	return file;
}

SrFileDescriptor *
SrProtoBuiltin(const char *path)
{
	SrWireBytes set = {builtins, builtins + sizeof(builtins)};
	size_t length = strlen(path);
	SrWireField file;

	while (SrWireNext(&set, &file))
	{
		SrWireBytes members = file.bytes;
		SrWireField name;

		/* The name is a file's first field. */
		if (SrWireNext(&members, &name) &&
			(size_t) (name.bytes.end - name.bytes.at) == length &&
			memcmp(name.bytes.at, path, length) == 0)
			return SrWireUnpack(
				&google__protobuf__file_descriptor_proto__descriptor,
				file.bytes);
	}
	return NULL;
}
