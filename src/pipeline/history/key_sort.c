/*
 * key_sort.c
 *		Sorting packed keys, in the order of bytea.
 *
 * Comparing would follow two pointers and mispredict a branch at each step.  A
 * radix sort on eight bytes at a time reads most keys only once.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "port/pg_bswap.h"

#include "base/quick.h"
#include "pipeline/history/key_sort.h"
#include "pipeline/history/segment.h"

#define WORD_SIZE ((int) sizeof(uint64))

/* With fewer keys, or a longer start in common, comparing is quicker. */
#define MIN_RADIX_KEYS 64
#define MAX_RADIX_DEPTH 128

static int
CompareKeys(const void *a, const void *b)
{
	return SrCompareSpans(SrSpanOf(((const SrSortedKey *) a)->key),
						  SrSpanOf(((const SrSortedKey *) b)->key));
}

/* The bytes from a depth on as a big-endian number, padded with zeros */
static inline uint64
WordAt(SrSpan key, int depth)
{
	uint64 word = 0;

	if (key.length - depth >= WORD_SIZE)
		memcpy(&word, key.data + depth, WORD_SIZE);
	else if (key.length > depth)
		memcpy(&word, key.data + depth, key.length - depth);
	return pg_ntoh64(word);
}

/* Keeps the order of keys that have the same byte. */
static void
SortByByte(const SrSortedKey *from, SrSortedKey *to, int count, int shift)
{
	int starts[UCHAR_MAX + 2] = {0};

	for (int i = 0; i < count; i++)
		starts[(uint8) (from[i].word >> shift) + 1]++;
	for (int byte = 1; byte <= UCHAR_MAX; byte++)
		starts[byte] += starts[byte - 1];
	for (int i = 0; i < count; i++)
		to[starts[(uint8) (from[i].word >> shift)]++] = from[i];
}

/* Returns whether any key goes on after the word. */
static bool
SortByWord(SrSortedKey *keys, SrSortedKey *spare, int count, int depth)
{
	SrSortedKey *from = keys;
	uint64 differing = 0;
	int longest = 0;

	for (int i = 0; i < count; i++)
	{
		SrSpan key = SrSpanOf(keys[i].key);

		keys[i].word = WordAt(key, depth);
		differing |= keys[i].word ^ keys[0].word;
		longest = Max(longest, key.length);
	}
	for (int shift = 0; shift < WORD_SIZE * CHAR_BIT; shift += CHAR_BIT)
	{
		SrSortedKey *to = from == keys ? spare : keys;

		if ((uint8) (differing >> shift) == 0)
			continue;
		SortByByte(from, to, count, shift);
		from = to;
	}
	if (from != keys)
		memcpy(keys, from, count * sizeof(SrSortedKey));
	return longest > depth + WORD_SIZE;
}

/* For keys that agree in so many bytes */
static void
SortFrom(SrSortedKey *keys, SrSortedKey *spare, int count, int depth)
{
	CHECK_FOR_INTERRUPTS();
	if (!SR_QUICK_PATHS || count < MIN_RADIX_KEYS || depth >= MAX_RADIX_DEPTH)
	{
		qsort(keys, count, sizeof(SrSortedKey), CompareKeys);
		return;
	}
	if (!SortByWord(keys, spare, count, depth))
		return;
	for (int start = 0, end = 1; start < count; start = end++)
	{
		while (end < count && keys[end].word == keys[start].word)
			end++;
		if (end - start > 1)
			SortFrom(keys + start, spare, end - start, depth + WORD_SIZE);
	}
}

void
SrSortKeys(SrSortedKey *keys, int count)
{
	SrSortedKey *spare = palloc(count * sizeof(SrSortedKey));

	SortFrom(keys, spare, count, 0);
	pfree(spare);
}
