/*
 * to_jsonb.c
 *		Cells to jsonb.
 *
 * This writes jsonb's on-disk format, which utils/jsonb.h describes, in one
 * pass, and gives the same bytes as PostgreSQL's own converter.
 *
 * The write position is passed and returned, not kept in the Writer, so that
 * it stays in a register.  NULL stands for failure.
 */
#include "postgres.h"

#include "utils/memutils.h"

#include "value/numeric.h"
#include "value/spell.h"
#include "value/to_jsonb.h"

#define STACK_BUFFER_SIZE 8192

/* Room for padding and any scalar but text, bytes and large numerics */
#define SMALL_VALUE_SIZE SR_MAX_SPELLING

typedef struct Writer
{
	char *start;
	char *end;
	bool on_stack;
	SrBuilder *builder;
} Writer;

static char *PutContainer(Writer *writer, char *at, const SrValue *value);

static inline Size
SizeLimit(const Writer *writer)
{
	return (Size) writer->builder->limits->max_decoded_size * 1024;
}

static pg_noinline char *
Grow(Writer *writer, const char *at, Size needed)
{
	Size used = at - writer->start;
	Size capacity =
		Max(used + needed, 2 * (Size) (writer->end - writer->start));

	if (used + needed > SizeLimit(writer) + SMALL_VALUE_SIZE)
	{
		SrBuilderTooLarge(writer->builder);
		return NULL;
	}
	capacity = Min(capacity, SizeLimit(writer) + SMALL_VALUE_SIZE);

	if (writer->on_stack)
		writer->start = memcpy(palloc(capacity), writer->start, used);
	else
		writer->start = repalloc(writer->start, capacity);
	writer->on_stack = false;
	writer->end = writer->start + capacity;
	return writer->start + used;
}

/* Make room.  This may move the buffer. */
static inline char *
Reserve(Writer *writer, char *at, Size needed)
{
	if (likely(needed <= (Size) (writer->end - at)))
		return at;
	return Grow(writer, at, needed);
}

/* The buffer is aligned, so addresses align as offsets do. */
static inline char *
Align(char *at)
{
	memset(at, 0, sizeof(int32));
	return at + (-(uintptr_t) at & (sizeof(int32) - 1));
}

static pg_attribute_always_inline char *
PutBytes(Writer *writer, char *at, const void *data, Size length)
{
	at = Reserve(writer, at, length);
	return at == NULL ? NULL : SrCopyBytes(at, data, length);
}

/* Entries hold lengths, but every so many holds its child's end instead. */
static inline JEntry
MakeEntry(Size index, JEntry type, Size start, Size end)
{
	if (index % JB_OFFSET_STRIDE == 0)
		return type | JENTRY_HAS_OFF | (JEntry) end;
	return type | (JEntry) (end - start);
}

static pg_attribute_always_inline char *
PutNumber(Writer *writer, char *at, const SrValue *value)
{
	at = Align(at);
	if (value->kind == SR_VALUE_INTEGER)
		return at + SrWriteNumeric(at, value->integer, 0);
	if (value->kind == SR_VALUE_DECIMAL)
		return at + SrWriteNumeric(at, value->decimal.unscaled,
								   value->decimal.scale);
	return PutBytes(writer, at, value->numeric, VARSIZE(value->numeric));
}

static pg_attribute_always_inline char *
PutValue(Writer *writer, char *at, const SrValue *value, JEntry *type)
{
	SrValue number;

	at = Reserve(writer, at, SMALL_VALUE_SIZE);
	if (unlikely(at == NULL))
		return NULL;

	switch ((SrValueKind) value->kind)
	{
		case SR_VALUE_ABSENT:
		case SR_VALUE_NULL:
			*type = JENTRY_ISNULL;
			return at;
		case SR_VALUE_BOOLEAN:
			*type = value->boolean ? JENTRY_ISBOOL_TRUE : JENTRY_ISBOOL_FALSE;
			return at;
		case SR_VALUE_FLOAT:
		case SR_VALUE_DOUBLE:
			if (unlikely(!isfinite(SrFloatOf(value))))
				break;
			SrFloatToNumber(writer->builder, value, &number);
			*type = JENTRY_ISNUMERIC;
			return PutNumber(writer, at, &number);
		case SR_VALUE_INTEGER:
		case SR_VALUE_DECIMAL:
		case SR_VALUE_NUMERIC:
			*type = JENTRY_ISNUMERIC;
			return PutNumber(writer, at, value);
		case SR_VALUE_TEXT:
			*type = JENTRY_ISSTRING;
			return PutBytes(writer, at, value->string.data,
							value->string.length);
		case SR_VALUE_ARRAY:
		case SR_VALUE_RECORD:
		case SR_VALUE_MAP:
			*type = JENTRY_ISCONTAINER;
			return PutContainer(writer, Align(at), value);
		default:
			break;
	}

	*type = JENTRY_ISSTRING;
	at = Reserve(writer, at, SrSpellingBound(value));
	return at == NULL ? NULL : SrSpell(value, at);
}

/* A container being written.  These are offsets, since the buffer may move. */
typedef struct Container
{
	Size entries;
	Size data;
	Size filled; /* bytes of data so far */
} Container;

static inline char *
BeginContainer(Writer *writer, char *at, Container *container, uint32 header,
			   Size nentries)
{
	Size size = sizeof(header) + nentries * sizeof(JEntry);

	at = Reserve(writer, at, size);
	if (at == NULL)
		return NULL;
	*(uint32 *) at = header;
	container->entries = at + sizeof(header) - writer->start;
	container->data = at + size - writer->start;
	container->filled = 0;
	return at + size;
}

/* Record the child that ends at "at". */
static inline void
EndChild(Writer *writer, const char *at, Container *container, Size index,
		 JEntry type)
{
	Size end = at - writer->start - container->data;

	((JEntry *) (writer->start + container->entries))[index] =
		MakeEntry(index, type, container->filled, end);
	container->filled = end;
}

static pg_attribute_always_inline char *
PutChild(Writer *writer, char *at, Container *container, Size index,
		 const SrValue *value)
{
	JEntry type;

	at = PutValue(writer, at, value, &type);
	if (likely(at != NULL))
		EndChild(writer, at, container, index, type);
	return at;
}

static char *
PutArray(Writer *writer, char *at, const SrValue *items, int count,
		 uint32 flags)
{
	Container array;

	at = BeginContainer(writer, at, &array, flags | count, count);
	for (int i = 0; i < count && at != NULL; i++)
	{
		CHECK_FOR_INTERRUPTS();
		at = PutChild(writer, at, &array, i, &items[i]);
	}
	return at;
}

static char *
PutMap(Writer *writer, char *at, const SrMapEntry *entries, Size count)
{
	Container object;

	at = BeginContainer(writer, at, &object, JB_FOBJECT | count, 2 * count);
	for (Size i = 0; i < count && at != NULL; i++)
	{
		at = PutBytes(writer, at, entries[i].key, entries[i].key_length);
		if (at != NULL)
			EndChild(writer, at, &object, i, JENTRY_ISSTRING);
	}
	for (Size i = 0; i < count && at != NULL; i++)
	{
		CHECK_FOR_INTERRUPTS();
		at = PutChild(writer, at, &object, count + i, &entries[i].value);
	}
	return at;
}

const SrJsonbLayout *
SrJsonbLayoutCreate(SrType *record)
{
	Size keys_offset =
		offsetof(SrJsonbLayout, key_entries) + record->nfields * sizeof(JEntry);
	Size size = keys_offset;
	SrJsonbLayout *layout;

	for (int i = 0; i < record->nfields; i++)
		size += record->fields[i].name_length;
	layout = MemoryContextAlloc(GetMemoryChunkContext(record), size);
	layout->keys = (char *) layout + keys_offset;
	layout->keys_size = 0;

	for (int i = 0; i < record->nfields; i++)
	{
		const SrField *field = &record->fields[record->key_order[i]];
		Size start = layout->keys_size;

		memcpy(layout->keys + start, field->name, field->name_length);
		layout->keys_size += field->name_length;
		layout->key_entries[i] =
			MakeEntry(i, JENTRY_ISSTRING, start, layout->keys_size);
	}
	record->layout = layout;
	return layout;
}

static char *
PutRecord(Writer *writer, char *at, const SrType *record, const SrValue *fields)
{
	const SrJsonbLayout *layout = SrJsonbLayoutOf(record);
	const int *key_order = record->key_order;
	Size count = record->nfields;
	Container object;

	at = BeginContainer(writer, at, &object, JB_FOBJECT | count, 2 * count);
	if (at == NULL)
		return NULL;
	memcpy(writer->start + object.entries, layout->key_entries,
		   count * sizeof(JEntry));
	at = PutBytes(writer, at, layout->keys, layout->keys_size);
	object.filled = layout->keys_size;

	for (Size i = 0; i < count && at != NULL; i++)
		at = PutChild(writer, at, &object, count + i, &fields[key_order[i]]);
	return at;
}

static char *
PutContainer(Writer *writer, char *at, const SrValue *value)
{
	if (!SrBuilderEnter(writer->builder))
		return NULL;
	if (value->kind == SR_VALUE_RECORD)
		at = PutRecord(writer, at, value->record.type, value->record.fields);
	else if (value->kind == SR_VALUE_MAP)
		at = PutMap(writer, at, value->map.entries, value->map.count);
	else
		at = PutArray(writer, at, value->array.items, value->array.count,
					  JB_FARRAY);
	SrBuilderLeave(writer->builder);
	return at;
}

Jsonb *
SrValueToJsonb(SrBuilder *builder, const SrValue *value)
{
	int32 buffer[STACK_BUFFER_SIZE / sizeof(int32)];
	Writer writer = {(char *) buffer, (char *) buffer + sizeof(buffer), true,
					 builder};
	char *at = writer.start + VARHDRSZ;
	Size size;

	if (value->kind >= SR_VALUE_ARRAY)
		at = PutContainer(&writer, at, value);
	else
		at = PutArray(&writer, at, value, 1, JB_FARRAY | JB_FSCALAR);
	if (at == NULL)
		return NULL;

	size = at - writer.start;
	if (size > SizeLimit(&writer))
	{
		SrBuilderTooLarge(builder);
		return NULL;
	}
	SET_VARSIZE(writer.start, size);
	if (writer.on_stack)
		return memcpy(palloc(size), writer.start, size);
	return (Jsonb *) writer.start;
}
