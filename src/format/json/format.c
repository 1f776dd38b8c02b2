/*
 * format.c
 *		JSON Schema's table of functions.
 */
#include "postgres.h"

#include "format/json/document.h"
#include "format/json/format.h"
#include "format/json/uri.h"
#include "format/json/validator.h"
#include "value/from_json.h"

typedef struct ValidatingReader
{
	SrReader base;
	SrValidator *validator;
	List **issues;
	SrJsonMemory *memory;
} ValidatingReader;

static bool
ValidateBody(SrReader *base, SrBuilder *builder, const uint8 *body,
			 const uint8 *end, SrValue *value)
{
	const ValidatingReader *reader = (ValidatingReader *) base;
	SrJsonParser parser;
	const char *at = SrJsonStart(&parser, builder, reader->memory,
								 (const char *) body, (int) (end - body));

	if (!SrJsonFinish(&parser,
					  SrJsonRead(&parser, at, &reader->memory->root, value)))
		return false;
	SrValidate(reader->validator, value, sr_assert_format, reader->issues);
	value->kind = SR_VALUE_NULL;
	return true;
}

static SrReader *
CreateValidatingReader(const SrSchema *schema, List **issues)
{
	ValidatingReader *reader = palloc(sizeof(ValidatingReader));

	*reader = (ValidatingReader){
		{ValidateBody}, SrValidatorFor(schema), issues, SrJsonMemoryCreate()};
	return &reader->base;
}

static List *
UnsupportedByGlue(const SrSchema *schema)
{
	const SrJsonDocument *document = SrJsonDocumentOf(schema);

	if (SrJsonKeywordString(document->root, "$schema") == NULL ||
		SrJsonDeclaredDraft(document->root, SR_JSON_DRAFT_OTHER) <=
			SR_JSON_DRAFT_7)
		return NIL;
	return SrAppendUnsupported(
		NIL, "$", "UNSUPPORTED_DRAFT",
		psprintf("$schema \"%s\"",
				 SrJsonKeywordString(document->root, "$schema")),
		"use draft 4, 6 or 7");
}

static const char *
OwnerOfField(const SrSchema *schema, const char *name)
{
	const SrValue *properties =
		SrJsonKeyword(SrJsonDocumentOf(schema)->root, "properties");

	return properties && SrJsonKeyword(properties, name) ? "$" : NULL;
}

/*
 * A $ref that the text cannot resolve names a file by its path, or by its $id.
 */
static bool
Outline(const char *path, const char *text, SrOutline *outline, SrError *error)
{
	const SrJsonDocument *document =
		SrJsonDocumentParse(&(SrDefinition){.text = text}, error);
	const char *id;
	ListCell *cell;

	if (document == NULL)
		return false;
	id = SrJsonPlaceOf(document, document->root)->base_uri;
	if (id[0] != '\0')
		SrOutlineDefine(outline, id);
	foreach(cell, document->broken)
	{
		const SrJsonPlace *place = lfirst(cell);
		char *fragment;
		const char *uri = SrUriSplit(
			SrJsonKeywordString(place->node, place->broken_reference),
			&fragment);

		SrOutlineImport(
			outline, uri,
			SrUriResolve(place->base_uri[0] != '\0' ? place->base_uri : path,
						 uri),
			SrUriResolve(path, uri));
	}
	return true;
}

const SrFormat sr_json_format = {
	.name = "json",
	.title = "JSON Schema",
	.api_name = "JSON",
	.file_suffix = ".json",
	.telltales = {"\"properties\"", "\"object\"", "//json-schema.org/"},
	.fingerprint_tag = 2,
	.schema_is_json = true,
	.shown_as_written = true,
	.parse = SrJsonSchemaParse,
	.outline = Outline,
	.create_reader = SrJsonReaderCreate,
	.create_resolving_reader = SrJsonResolvingReaderCreate,
	.create_validating_reader = CreateValidatingReader,
	.create_writer = SrJsonWriterCreate,
	.adapt_value = SrJsonAdaptValue,
	.adapt_record = SrJsonAdaptRecord,
	.check = SrJsonCheck,
	.unsupported_by_glue = UnsupportedByGlue,
	.owner_of_field = OwnerOfField,
};
