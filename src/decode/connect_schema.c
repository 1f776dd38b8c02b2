/*
 * connect_schema.c
 *		The schemas that Kafka Connect's JsonConverter puts in its messages.
 *
 * Each is rewritten as the JSON Schema that a registry's converter would have
 * registered for the same data.  So both give the same types and columns.
 */
#include "postgres.h"

#include "decode/connect_schema.h"
#include "value/from_json.h"
#include "value/json_value.h"

/* Of the result, in which a number such as 1e9999 is written out */
#define MAX_LENGTH (8 * 1024 * 1024)

/*
 * JSON Schema cannot type all maps, so one is parsed as a record of this name.
 */
#define MAP_TITLE "Connect map"

/* Whether a value is optional is left out, as any JSON value may be null. */
static const struct
{
	const char *name;
	const char *keywords;
} types[] = {
	{"boolean", "\"type\":\"boolean\""},
	{"int8", "\"type\":\"integer\",\"connect.type\":\"int8\""},
	{"int16", "\"type\":\"integer\",\"connect.type\":\"int16\""},
	{"int32", "\"type\":\"integer\",\"connect.type\":\"int32\""},
	{"int64", "\"type\":\"integer\",\"connect.type\":\"int64\""},
	{"float", "\"type\":\"number\",\"connect.type\":\"float32\""},
	{"double", "\"type\":\"number\",\"connect.type\":\"float64\""},
	{"bytes", "\"type\":\"string\",\"connect.type\":\"bytes\""},
	{"string", "\"type\":\"string\""},
	{"array", "\"type\":\"array\""},
	{"struct", "\"type\":\"object\",\"additionalProperties\":false"},
	{"map", "\"title\":\"" MAP_TITLE "\",\"additionalProperties\":false"},
};

static bool AppendSchema(StringInfo out, const SrValue *schema, SrError *error);

static bool
Invalid(SrError *error, const char *problem)
{
	return SrFail(error, SR_ERRCODE_BAD_SCHEMA, "invalid Connect schema: %s",
				  problem);
}

static bool
TooLong(SrError *error)
{
	return SrFail(error, SR_ERRCODE_LIMIT,
				  "Connect schema is longer than %d bytes", MAX_LENGTH);
}

static void
AppendKeyword(StringInfo out, const char *keyword, const SrValue *value)
{
	if (SrValueIsNull(value))
		return;
	appendStringInfo(out, ",\"%s\":", keyword);
	(void) SrJsonAppend(out, value, MAX_LENGTH);
}

static bool
AppendFields(StringInfo out, const SrValue *fields, SrError *error)
{
	SrValue names = {.kind = SR_VALUE_ARRAY};
	const SrValue *repeated;

	if (fields->kind != SR_VALUE_ARRAY)
		return Invalid(error, "a struct needs an array of \"fields\"");
	names.array.count = fields->array.count;
	names.array.items = palloc(sizeof(SrValue) * fields->array.count);

	appendStringInfoString(out, ",\"properties\":{");
	for (int i = 0; i < fields->array.count; i++)
	{
		const SrValue *name = SrValueNamed(&fields->array.items[i], "field");

		if (name->kind != SR_VALUE_TEXT)
			return Invalid(error, "a struct's field needs a name in \"field\"");
		names.array.items[i] = *name;
		if (i > 0)
			appendStringInfoChar(out, ',');
		(void) SrJsonAppend(out, name, MAX_LENGTH);
		appendStringInfoChar(out, ':');
		if (!AppendSchema(out, &fields->array.items[i], error))
			return SrErrorInField(error, name->string.data,
								  name->string.length);
	}
	appendStringInfoChar(out, '}');

	repeated = SrJsonRepeatedItem(&names);
	return repeated == NULL ||
		   Invalid(error, psprintf("a struct has two fields named %s",
								   SrJsonShow(repeated)));
}

static bool
AppendMapPart(StringInfo out, const char *before, const SrValue *part,
			  SrError *error)
{
	appendStringInfoString(out, before);
	if (!SrValueIsNull(part))
		return AppendSchema(out, part, error);
	appendStringInfoString(out, "{}");
	return true;
}

static bool
AppendSchema(StringInfo out, const SrValue *schema, SrError *error)
{
	const SrValue *type = SrValueNamed(schema, "type");
	int i = 0;

	check_stack_depth();
	CHECK_FOR_INTERRUPTS();
	if (SrValueIsNull(type))
		return Invalid(error, "\"type\" is missing");
	while (i < lengthof(types) && !SrValueIsText(type, types[i].name))
		i++;
	if (i == lengthof(types))
		return Invalid(error, psprintf("unknown type %s", SrJsonShow(type)));

	appendStringInfo(out, "{%s", types[i].keywords);
	if (SrValueIsText(type, "map"))
	{
		if (!AppendMapPart(out, ",\"properties\":{\"keys\":",
						   SrValueNamed(schema, "keys"), error) ||
			!AppendMapPart(out, ",\"values\":", SrValueNamed(schema, "values"),
						   error))
			return false;
		appendStringInfoChar(out, '}');
	}
	else
		AppendKeyword(out, "title", SrValueNamed(schema, "name"));
	AppendKeyword(out, "description", SrValueNamed(schema, "doc"));
	AppendKeyword(out, "default", SrValueNamed(schema, "default"));
	AppendKeyword(out, "connect.parameters",
				  SrValueNamed(schema, "parameters"));
	if (SrValueIsText(type, "struct") &&
		!AppendFields(out, SrValueNamed(schema, "fields"), error))
		return false;
	if (SrValueIsText(type, "array"))
	{
		if (SrValueIsNull(SrValueNamed(schema, "items")))
			return Invalid(error, "an array needs \"items\"");
		appendStringInfoString(out, ",\"items\":");
		if (!AppendSchema(out, SrValueNamed(schema, "items"), error))
			return false;
	}
	appendStringInfoChar(out, '}');
	return out->len <= MAX_LENGTH || TooLong(error);
}

char *
SrConnectToJsonSchema(const char *text, int length, SrError *error)
{
	SrBuilder builder;
	SrValue schema;
	StringInfoData out;

	if (length > MAX_LENGTH)
	{
		TooLong(error);
		return NULL;
	}
	SrBuilderInit(&builder, &sr_default_limits, text, error);
	if (!SrValueFromJson(&builder, &schema, text, length))
		return NULL;
	initStringInfo(&out);
	return AppendSchema(&out, &schema, error) ? out.data : NULL;
}

/*
 * Returns whether the type is, or has inside, one that is not read as written.
 */
static bool
FinishType(const SrType *type)
{
	SrType *own = unconstify(SrType *, type);
	bool found = false;

	check_stack_depth();
	if (type->logical != SR_LOGICAL_NONE)
		return type->logical != SR_LOGICAL_INT16;
	if (type->kind == SR_KIND_RECORD && type->nfields == 2 &&
		type->name != NULL && strcmp(type->name, MAP_TITLE) == 0)
		*own = (SrType){SR_KIND_ANY, .nfields = 2, .fields = type->fields};

	for (int i = 0; i < type->nfields; i++)
		found |= FinishType(type->fields[i].type);
	if (type->kind == SR_KIND_ARRAY)
		found = FinishType(type->items);
	return own->shows_logical = found;
}

void
SrConnectFinishTypes(const SrType *type)
{
	(void) FinishType(type);
}
