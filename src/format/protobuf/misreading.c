/*
 * misreading.c
 *		Whether one Protobuf message can decode another's bytes.
 */
#include "postgres.h"

#include "format/protobuf/compare.h"
#include "format/protobuf/misreading.h"
#include "format/protobuf/narrowing.h"
#include "format/protobuf/schema.h"

const SrType *
SrProtoCounterpart(const SrSchema *reader, const SrType *message)
{
	const char *package = SrProtoPackageOf(SrProtoSchemaOf(reader)->file);
	const char *moved = psprintf("%s%s%s", package, package[0] ? "." : "",
								 SrProtoNameInPackage(message));
	const SrType *same =
		SrProtoFindMessage(reader, message->name, (int) strlen(message->name));

	return same ? same : SrProtoFindMessage(reader, moved, (int) strlen(moved));
}

static void CompareEncodings(SrCheck *check, const void *reader_message,
							 const void *writer_message);

static void
CompareFieldEncodings(SrCheck *check, const void *reader_field,
					  const void *writer_field)
{
	const SrProtoField *reader = SrProtoFieldOf(reader_field);
	const SrProtoField *writer = SrProtoFieldOf(writer_field);

	if (!SrProtoCheckSameGroup(check, reader_field, writer_field))
		return;

	if (SrProtoNarrows(reader->type, writer->type))
		check->narrows = true;

	/* A reader that expects one number passes over a packed list of them. */
	if (writer->packed && !reader->repeated)
		SrProtoReportLabel(check, reader, writer);
	if (SrProtoGroupOf(reader_field) < SR_GROUP_MESSAGE)
		return;
	if (reader->wire_type != writer->wire_type ||
		SrProtoMessageOf(reader->element)->well_known !=
			SrProtoMessageOf(writer->element)->well_known)
		SrProtoReportType(check, "FIELD_NAMED_TYPE_CHANGED", reader_field,
						  writer_field);
	else
		SrCheckInner(check, CompareEncodings, reader->element, writer->element,
					 "%s", "");
}

static void
CompareEncodings(SrCheck *check, const void *reader_message,
				 const void *writer_message)
{
	const SrType *reader = reader_message;

	for (int i = 0; i < reader->nfields; i++)
	{
		const SrField *field = &reader->fields[i];
		const SrField *written = SrProtoFieldNumbered(writer_message, field);

		if (written != NULL)
			SrCheckInner(check, CompareFieldEncodings, field, written, ".%s",
						 field->name);
	}
}

const SrIssue *
SrProtoMisreading(const SrType *reader, const SrType *writer, bool *narrows)
{
	SrCheck *check = SrCheckCreate(SR_RULES_CONFLUENT, true);

	check->reader = "reader's";
	check->writer = "writer's";
	SrCheckReport(check, CompareEncodings, reader, writer,
				  SrProtoNameInPackage(reader));
	*narrows = check->narrows;
	return check->issues != NIL ? linitial(check->issues) : NULL;
}
