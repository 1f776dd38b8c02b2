/*
 * frame.h
 *		The frame around a body: schema key, message index and compression.
 */
#ifndef SR_FRAME_H
#define SR_FRAME_H

#include "lib/stringinfo.h"
#include "utils/uuid.h"

#include "base/error.h"
#include "base/limits.h"

/* Up to SR_FRAME_GLUE, the values are the frames' first bytes. */
typedef enum SrFrameKind
{
	SR_FRAME_CONFLUENT_ID = 0,
	SR_FRAME_CONFLUENT_GUID = 1,
	SR_FRAME_GLUE = 3,
	SR_FRAME_CONNECT_JSON = 256, /* the message has its schema in it */
	SR_FRAME_NONE
} SrFrameKind;

/* The first byte, one for the compression, and a UUID */
#define SR_GLUE_KEY_LENGTH (2 + UUID_LEN)

/*
 * Apicurio's headers, joined into one: this byte with any of the two flags, an
 * id of eight bytes, and a Protobuf type's name if there is one.
 */
#define SR_APICURIO_HEADER 0xA0
#define SR_APICURIO_GLOBAL_ID 0x01
#define SR_APICURIO_AVRO_JSON 0x02

/* Apicurio has two series of ids, and its wide ones may be of either. */
typedef enum SrIdKind
{
	SR_ID_PLAIN, /* as Confluent's API takes it: Apicurio's contentId */
	SR_ID_WIDE,	 /* was eight bytes; see SrKeyAt */
	SR_ID_GLOBAL /* Apicurio's globalId */
} SrIdKind;

/*
 * What a frame calls its schema.  The member that the kind does not use is
 * zero and there is no padding, so keys can be hashed and compared as bytes.
 */
typedef struct SrSchemaKey
{
	int32 kind;	   /* an SrFrameKind */
	int32 id_kind; /* an SrIdKind */
	int64 id;
	pg_uuid_t uuid;
} SrSchemaKey;

/* How a Confluent frame says which Protobuf message it holds */
typedef enum SrIndexStyle
{
	SR_INDEX_ZIGZAG,
	SR_INDEX_UNSIGNED,
	SR_INDEX_NONE
} SrIndexStyle;

#define SR_MAX_MESSAGE_INDEXES 100
#define SR_INDEX_HINT \
	"If the producer writes unsigned message indexes or none, set protobuf_index."

typedef struct SrMessageIndex
{
	int count; /* a Glue frame has one */
	int32 indexes[SR_MAX_MESSAGE_INDEXES];
} SrMessageIndex;

typedef struct SrFrame
{
	SrSchemaKey key;
	bool compressed;
	bool bare_id; /* the header is Apicurio's, which has no message index */
	const uint8 *origin; /* the payload, or the inflated body */
	const uint8 *body;	 /* starts with the message index until that is read */
	const uint8 *end;
	const uint8 *header_rest; /* after the key in a Kafka header, or NULL */
	const uint8 *header_end;
	const char *type_name; /* only with bare_id: from the header, or NULL */
	int type_name_length;
} SrFrame;

/* The header may be NULL.  Neither it nor the payload may be TOASTed. */
extern bool SrFrameParse(SrFrame *frame, const bytea *payload,
						 const bytea *header, int id_bytes, SrError *error);

/* Replace a compressed body with a copy in the current memory context. */
extern bool SrFrameInflate(SrFrame *frame, const SrLimits *limits,
						   SrError *error);

/*
 * For a format that has one: take the message index off the body or the header.
 */
extern bool SrFrameReadIndex(SrFrame *frame, SrIndexStyle style,
							 SrMessageIndex *index, SrError *error);

/*
 * Before Apicurio's type name come a length, the tag of field 1 and a length.
 */
#define SR_TYPE_NAME_START 3
#define SR_TYPE_NAME_TAG 0x0A

static inline bool
SrFrameMayNameType(const SrFrame *frame)
{
	const uint8 *body = frame->body;

	return frame->end - body > SR_TYPE_NAME_START &&
		   body[1] == SR_TYPE_NAME_TAG && body[0] == body[2] + 2 &&
		   !IS_HIGHBIT_SET(body[0]) && frame->key.kind == SR_FRAME_CONFLUENT_ID;
}

/* Whether these bytes of an index rule that out, whatever body follows */
static inline bool
SrIndexRulesOutName(const uint8 *index, const uint8 *end)
{
	return (end - index > 0 && index[0] == 0) ||
		   (end - index > 1 && index[1] != SR_TYPE_NAME_TAG);
}

/*
 * If a frame may name its type and a name does follow, take it off.  It has no
 * package.
 */
extern bool SrFrameReadTypeName(SrFrame *frame, const char **name, int *length);

extern bool SrFrameHeaderTooLong(const SrFrame *frame,
								 SrError *error) pg_attribute_cold;

/* More in a header than its key and index means that those were misread. */
static inline bool
SrFrameFinishHeader(const SrFrame *frame, SrError *error)
{
	return likely(frame->header_rest == frame->header_end) ||
		   SrFrameHeaderTooLong(frame, error);
}

/*
 * Append what comes before a body.  The index is empty for a format that has
 * none.  Fails for an id that is too wide.
 */
extern bool SrFrameWrite(StringInfo out, const SrSchemaKey *key,
						 bool compressed, const SrMessageIndex *index,
						 SrError *error);

/* A copy of a Glue payload, in which all that follows the key is compressed */
extern bytea *SrFrameDeflate(bytea *payload);

/* "schema id 7", "schema GUID ..." or "Glue schema version ..." */
extern char *SrSchemaKeyName(const SrSchemaKey *key);

/* Whether it is a registry that has the key's schema */
static inline bool
SrKeyIsRegistered(const SrSchemaKey *key)
{
	return key->kind <= SR_FRAME_GLUE;
}

static inline bool
SrSchemaKeysEqual(const SrSchemaKey *a, const SrSchemaKey *b)
{
	return a->kind == b->kind && a->id_kind == b->id_kind && a->id == b->id &&
		   memcmp(a->uuid.data, b->uuid.data, UUID_LEN) == 0;
}

#endif
