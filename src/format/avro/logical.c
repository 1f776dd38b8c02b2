/*
 * logical.c
 *		The attributes of an Avro type that say what its values mean.
 *
 * As the specification asks, an unknown or invalid logical type is no error:
 * the type keeps its base meaning.
 */
#include "postgres.h"

#include <math.h>

#include "utils/varlena.h"

#include "format/avro/parser.h"
#include "type/connect.h"

/* A name with more wrong letters than this is not taken for a misspelling. */
#define MAX_TYPOS 3
#define MAX_WORD_LENGTH 64

typedef struct LogicalType
{
	const char *name;
	SrKind kind;
	SrLogical logical;
	SrTimeUnit unit;
	int size; /* of a fixed */
} LogicalType;

static const LogicalType logical_types[] = {
	{"big-decimal", SR_KIND_BYTES, SR_LOGICAL_BIG_DECIMAL},
	{"uuid", SR_KIND_STRING, SR_LOGICAL_UUID},
	{"uuid", SR_KIND_FIXED, SR_LOGICAL_UUID, .size = 16},
	{"duration", SR_KIND_FIXED, SR_LOGICAL_DURATION, .size = 12},
	{"date", SR_KIND_INT32, SR_LOGICAL_DATE},
	{"time-millis", SR_KIND_INT32, SR_LOGICAL_TIME, SR_MILLISECONDS},
	{"time-micros", SR_KIND_INT64, SR_LOGICAL_TIME, SR_MICROSECONDS},
	{"timestamp-millis", SR_KIND_INT64, SR_LOGICAL_TIMESTAMP, SR_MILLISECONDS},
	{"timestamp-micros", SR_KIND_INT64, SR_LOGICAL_TIMESTAMP, SR_MICROSECONDS},
	{"timestamp-nanos", SR_KIND_INT64, SR_LOGICAL_TIMESTAMP, SR_NANOSECONDS},
	{"local-timestamp-millis", SR_KIND_INT64, SR_LOGICAL_LOCAL_TIMESTAMP,
	 SR_MILLISECONDS},
	{"local-timestamp-micros", SR_KIND_INT64, SR_LOGICAL_LOCAL_TIMESTAMP,
	 SR_MICROSECONDS},
	{"local-timestamp-nanos", SR_KIND_INT64, SR_LOGICAL_LOCAL_TIMESTAMP,
	 SR_NANOSECONDS},
};

/* How many digits the type can always hold */
static double
MaxPrecision(const SrType *type)
{
	if (type->kind == SR_KIND_BYTES)
		return PG_INT32_MAX;
	if (type->kind == SR_KIND_FIXED)
		return Min(floor(log10(2.0) * (8.0 * type->size - 1)), PG_INT32_MAX);
	return 0;
}

static void
AnnotateDecimal(SrType *type, const json_t *attributes)
{
	const json_t *stated_scale = json_object_get(attributes, "scale");
	json_int_t scale = json_integer_value(stated_scale);
	json_int_t precision =
		json_integer_value(json_object_get(attributes, "precision"));

	if (precision <= 0 || (double) precision > MaxPrecision(type) ||
		(stated_scale != NULL && !json_is_integer(stated_scale)) || scale < 0 ||
		scale > precision)
		return;
	type->logical = SR_LOGICAL_DECIMAL;
	type->precision = (int) precision;
	type->scale = (int) scale;
}

static void
AnnotateLogicalType(SrType *type, const char *name, const json_t *attributes)
{
	if (strcmp(name, "decimal") == 0)
		AnnotateDecimal(type, attributes);

	for (size_t i = 0; i < lengthof(logical_types); i++)
	{
		const LogicalType *known = &logical_types[i];

		if (known->kind == type->kind && known->size == type->size &&
			strcmp(known->name, name) == 0)
		{
			type->logical = known->logical;
			type->unit = known->unit;
		}
	}
}

void
SrAvroAnnotate(SrType *type, const json_t *attributes)
{
	const char *name = SrAvroAttribute(attributes, "logicalType");
	const json_t *parameters =
		json_object_get(attributes, "connect.parameters");
	SrConnectAnnotation annotation = {
		.name = SrAvroAttribute(attributes, "connect.name"),
		.type = SrAvroAttribute(attributes, "connect.type"),
		.scale = SrAvroAttribute(parameters, "scale"),
		.precision = SrAvroAttribute(parameters, "connect.decimal.precision"),
		.length = SrAvroAttribute(parameters, "length"),
	};
	SrType connect = *type;

	if (name != NULL)
		AnnotateLogicalType(type, name, attributes);

	/* Converters give Connect's dates and timestamps a logicalType as well. */
	SrConnectAnnotate(&connect, &annotation);
	if (type->logical == SR_LOGICAL_NONE)
		*type = connect;
	else if (type->logical == connect.logical && type->unit == connect.unit)
	{
		type->has_infinities = connect.has_infinities;
		type->is_span = connect.is_span;
	}
}

static int
CountTypos(const char *written, const char *meant)
{
	int length = (int) strlen(written);

	if (length > MAX_WORD_LENGTH)
		return MAX_TYPOS + 1;
	if (pg_strcasecmp(written, meant) == 0)
		return 0;
	return varstr_levenshtein(written, length, meant, (int) strlen(meant), 1, 1,
							  1, true);
}

/*
 * The logical type that is spelled most like the name, or NULL if none is near
 */
static const char *
NearestLogicalType(const char *name)
{
	const char *nearest = "decimal";
	int fewest = CountTypos(name, nearest);

	for (size_t i = 0; i < lengthof(logical_types); i++)
	{
		int typos = CountTypos(name, logical_types[i].name);

		if (typos < fewest)
		{
			nearest = logical_types[i].name;
			fewest = typos;
		}
	}
	return fewest <= Min(MAX_TYPOS, (int) strlen(nearest) / 3) ? nearest : NULL;
}

static char *
MisspeltAttribute(json_t *attributes)
{
	const char *key;
	json_t *value;

	json_object_foreach(attributes, key, value)
	{
		if (json_is_string(value) && CountTypos(key, "logicalType") < MAX_TYPOS)
			return psprintf(
				"attribute \"%s\" is ignored; did you mean \"logicalType\"?",
				key);
	}
	return NULL;
}

char *
SrAvroIgnoredLogicalType(const SrType *type, json_t *attributes)
{
	const char *name = SrAvroAttribute(attributes, "logicalType");
	const char *nearest;

	if (type != NULL && type->logical != SR_LOGICAL_NONE)
		return NULL;
	if (name == NULL)
		return MisspeltAttribute(attributes);
	if (type == NULL)
		return psprintf(
			"logicalType \"%s\" is ignored on a field; put it inside the field's \"type\"",
			name);

	nearest = NearestLogicalType(name);
	if (nearest == NULL)
		return psprintf("logicalType \"%s\" is ignored, because it is unknown",
						name);
	if (strcmp(nearest, name) != 0)
		return psprintf("logicalType \"%s\" is ignored; did you mean \"%s\"?",
						name, nearest);
	if (strcmp(name, "decimal") == 0 && MaxPrecision(type) > 0)
		return pstrdup(
			"logicalType \"decimal\" is ignored; it needs a \"precision\" that fits the type, and a \"scale\" from 0 to that");
	return psprintf(
		"logicalType \"%s\" is ignored, because it does not apply to %s", name,
		SrTypeName(type));
}
