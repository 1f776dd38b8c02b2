/*
 * position.c
 *		All that is known of an event's place in the order of its key's events.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "mb/pg_wchar.h"
#include "port/pg_bswap.h"
#include "utils/uuid.h"

#include "base/varint.h"
#include "pipeline/history/position.h"
#include "value/scalar.h"

const SrPosition sr_origin = {0};

static inline bool
Decides(int order)
{
	return order == -1 || order == 1;
}

static inline bool
IsSnapshot(const SrPosition *position)
{
	return (position->flags & SR_POSITION_SNAPSHOT) != 0;
}

/* Unordered unless both have the value */
static int
CompareAt(const SrPosition *a, const SrPosition *b, int at)
{
	if (a->values[at].kind == SR_ORDINAL_NONE ||
		b->values[at].kind == SR_ORDINAL_NONE)
		return SR_UNORDERED;
	return SrCompareOrdinals(&a->values[at], &b->values[at]);
}

/* By so many values of the log position */
static int
CompareLogs(const SrPosition *a, const SrPosition *b, int count)
{
	int result = CompareAt(a, b, SR_AT_LOG);

	for (int at = SR_AT_LOG + 1; result == 0 && at < SR_AT_LOG + count; at++)
		result = SrCompareOrdinals(&a->values[at], &b->values[at]);
	return result;
}

static int
CompareItems(const SrOrder *order, const SrPosition *a, const SrPosition *b)
{
	/*
	 * A snapshot's rows have the position at which it began.  A transaction
	 * that was open then has a lower one, and yet is newer.
	 */
	bool source_counts = IsSnapshot(a) == IsSnapshot(b) ||
						 ((a->flags | b->flags) & SR_POSITION_BARE) != 0;
	int result = 0;

	for (int i = 0; i < order->count; i++)
	{
		const SrOrdinal *left = &a->values[SR_AT_ITEMS + i];
		bool in_source = order->items[i].in_source;
		int item = in_source && !source_counts
					   ? SR_UNORDERED
					   : SrCompareOrdinals(left, &b->values[SR_AT_ITEMS + i]);

		if (Decides(item))
			return item;
		if (item == SR_UNORDERED && !in_source)
			return SR_UNORDERED;
		if (item == SR_UNORDERED)
			source_counts = false;
		if (item == SR_UNORDERED || left->kind == SR_ORDINAL_NONE)
			result = SR_UNORDERED;
	}
	return result;
}

static int
CompareEras(const SrOrder *order, const SrPosition *a, const SrPosition *b)
{
	for (int i = 0; i < order->era_count; i++)
	{
		if ((a->landed < order->eras[i]) != (b->landed < order->eras[i]))
			return a->landed < b->landed ? -1 : 1;
	}
	return 0;
}

int
SrCompareLocally(const SrOrder *order, const SrPosition *a, const SrPosition *b)
{
	int partitions = CompareAt(a, b, SR_AT_PARTITION);
	int eras = CompareEras(order, a, b);
	int items;
	int offsets;

	if (eras != 0 && order->by_offset)
		return eras;
	if (order->by_partition && Decides(partitions))
		return SR_UNORDERED;
	items = CompareItems(order, a, b);
	if (Decides(items) || partitions != 0)
		return items;
	offsets = eras != 0 ? eras : CompareAt(a, b, SR_AT_OFFSET);
	return offsets == SR_UNORDERED ? items : offsets;
}

static int
CompareEvidence(const SrPosition *a, const SrPosition *b)
{
	int log = CompareLogs(a, b, SR_LOG_VALUES);
	int result;

	if (Decides(log) && IsSnapshot(a) == IsSnapshot(b))
		return log;
	if (Decides(result = CompareAt(a, b, SR_AT_TIMESTAMP)))
		return result;
	if (!IsSnapshot(a) && !IsSnapshot(b))
		return SR_UNORDERED;
	if (Decides(result = CompareAt(a, b, SR_AT_CLOCK)))
		return result;

	/* What was written after a snapshot began is not in it. */
	return log == (IsSnapshot(a) ? -1 : 1) ? log : SR_UNORDERED;
}

int
SrComparePositions(const SrOrder *order, const SrPosition *a,
				   const SrPosition *b)
{
	int result;

	if (a == &sr_origin || b == &sr_origin)
		return (b == &sr_origin) - (a == &sr_origin);
	result = SrCompareLocally(order, a, b);

	/* Under version 1, events were not allowed to tie. */
	if (result == 0 && ((a->flags | b->flags) & SR_POSITION_BARE) != 0)
		return 0;
	if (result == SR_UNORDERED)
		result = CompareEvidence(a, b);
	return Decides(result) ? result
						   : (a->landed > b->landed) - (a->landed < b->landed);
}

/* The last value numbers the events of one change. */
bool
SrSameLogPosition(const SrPosition *a, const SrPosition *b)
{
	return !IsSnapshot(a) && !IsSnapshot(b) &&
		   CompareLogs(a, b, SR_LOG_VALUES - 1) == 0;
}

/* The origin takes no bytes. */
void
SrPackPosition(StringInfo out, const SrOrder *order, const SrPosition *position)
{
	if (position == &sr_origin)
		return;
	SrAppendVarint(out, position->flags);
	SrAppendVarint(out, position->landed);
	SrAppendVarint(out, position->payload_hash);
	SrAppendVarint(out, position->row_hash);
	for (int i = 0; i < SR_AT_ITEMS + order->count; i++)
		SrPackOrdinal(out, &position->values[i]);
}

static int64
UnpackBigEndian(StringInfo in)
{
	uint64 number;

	memcpy(&number, SrUnpackBytes(in, sizeof(number)), sizeof(number));
	return (int64) pg_ntoh64(number);
}

/*
 * Version 1 has only the items of order_by.  An integer takes eight bytes,
 * big-endian with the sign bit flipped, and a string ends with a zero.  Nothing
 * says which of the two a field gave, but integers between -2^56 and 2^62 start
 * with a byte that no printable UTF-8 does.
 */
static SrOrdinal
UnpackFirstVersion(StringInfo in, const SrOrderItem *item)
{
	const char *at = in->data + in->cursor;
	int rest = in->len - in->cursor;
	int length = (int) strnlen(at, rest);
	SrValue string;

	if (item->typid == UUIDOID)
		return SrBytesOrdinal(SrUnpackBytes(in, UUID_LEN), UUID_LEN);
	if (item->typid == TEXTOID || item->typid == VARCHAROID)
		return SrBytesOrdinal(SrUnpackBytes(in, length + 1), length);
	if (OidIsValid(item->typid) || length == rest || *at == '\x7f' ||
		!pg_verify_mbstr(PG_UTF8, at, length, true))
		return SrIntegerOrdinal(UnpackBigEndian(in) ^ PG_INT64_MIN);
	SrMakeString(&string, SR_VALUE_TEXT, SrUnpackBytes(in, length + 1), length);
	return SrFieldOrdinal(&string, NULL, item->in_source);
}

const SrPosition *
SrUnpackPosition(StringInfo in, const SrOrder *order, int version)
{
	SrPosition *position;

	if (in->cursor == in->len)
		return &sr_origin;
	position = palloc0(SrPositionSize(order));
	if (version == 1)
	{
		position->flags = SR_POSITION_BARE;
		for (int i = 0; i < order->count; i++)
			position->values[SR_AT_ITEMS + i] =
				UnpackFirstVersion(in, &order->items[i]);
		return position;
	}
	position->flags = (int) SrUnpackUnsigned(in);
	position->landed = (int64) SrUnpackUnsigned(in);
	position->payload_hash = SrUnpackUnsigned(in);
	position->row_hash = SrUnpackUnsigned(in);
	for (int i = 0; i < SR_AT_ITEMS + order->count; i++)
		position->values[i] = SrUnpackOrdinal(in);
	return position;
}
