/*
 * format.c
 *		Protobuf's table of functions.
 */
#include "postgres.h"

#include "miscadmin.h"

#include "format/protobuf/misreading.h"
#include "format/protobuf/narrowing.h"
#include "format/protobuf/reader_plan.h"
#include "format/protobuf/rules.h"
#include "format/protobuf/schema.h"
#include "format/protobuf/writer.h"

/* Field numbers do the resolving, so the reader's own decoder will do. */
static SrReader *
CreateResolvingReader(const SrSchema *schema, const SrType *type,
					  const SrType *written, const SrWant *want, SrError *error)
{
	const SrType *reader = SrProtoCounterpart(schema, written);
	const SrIssue *issue;
	bool narrows;

	if (reader == NULL)
	{
		SrFail(error, ERRCODE_DATATYPE_MISMATCH,
			   "reader schema has no message \"%s\"", written->name);
		SrErrorHint(error, SR_RECORD_TYPE_HINT);
		return NULL;
	}
	if (type != NULL && type != reader)
	{
		SrFail(error, ERRCODE_DATATYPE_MISMATCH,
			   "reader schema's %s cannot read the writer's %s", type->name,
			   written->name);
		SrErrorHint(error, SR_RECORD_TYPE_HINT);
		return NULL;
	}
	issue = SrProtoMisreading(reader, written, &narrows);
	if (issue == NULL)
	{
		SrReader *result = SrProtoReaderCreate(schema, reader, want, error);

		if (narrows)
			SrProtoGuardNumbers(result, written);
		return result;
	}
	SrFail(error, ERRCODE_DATATYPE_MISMATCH,
		   "reader schema would misread \"%s\": %s", issue->path,
		   issue->message);
	return NULL;
}

static List *
AppendExtension(List *issues, const char *path)
{
	return SrAppendUnsupported(issues, path, "UNSUPPORTED_EXTENSION",
							   "extensions", "use ordinary fields");
}

/* The scope is empty, or ends with a dot. */
static List *
AppendFields(List *issues, const char *scope, SrFieldDescriptor **fields,
			 size_t count)
{
	for (size_t i = 0; i < count; i++)
	{
		if (fields[i]->extendee != NULL)
			issues = AppendExtension(issues,
									 psprintf("%s%s", scope, fields[i]->name));
		else if ((int) fields[i]->type == SR_PROTO_GROUP)
			issues = SrAppendUnsupported(
				issues, psprintf("%s%s", scope, fields[i]->name),
				"UNSUPPORTED_GROUP", "groups", "use a nested message");
	}
	return issues;
}

static List *
AppendMessages(List *issues, const char *scope, SrMessageDescriptor **messages,
			   size_t count)
{
	check_stack_depth();
	for (size_t i = 0; i < count; i++)
	{
		const SrMessageDescriptor *message = messages[i];
		char *inner = psprintf("%s%s.", scope, message->name);

		if (message->n_extension_range > 0)
			issues = AppendExtension(issues, psprintf("%sextensions", inner));
		issues = AppendFields(issues, inner, message->field, message->n_field);
		issues = AppendFields(issues, inner, message->extension,
							  message->n_extension);
		issues = AppendMessages(issues, inner, message->nested_type,
								message->n_nested_type);
		pfree(inner);
	}
	return issues;
}

static List *
UnsupportedByGlue(const SrSchema *schema)
{
	const SrFileDescriptor *file = SrProtoSchemaOf(schema)->file->descriptor;

	return AppendMessages(
		AppendFields(NIL, "", file->extension, file->n_extension), "",
		file->message_type, file->n_message_type);
}

static const char *
OwnerOfField(const SrSchema *schema, const char *name)
{
	ListCell *cell;

	foreach(cell, SrProtoIndexedFile(schema)->messages)
	{
		if (SrTypeFindField(lfirst(cell), name, (int) strlen(name)) >= 0)
			return SrProtoMessageOf(lfirst(cell))->descriptor->name;
	}
	return NULL;
}

const SrFormat sr_protobuf_format = {
	.name = "protobuf",
	.title = "Protobuf",
	.api_name = "PROTOBUF",
	.file_suffix = ".proto",
	.telltales = {"syntax", "message "},
	.fingerprint_tag = 1,
	.may_be_unstated = true,
	.parse = SrProtoSchemaParse,
	.outline = SrProtoOutline,
	.message_by_name = SrProtoMessageByName,
	.message_by_index = SrProtoMessageByIndex,
	.index_of_message = SrProtoIndexOf,
	.create_reader = SrProtoReaderCreate,
	.take_outlets = SrProtoTakeOutlets,
	.create_resolving_reader = CreateResolvingReader,
	.create_writer = SrProtoWriterCreate,
	.check = SrProtoCheck,
	.unsupported_by_glue = UnsupportedByGlue,
	.owner_of_field = OwnerOfField,
};
