/*
 * wire_field.h
 *		Walking Protobuf's fields without a schema.
 *
 * This is for descriptors, Kinesis aggregates and the like.  The format's
 * reader has its own faster routines.
 */
#ifndef SR_WIRE_FIELD_H
#define SR_WIRE_FIELD_H

#include "base/varint.h"

/* The low three bits of a tag */
typedef enum SrWireType
{
	SR_WIRE_VARINT,
	SR_WIRE_FIXED64,
	SR_WIRE_LENGTH,
	SR_WIRE_START_GROUP,
	SR_WIRE_END_GROUP,
	SR_WIRE_FIXED32
} SrWireType;

#define SR_PROTO_TAG(number, wire_type) ((uint32) (number) << 3 | (wire_type))

typedef struct SrWireBytes
{
	const uint8 *at;
	const uint8 *end;
} SrWireBytes;

typedef struct SrWireField
{
	uint32 number;
	SrWireType wire_type;
	uint64 varint;	   /* zero for other wire types */
	SrWireBytes bytes; /* empty unless the field has a length */
} SrWireField;

/*
 * Move past a field.  False, without moving, at the end, a group or bad bytes.
 */
static inline bool
SrWireNext(SrWireBytes *bytes, SrWireField *field)
{
	uint64 tag;
	uint64 size = 0;
	const uint8 *at = SrReadVarint(bytes->at, bytes->end, &tag);

	if (at == NULL || tag > PG_UINT32_MAX)
		return false;
	*field = (SrWireField){.number = tag >> 3, .wire_type = tag & 7};
	if (field->wire_type == SR_WIRE_VARINT)
		at = SrReadVarint(at, bytes->end, &field->varint);
	else if (field->wire_type == SR_WIRE_LENGTH)
		at = SrReadVarint(at, bytes->end, &size);
	else if (field->wire_type == SR_WIRE_FIXED32)
		size = sizeof(uint32);
	else if (field->wire_type == SR_WIRE_FIXED64)
		size = sizeof(uint64);
	else
		return false;

	if (at == NULL || size > (uint64) (bytes->end - at))
		return false;
	bytes->at = at + size;
	field->bytes.at = field->wire_type == SR_WIRE_LENGTH ? at : bytes->at;
	field->bytes.end = bytes->at;
	return true;
}

/* Move past the next field with this number. */
static inline bool
SrWireFind(SrWireBytes *bytes, uint32 number, SrWireField *field)
{
	while (SrWireNext(bytes, field))
	{
		if (field->number == number)
			return true;
	}
	return false;
}

#endif
