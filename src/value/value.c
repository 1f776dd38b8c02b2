/*
 * value.c
 *		The members of maps and records.
 */
#include "postgres.h"

#include "miscadmin.h"

#include "value/value.h"

const SrWant sr_want_all = {0};

static inline int
CompareKeys(const SrMapEntry *a, const SrMapEntry *b)
{
	return SrCompareKeys(a->key, a->key_length, b->key, b->key_length);
}

static inline int
CompareEntries(const SrMapEntry *a, const SrMapEntry *b)
{
	int order = CompareKeys(a, b);

	return order != 0 ? order : a->position - b->position;
}

#define ST_SORT SortEntries
#define ST_ELEMENT_TYPE SrMapEntry
#define ST_COMPARE(a, b) CompareEntries(a, b)
#define ST_CHECK_FOR_INTERRUPTS
#define ST_SCOPE static
#define ST_DEFINE
#include "lib/sort_template.h"

void
SrMakeMap(SrValue *value, SrMapEntry *entries, int count)
{
	int kept = 0;

	for (int i = 0; i < count; i++)
		entries[i].position = i;
	SortEntries(entries, count);

	for (int i = 0; i < count; i++)
	{
		if (i + 1 < count && CompareKeys(&entries[i], &entries[i + 1]) == 0)
			continue;
		if (kept != i)
			entries[kept] = entries[i];
		kept++;
	}
	value->kind = SR_VALUE_MAP;
	value->map.entries = entries;
	value->map.count = kept;
}

static int
CompareForSearch(const void *a, const void *b)
{
	return CompareKeys(a, b);
}

const SrValue *
SrValueMember(const SrValue *value, const char *key, int length)
{
	if (value->kind == SR_VALUE_RECORD)
	{
		int field = SrTypeFindField(value->record.type, key, length);

		return field < 0 ? NULL : &value->record.fields[field];
	}
	if (value->kind == SR_VALUE_MAP && value->map.count > 0)
	{
		SrMapEntry sought = {.key = key, .key_length = length};
		const SrMapEntry *entry =
			bsearch(&sought, value->map.entries, value->map.count,
					sizeof(SrMapEntry), CompareForSearch);

		return entry == NULL ? NULL : &entry->value;
	}
	return NULL;
}
