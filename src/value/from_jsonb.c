/*
 * from_jsonb.c
 *		jsonb to cells.
 */
#include "postgres.h"

#include "value/from_jsonb.h"
#include "value/scalar.h"

static bool ReadContainer(SrBuilder *builder, SrValue *value,
						  JsonbContainer *container);

static bool
ReadValue(SrBuilder *builder, SrValue *value, const JsonbValue *source)
{
	value->offset = 0;
	switch (source->type)
	{
		case jbvBinary:
			return ReadContainer(builder, value, source->val.binary.data);
		case jbvString:
			SrMakeString(value, SR_VALUE_TEXT, source->val.string.val,
						 source->val.string.len);
			break;
		case jbvNumeric:
			value->kind = SR_VALUE_NUMERIC;
			value->numeric = source->val.numeric;
			break;
		case jbvBool:
			value->kind = SR_VALUE_BOOLEAN;
			value->boolean = source->val.boolean;
			break;
		default:
			value->kind = SR_VALUE_NULL;
			break;
	}
	return true;
}

static bool
ReadItems(SrBuilder *builder, SrValue *value, JsonbIterator **iterator,
		  int count)
{
	value->kind = SR_VALUE_ARRAY;
	value->array.items = SrBuilderAlloc(builder, sizeof(SrValue) * count);
	value->array.count = count;
	for (int i = 0; i < count; i++)
	{
		JsonbValue item;

		JsonbIteratorNext(iterator, &item, true);
		if (!ReadValue(builder, &value->array.items[i], &item))
			return SrErrorInItem(builder->error, i);
	}
	return true;
}

/* The keys come sorted and distinct, as a map needs them. */
static bool
ReadEntries(SrBuilder *builder, SrValue *value, JsonbIterator **iterator,
			int count)
{
	value->kind = SR_VALUE_MAP;
	value->map.entries = SrBuilderAlloc(builder, sizeof(SrMapEntry) * count);
	value->map.count = count;
	for (int i = 0; i < count; i++)
	{
		SrMapEntry *entry = &value->map.entries[i];
		JsonbValue part;

		JsonbIteratorNext(iterator, &part, true);
		entry->key = part.val.string.val;
		entry->key_length = part.val.string.len;
		entry->position = i;

		JsonbIteratorNext(iterator, &part, true);
		if (!ReadValue(builder, &entry->value, &part))
			return SrErrorInField(builder->error, entry->key,
								  entry->key_length);
	}
	return true;
}

static bool
ReadContainer(SrBuilder *builder, SrValue *value, JsonbContainer *container)
{
	int count = (int) JsonContainerSize(container);
	JsonbIterator *iterator;
	JsonbValue bracket;

	if (!SrBuilderEnter(builder) || !SrBuilderCount(builder, count))
		return false;
	iterator = JsonbIteratorInit(container);
	if (JsonbIteratorNext(&iterator, &bracket, true) == WJB_BEGIN_OBJECT
			? !ReadEntries(builder, value, &iterator, count)
			: !ReadItems(builder, value, &iterator, count))
		return false;

	/* Reaching the end frees the iterator. */
	JsonbIteratorNext(&iterator, &bracket, true);
	SrBuilderLeave(builder);
	return true;
}

bool
SrValueFromJsonb(SrBuilder *builder, SrValue *value, Jsonb *jsonb)
{
	JsonbValue root = {.type = jbvBinary, .val.binary.data = &jsonb->root};

	if (JB_ROOT_IS_SCALAR(jsonb))
		JsonbExtractScalar(&jsonb->root, &root);
	return ReadValue(builder, value, &root);
}
