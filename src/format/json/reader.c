/*
 * reader.c
 *		JSON bodies to cells.
 *
 * A value comes out as it is written, except where the want looks into it.
 * There the schema applies: an object becomes a record of the declared fields,
 * and a scalar gets its declared type.  Any value may be null or missing.
 *
 * Under a reader schema, a missing property gets its default, and one that the
 * schema does not allow is passed over, as in Avro.
 */
#include "postgres.h"

#include "base/quick.h"
#include "format/json/format.h"
#include "format/json/scalar.h"
#include "value/from_json.h"
#include "value/logical.h"

#define DEFAULT_BYTES_PER_ITEM 64

typedef struct JsonReader
{
	SrReader base;
	const SrType *type;
	const SrWant *want;
	bool resolving;
	SrJsonMemory *memory;
} JsonReader;

static const char *ReadValue(SrJsonParser *parser, const char *at,
							 const SrType *type, const SrWant *want,
							 SrJsonKeys **site, SrValue *value);
static bool ApplyWant(SrBuilder *builder, const SrType *type,
					  const SrWant *want, SrValue *value);
static bool Narrow(SrBuilder *builder, const SrType *type, const SrWant *read,
				   const SrWant *want, SrValue *value);

/* A bit for each kind of scalar that ApplyWant is known to leave alone */
static uint32
FinalKinds(const SrType *type, const SrWant *want)
{
	if (want == NULL ||
		(!want->typed && want->fields == NULL && want->items == NULL))
		return PG_UINT32_MAX;
	return 1 << SR_VALUE_NULL |
		   (want->typed ? SrJsonFinalKinds(SrTypeUnwrap(type)) : 0);
}

/* The field for a key that is not known yet, or -1 if none is declared */
static pg_noinline int
FindDeclared(const SrType *record, const SrWant *want,
			 const SrJsonContainer *object)
{
	int position = SrTypeFindField(record, object->key, object->key_length);
	SrJsonKey *key;

	if (position >= record->nfields - record->open)
		position = -1;
	key = object->keys != NULL ? SrJsonAddKey(object->keys, object->key,
											  object->key_length, position)
							   : NULL;
	if (key != NULL && position >= 0)
		key->final_kinds =
			FinalKinds(record->fields[position].type, want->fields[position]);
	return position;
}

/*
 * A closed schema has no place for the property, so a full row would lose it.
 */
static bool
CheckUndeclared(SrBuilder *builder, const SrType *record, const SrWant *want,
				uint32 offset)
{
	if (record->open || want->any_shape || !want->complete ||
		builder->resolving)
		return true;
	SrFail(builder->error, ERRCODE_INVALID_TEXT_REPRESENTATION,
		   "schema neither declares nor allows this property");
	return SrErrorAt(builder->error, offset);
}

/* Read a property that the schema does not declare. */
static pg_noinline const char *
ReadUndeclared(SrJsonParser *parser, const char *at, const SrType *record,
			   const SrWant *want, const SrJsonContainer *object)
{
	SrValue member;
	const char *end;

	at = SrJsonSkipSpace(at);
	if (!CheckUndeclared(parser->text.builder, record, want,
						 SrJsonOffset(&parser->text, at)))
		return SrJsonFailBefore(&parser->text, at);
	if (!record->open || want->fields[record->nfields - 1] == NULL)
	{
		end = SrJsonTryScalar(&parser->text, at, NULL);
		return end != NULL ? end : SrJsonSkip(parser, at);
	}
	end = SrJsonTryScalar(&parser->text, at, &member);
	if (end == NULL)
		end = SrJsonRead(parser, at, SrJsonSiteOfMember(object, NULL), &member);
	if (end != NULL)
		SrJsonKeep(parser, object, &member);
	return end;
}

/* The cells of a record that starts at the offset, all absent; or NULL */
static pg_attribute_always_inline SrValue *
StartRecord(SrBuilder *builder, const SrType *record, uint32 offset)
{
	SrValue *fields;

	/* Missing fields take cells too, so "{}" can cost more than it looks. */
	if (!SrBuilderCount(builder, record->nfields))
	{
		SrErrorAt(builder->error, offset);
		return NULL;
	}
	fields = SrBuilderAlloc(builder, sizeof(SrValue) * record->nfields);
	for (int i = 0; i < record->nfields; i++)
		fields[i] = (SrValue){.kind = SR_VALUE_ABSENT, .offset = offset};
	return fields;
}

static pg_noinline bool
FillDefaults(SrBuilder *builder, const SrType *record, const SrWant *want,
			 SrValue *fields)
{
	for (int i = 0; i < record->nfields; i++)
	{
		const SrField *field = &record->fields[i];
		const StringInfoData *text = field->default_body;
		const uint8 *origin = builder->origin;
		uint32 offset;
		SrJsonParser parser;
		const char *at;
		bool done;

		if (text == NULL || want->fields[i] == NULL ||
			fields[i].kind != SR_VALUE_ABSENT)
			continue;

		offset = fields[i].offset;

		/* Each use of a default takes a copy, which the limit must see. */
		if (!SrBuilderCount(builder, text->len / DEFAULT_BYTES_PER_ITEM))
			return SrErrorAt(builder->error, offset);
		builder->origin = (const uint8 *) text->data;
		at = SrJsonStart(&parser, builder, NULL, text->data, text->len);
		done =
			SrJsonFinish(&parser, ReadValue(&parser, at, field->type,
											want->fields[i], NULL, &fields[i]));
		builder->origin = origin;
		fields[i].offset = offset;
		if (!done)
		{
			builder->error->offset = offset;
			return SrErrorInField(builder->error, field->name,
								  field->name_length);
		}
	}
	return true;
}

/* ReadValue, with the usual scalars inline.  The want may be NULL. */
static pg_attribute_always_inline const char *
ReadMember(SrJsonParser *parser, const char *at, const SrType *type,
		   const SrWant *want, uint32 final_kinds, SrJsonKeys **site,
		   SrValue *value)
{
	const char *end;

	if (want == NULL)
	{
		end = SrJsonTryScalar(&parser->text, at, NULL);
		return end != NULL ? end : SrJsonSkip(parser, at);
	}
	end = SrJsonTryScalar(&parser->text, at, value);
	if (end == NULL)
		return ReadValue(parser, at, type, want, site, value);
	if ((final_kinds >> value->kind & 1) != 0 ||
		ApplyWant(parser->text.builder, type, want, value))
		return end;
	return SrJsonFailBefore(&parser->text, end);
}

static pg_noinline const char *
ReadRecord(SrJsonParser *parser, const char *at, const SrType *record,
		   const SrWant *want, SrJsonKeys **site, SrValue *value)
{
	SrBuilder *builder = parser->text.builder;
	SrValue *fields = StartRecord(builder, record, value->offset);
	SrJsonContainer object;

	if (fields == NULL || (at = SrJsonOpen(parser, at, site, &object)) == NULL)
		return NULL;
	for (;;)
	{
		SrJsonKey *known;
		int position;

		at = SrJsonNextKey(parser, at, &object);
		if (at == NULL)
			return NULL;
		if (object.closed)
			break;
		known = object.known;
		position = likely(known != NULL) ? known->position
										 : FindDeclared(record, want, &object);
		if (position < 0)
			at = ReadUndeclared(parser, at, record, want, &object);
		else
		{
			/* The field was counted above, so undo the parser's count. */
			builder->items_left++;
			at = ReadMember(
				parser, at, record->fields[position].type,
				want->fields[position], known != NULL ? known->final_kinds : 0,
				known != NULL ? &known->inner : NULL, &fields[position]);
		}
		if (unlikely(at == NULL))
			return SrJsonErrorInMember(parser, &object);
	}

	if (parser->stack_used > object.stack_start)
		SrJsonCollect(parser, &object, &fields[record->nfields - 1]);
	else if (record->open)
		fields[record->nfields - 1].kind = SR_VALUE_NULL;

	value->kind = SR_VALUE_RECORD;
	value->record.fields = fields;
	value->record.type = record;
	if (unlikely(builder->resolving) &&
		!FillDefaults(builder, record, want, fields))
		return SrJsonFailBefore(&parser->text, at);
	return at;
}

static pg_noinline const char *
ReadArray(SrJsonParser *parser, const char *at, const SrType *type,
		  const SrWant *want, SrJsonKeys **site, SrValue *value)
{
	uint32 final_kinds = FinalKinds(type->items, want->items);
	SrJsonContainer array;
	SrValue item;

	at = SrJsonOpen(parser, at, NULL, &array);
	while (at != NULL && (at = SrJsonNext(parser, at, &array)) != NULL)
	{
		if (array.closed)
		{
			SrJsonCollect(parser, &array, value);
			break;
		}
		at = ReadMember(parser, at, type->items, want->items, final_kinds, site,
						&item);
		if (at == NULL)
			return SrJsonErrorInMember(parser, &array);
		SrJsonKeep(parser, &array, &item);
	}
	return at;
}

/* JSON within a string is read from a copy, so its own offsets mean nothing. */
static pg_attribute_always_inline bool
ApplyType(SrBuilder *builder, const SrType *type, const SrWant *want,
		  SrValue *value)
{
	uint32 offset = value->offset;
	bool applied =
		want->unparsed && value->kind == SR_VALUE_TEXT
			? SrMakeDocument(builder, value, value->string.data,
							 value->string.length, true)
			: SrJsonApplyType(builder, want->bare ? type->bare : type, value);

	value->offset = offset;
	if (!applied)
		builder->error->offset = offset;
	return applied;
}

/*
 * Python's serializers, for one, write a "date-time" without an offset.  If the
 * value is anything else, this leaves it as it is.
 */
static bool
MakeZoneless(SrBuilder *builder, SrValue *value)
{
	SrValue local = *value;

	if (value->kind != SR_VALUE_TEXT ||
		!SrLogicalFromString(builder, &local, SR_LOGICAL_LOCAL_TIMESTAMP,
							 value->string.data, value->string.length))
		return false;
	*value = local;
	return true;
}

/* For a value that is as written, and not a container that the want enters */
static bool
ApplyWant(SrBuilder *builder, const SrType *type, const SrWant *want,
		  SrValue *value)
{
	if (value->kind == SR_VALUE_NULL)
		return true;
	if (type->kind == SR_KIND_UNION)
		type = SrTypeUnwrap(type);
	if (want->typed)
		return (want->zoneless && MakeZoneless(builder, value)) ||
			   ApplyType(builder, type, want, value);
	if (want->any_shape || (want->fields == NULL && want->items == NULL))
		return true;
	SrJsonMismatch(builder, want->fields != NULL ? "an object" : "an array",
				   value);
	return SrErrorAt(builder->error, value->offset);
}

static const char *
ReadValue(SrJsonParser *parser, const char *at, const SrType *type,
		  const SrWant *want, SrJsonKeys **site, SrValue *value)
{
	if (want == NULL)
		return SrJsonSkip(parser, at);
	if (type->kind == SR_KIND_UNION)
		type = SrTypeUnwrap(type);

	at = SrJsonSkipSpace(at);
	value->offset = SrJsonOffset(&parser->text, at);
	if (want->fields != NULL && *at == '{')
		return ReadRecord(parser, at, type, want, site, value);
	if (want->items != NULL && *at == '[')
		return ReadArray(parser, at, type, want, site, value);

	/* The positions of a site's keys are those of fields, or else jsonb's. */
	if (want->fields != NULL || want->items != NULL)
		site = NULL;
	at = SrJsonRead(parser, at, site, value);
	if (at == NULL || ApplyWant(parser->text.builder, type, want, value))
		return at;
	return SrJsonFailBefore(&parser->text, at);
}

/* Sort the members of an object, as written, into the cells of its record. */
static bool
SpreadMembers(SrBuilder *builder, const SrType *record, const SrWant *want,
			  const SrValue *object, SrValue *fields)
{
	int declared = record->nfields - record->open;
	SrMapEntry *extra = NULL;
	int nextra = 0;

	for (int i = 0; i < object->map.count; i++)
	{
		const SrMapEntry *entry = &object->map.entries[i];
		int position = SrTypeFindField(record, entry->key, entry->key_length);

		if (position >= 0 && position < declared)
			fields[position] = entry->value;
		else if (!CheckUndeclared(builder, record, want, entry->value.offset))
			return SrErrorInField(builder->error, entry->key,
								  entry->key_length);
		else if (record->open && want->fields[declared] != NULL)
		{
			if (extra == NULL)
				extra = SrBuilderAlloc(builder,
									   sizeof(SrMapEntry) * object->map.count);
			extra[nextra++] = *entry;
		}
	}
	if (record->open)
		fields[declared] =
			(SrValue){nextra > 0 ? SR_VALUE_MAP : SR_VALUE_NULL,
					  .offset = object->offset, .map = {extra, nextra}};
	return true;
}

static bool
NarrowRecord(SrBuilder *builder, const SrType *record, const SrWant *read,
			 const SrWant *want, SrValue *value)
{
	SrValue *fields = StartRecord(builder, record, value->offset);

	if (fields == NULL)
		return false;
	if (value->kind == SR_VALUE_RECORD)
	{
		/* The reader has counted these cells already. */
		builder->items_left += record->nfields;
		memcpy(fields, value->record.fields, sizeof(SrValue) * record->nfields);
	}
	else if (!SpreadMembers(builder, record, want, value, fields))
		return false;
	else
		builder->items_left += Min(value->map.count, record->nfields);

	for (int i = 0; i < record->nfields - record->open; i++)
	{
		const SrField *field = &record->fields[i];

		if (want->fields[i] != NULL &&
			!Narrow(builder, field->type, read->fields ? read->fields[i] : read,
					want->fields[i], &fields[i]))
			return SrErrorInField(builder->error, field->name,
								  field->name_length);
	}
	value->kind = SR_VALUE_RECORD;
	value->record.fields = fields;
	value->record.type = record;
	return !builder->resolving || FillDefaults(builder, record, want, fields);
}

static bool
NarrowArray(SrBuilder *builder, const SrType *type, const SrWant *read,
			const SrWant *want, SrValue *value)
{
	SrValue *items =
		SrBuilderAlloc(builder, sizeof(SrValue) * value->array.count);

	for (int i = 0; i < value->array.count; i++)
	{
		CHECK_FOR_INTERRUPTS();
		items[i] = value->array.items[i];
		if (!Narrow(builder, type->items, read->items ? read->items : read,
					want->items, &items[i]))
			return SrErrorInItem(builder->error, i);
	}
	value->array.items = items;
	return true;
}

/*
 * See SrBuilder.  Where two wants disagree, the value was read as written.  The
 * cells below this one are shared, so they are copied before they change.
 */
static bool
Narrow(SrBuilder *builder, const SrType *type, const SrWant *read,
	   const SrWant *want, SrValue *value)
{
	if (want == read || SrValueIsNull(value))
		return true;

	check_stack_depth();
	type = SrTypeUnwrap(type);
	if (want->fields != NULL &&
		(value->kind == SR_VALUE_RECORD || value->kind == SR_VALUE_MAP))
		return NarrowRecord(builder, type, read, want, value);
	if (want->items != NULL && value->kind == SR_VALUE_ARRAY)
		return NarrowArray(builder, type, read, want, value);
	return ApplyWant(builder, type, want, value);
}

static bool
ReadBody(SrReader *base, SrBuilder *builder, const uint8 *body,
		 const uint8 *end, SrValue *value)
{
	const JsonReader *reader = (JsonReader *) base;
	SrJsonParser parser;
	const char *at = SrJsonStart(&parser, builder, reader->memory,
								 (const char *) body, (int) (end - body));

	/* Strings point into the parser's copy, and may be parsed in their turn. */
	builder->origin = (const uint8 *) parser.text.origin;
	builder->narrow = Narrow;
	builder->resolving = reader->resolving;
	return SrJsonFinish(&parser,
						ReadValue(&parser, at, reader->type, reader->want,
								  &reader->memory->root, value));
}

SrReader *
SrJsonReaderCreate(const SrSchema *schema, const SrType *type,
				   const SrWant *want, SrError *error)
{
	JsonReader *reader = palloc(sizeof(JsonReader));

	*reader = (JsonReader){.base.read = ReadBody,
						   .type = type,
						   .want = want,
						   .memory = SrJsonMemoryCreate()};
	return &reader->base;
}

/* Properties go by name, so the writer's schema has nothing to add. */
SrReader *
SrJsonResolvingReaderCreate(const SrSchema *schema, const SrType *type,
							const SrType *written, const SrWant *want,
							SrError *error)
{
	SrReader *reader = SrJsonReaderCreate(
		schema, type != NULL ? type : schema->root, want, error);

	((JsonReader *) reader)->resolving = true;
	return reader;
}
