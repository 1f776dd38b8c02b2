/*
 * options.c
 *		The settings that depend on the topic, and that anyone may change.
 */
#include "postgres.h"

#include "decode/options.h"
#include "registry/resolver.h"

SrDecodeOptions sr_decode_settings;

const SrDecodeOptions sr_default_decode_options = {
	.min_compatibility = SR_MODE_NONE,
	.protobuf_index = SR_INDEX_ZIGZAG,
	.id_bytes = 4,
	.invalid_text = SR_INVALID_TEXT_ERROR,
};

const SrKeyword sr_protobuf_index_keywords[] = {
	{"zigzag", SR_INDEX_ZIGZAG, false},
	{"unsigned", SR_INDEX_UNSIGNED, false},
	{"none", SR_INDEX_NONE, false},
	{NULL, 0, false},
};

const SrKeyword sr_id_bytes_keywords[] = {
	{"4", 4, false},
	{"8", 8, false},
	{NULL, 0, false},
};

const SrKeyword sr_invalid_text_keywords[] = {
	{"error", SR_INVALID_TEXT_ERROR, false},
	{"replace", SR_INVALID_TEXT_REPLACE, false},
	{NULL, 0, false},
};

/* Decoders keep plans, and the gate's verdict, until the generation changes. */
static void
AssignString(const char *value, void *extra)
{
	SrResolverInvalidate();
}

static void
AssignEnum(int value, void *extra)
{
	SrResolverInvalidate();
}

static void
DefineString(const char *name, const char *description, char **variable)
{
	DefineCustomStringVariable(name, description, NULL, variable, "",
							   PGC_USERSET, 0, NULL, AssignString, NULL);
}

static void
DefineEnum(const char *name, const char *description, int *variable,
		   int default_value, const SrKeyword *choices)
{
	*variable = default_value;
	DefineCustomEnumVariable(name, description, NULL, variable, default_value,
							 choices, PGC_USERSET, 0, NULL, AssignEnum, NULL);
}

void
SrDecodeOptionsInit(void)
{
	SrDecodeOptions *settings = &sr_decode_settings;
	const SrDecodeOptions *defaults = &sr_default_decode_options;

	DefineString("schema_registry.subject",
				 "Subject whose compatibility mode is checked before decoding.",
				 &settings->subject);
	DefineEnum("schema_registry.min_compatibility",
			   "Weakest compatibility mode that the subject may have.",
			   &settings->min_compatibility, defaults->min_compatibility,
			   sr_minimum_mode_keywords);
	DefineString("schema_registry.message_type",
				 "Protobuf message to decode, whatever the frame's index says.",
				 &settings->message_type);
	DefineEnum("schema_registry.protobuf_index",
			   "How Confluent frames spell the Protobuf message index.",
			   &settings->protobuf_index, defaults->protobuf_index,
			   sr_protobuf_index_keywords);
	DefineEnum("schema_registry.id_bytes",
			   "Width of the schema id in a Confluent frame.",
			   &settings->id_bytes, defaults->id_bytes, sr_id_bytes_keywords);
	DefineEnum("schema_registry.invalid_text",
			   "What to do with a NUL or broken UTF-8 in a string.",
			   &settings->invalid_text, defaults->invalid_text,
			   sr_invalid_text_keywords);
}
