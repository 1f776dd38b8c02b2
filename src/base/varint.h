/*
 * varint.h
 *		The base-128 integers of Avro, Protobuf and their frames.
 */
#ifndef SR_VARINT_H
#define SR_VARINT_H

#define SR_MAX_VARINT_LENGTH 10

/*
 * Returns the position after the integer, or NULL if it is cut short or has
 * more than 64 bits.
 */
static pg_attribute_always_inline const uint8 *
SrReadVarint(const uint8 *at, const uint8 *end, uint64 *result)
{
	uint64 value = 0;

	if (likely(at < end && *at < 0x80))
	{
		*result = *at;
		return at + 1;
	}
	for (int shift = 0; at < end; shift += 7)
	{
		uint8 byte = *at++;

		if (unlikely(shift == 63 && byte > 1))
			break;
		value |= (uint64) (byte & 0x7F) << shift;
		if (byte < 0x80)
		{
			*result = value;
			return at;
		}
	}
	return NULL;
}

/* Returns the position after the integer. */
static inline uint8 *
SrWriteVarint(uint8 *at, uint64 value)
{
	for (; value >= 0x80; value >>= 7)
		*at++ = (uint8) (value | 0x80);
	*at = (uint8) value;
	return at + 1;
}

static inline int64
SrZigzagDecode(uint64 value)
{
	return (int64) ((value >> 1) ^ (0 - (value & 1)));
}

static inline uint64
SrZigzagEncode(int64 value)
{
	return ((uint64) value << 1) ^ (0 - ((uint64) value >> 63));
}

#endif
