/*
 * rules.c
 *		Compatibility of Protobuf schemas.
 *
 * Messages pair by name within their scope, and fields by number.  The kinds
 * are Confluent's, and describe the step from the writer to the reader.
 */
#include "postgres.h"

#include "format/protobuf/compare.h"
#include "format/protobuf/rules.h"

static void CompareMessages(SrCheck *check, const void *reader_message,
							const void *writer_message);

static bool
IsImported(const SrType *message)
{
	return SrProtoMessageOf(message)->file->name != NULL;
}

/* Registries do not compare proto2's groups. */
static bool
IsGroup(const SrField *field)
{
	return (int) SrProtoFieldOf(field)->descriptor->type == SR_PROTO_GROUP;
}

static const SrField *
ComparedField(const SrType *message, const SrField *like)
{
	const SrField *field = SrProtoFieldNumbered(message, like);

	return field != NULL && !IsGroup(field) ? field : NULL;
}

/* The file's own messages are compared where they are declared. */
static void
CompareMessageTypes(SrCheck *check, const SrField *reader,
					const SrField *writer)
{
	const SrType *reads = SrProtoFieldOf(reader)->element;
	const SrType *writes = SrProtoFieldOf(writer)->element;

	if (strcmp(SrProtoNameInPackage(reads), SrProtoNameInPackage(writes)) != 0)
		SrProtoReportType(check, "FIELD_NAMED_TYPE_CHANGED", reader, writer);
	else if ((IsImported(reads) || IsImported(writes)) &&
			 !SrCheckPasses(check, CompareMessages, reads, writes))
	{
		SrBreak(check, NULL, "FIELD_NAMED_TYPE_CHANGED",
				"imported message %s has changed, so that the %s schema cannot "
				"read the %s one's; import a compatible version",
				reads->name, check->reader, check->writer);
		SrCheckInner(check, CompareMessages, reads, writes, "%s", "");
	}
}

static void
CompareFields(SrCheck *check, const void *reader_field,
			  const void *writer_field)
{
	const SrProtoField *reader = SrProtoFieldOf(reader_field);
	const SrProtoField *writer = SrProtoFieldOf(writer_field);
	SrProtoTypeGroup group = SrProtoGroupOf(reader_field);

	if (!SrProtoCheckSameGroup(check, reader_field, writer_field))
		return;
	if (group == SR_GROUP_MESSAGE)
		CompareMessageTypes(check, reader_field, writer_field);
	else if (group == SR_GROUP_MAP)
	{
		for (int i = 0; i < 2; i++)
			SrCheckInner(check, CompareFields, &reader->element->fields[i],
						 &writer->element->fields[i], ".%s",
						 reader->element->fields[i].name);
	}
	else if (group != SR_GROUP_STRING && reader->labeled && writer->labeled &&
			 strcmp(SrProtoLabelOf(reader), SrProtoLabelOf(writer)) != 0)
		SrProtoReportLabel(check, reader, writer);
}

static void
ReportRequired(SrCheck *check, const SrField *field, bool in_reader)
{
	SrBreak(check, field->name,
			in_reader ? "REQUIRED_FIELD_ADDED" : "REQUIRED_FIELD_REMOVED",
			"required field %d (%s) is only in the %s schema; %s",
			SrProtoFieldOf(field)->number, field->name,
			in_reader ? check->reader : check->writer,
			in_reader == check->backward ? "make it optional"
										 : "keep the field");
}

static void
CompareFieldLists(SrCheck *check, const SrType *reader, const SrType *writer)
{
	for (int i = 0; i < reader->nfields; i++)
	{
		const SrField *field = &reader->fields[i];
		const SrField *written = ComparedField(writer, field);

		if (IsGroup(field))
			continue;
		if (written != NULL)
			SrCheckInner(check, CompareFields, field, written, ".%s",
						 field->name);
		else if (SrProtoFieldOf(field)->required)
			ReportRequired(check, field, true);
	}

	/* Glue sees no harm in a required field that the reader ignores. */
	for (int i = 0; i < writer->nfields && check->rules != SR_RULES_GLUE; i++)
	{
		const SrField *field = &writer->fields[i];

		if (SrProtoFieldOf(field)->required && !IsGroup(field) &&
			ComparedField(reader, field) == NULL)
			ReportRequired(check, field, false);
	}
}

static int
OneofCount(const SrType *message)
{
	return (int) SrProtoMessageOf(message)->descriptor->n_oneof_decl;
}

static const char *
OneofName(const SrType *message, int oneof)
{
	return SrProtoMessageOf(message)->descriptor->oneof_decl[oneof]->name;
}

static bool
HasOneof(const SrType *message, const char *name)
{
	for (int i = 0; i < OneofCount(message); i++)
	{
		if (strcmp(OneofName(message, i), name) == 0)
			return true;
	}
	return false;
}

/* A oneof may go as a whole, but may not lose some of its members. */
static void
CheckOneofRemovals(SrCheck *check, const SrType *reader, const SrType *writer)
{
	bool *remains = palloc0(sizeof(bool) * OneofCount(writer));

	for (int i = 0; i < writer->nfields; i++)
	{
		int oneof = SrProtoFieldOf(&writer->fields[i])->oneof;

		if (oneof >= 0 && ComparedField(reader, &writer->fields[i]) != NULL)
			remains[oneof] = true;
	}
	for (int i = 0; i < writer->nfields; i++)
	{
		const SrField *field = &writer->fields[i];
		int oneof = SrProtoFieldOf(field)->oneof;

		if (oneof >= 0 && !IsGroup(field) &&
			ComparedField(reader, field) == NULL &&
			(remains[oneof] || HasOneof(reader, OneofName(writer, oneof))))
			SrBreak(check, field->name, "ONEOF_FIELD_REMOVED",
					"field %d (%s) of oneof %s is only in the %s schema; %s",
					SrProtoFieldOf(field)->number, field->name,
					OneofName(writer, oneof), check->writer,
					SrAdvice(check, "keep it, and mark it deprecated",
							 "add it outside the oneof"));
	}
	pfree(remains);
}

/* Where the members of a reader's oneof are in the writer's message */
typedef struct Origins
{
	int plain_fields;
	int oneofs; /* how many: none, one or more */
	int last_oneof;
} Origins;

/* Fields that a writer may set together must not share a reader's oneof. */
static void
CheckOneofMerges(SrCheck *check, const SrType *reader, const SrType *writer)
{
	Origins *origins = palloc0(sizeof(Origins) * OneofCount(reader));

	for (int i = 0; i < reader->nfields; i++)
	{
		const SrField *written = ComparedField(writer, &reader->fields[i]);
		int to = SrProtoFieldOf(&reader->fields[i])->oneof;
		int from;

		if (to < 0 || written == NULL)
			continue;
		from = SrProtoFieldOf(written)->oneof;
		if (from < 0)
			origins[to].plain_fields++;
		else if (origins[to].oneofs == 0 || origins[to].last_oneof != from)
		{
			origins[to].oneofs++;
			origins[to].last_oneof = from;
		}
	}
	for (int i = 0; i < OneofCount(reader); i++)
	{
		if (origins[i].plain_fields + origins[i].oneofs > 1)
			SrBreak(
				check, OneofName(reader, i),
				origins[i].plain_fields > 1 ? "MULTIPLE_FIELDS_MOVED_TO_ONEOF"
											: "FIELD_MOVED_TO_EXISTING_ONEOF",
				"oneof %s of the %s schema has fields that the %s schema can "
				"set together; leave them where they were",
				OneofName(reader, i), check->reader, check->writer);
	}
	pfree(origins);
}

/* Whether a field stands for the message: a map for its entry, or a group */
static bool
IsImplied(const SrType *message)
{
	const SrType *parent = SrProtoMessageOf(message)->parent;

	if (SrProtoMessageOf(message)->map_entry)
		return true;
	for (int i = 0; parent != NULL && i < parent->nfields; i++)
	{
		if (IsGroup(&parent->fields[i]) &&
			SrProtoFieldOf(&parent->fields[i])->element == message)
			return true;
	}
	return false;
}

static const char *
ShortName(const SrType *message)
{
	return SrProtoMessageOf(message)->descriptor->name;
}

static int
CompareShortNames(const ListCell *a, const ListCell *b)
{
	return strcmp(ShortName(lfirst(a)), ShortName(lfirst(b)));
}

static int
SearchShortNames(const void *a, const void *b)
{
	return CompareShortNames(a, b);
}

static void
CompareScopes(SrCheck *check, const List *readers, const List *writers)
{
	List *sorted = list_copy(readers);
	ListCell *cell;

	list_sort(sorted, CompareShortNames);
	foreach(cell, writers)
	{
		const SrType *message = lfirst(cell);
		const ListCell *found =
			sorted == NIL
				? NULL
				: bsearch(cell, list_head(sorted), list_length(sorted),
						  sizeof(ListCell), SearchShortNames);

		if (IsImplied(message))
			continue;
		if (found != NULL)
			SrCheckInner(check, CompareMessages, lfirst(found), message, ".%s",
						 ShortName(message));
		else
			SrBreak(check, ShortName(message), "MESSAGE_REMOVED",
					"message %s is only in the %s schema; %s", message->name,
					check->writer,
					SrAdvice(check, "keep it, even if nothing uses it",
							 "declare it in a file that this one imports"));
	}
	list_free(sorted);
}

static void
CompareMessages(SrCheck *check, const void *reader_message,
				const void *writer_message)
{
	CompareFieldLists(check, reader_message, writer_message);
	CheckOneofRemovals(check, reader_message, writer_message);
	CheckOneofMerges(check, reader_message, writer_message);
	CompareScopes(check, SrProtoMessageOf(reader_message)->messages,
				  SrProtoMessageOf(writer_message)->messages);
}

static bool
HasMethod(const SrServiceDescriptor *service, const char *name)
{
	for (size_t i = 0; i < service->n_method; i++)
	{
		if (strcmp(service->method[i]->name, name) == 0)
			return true;
	}
	return false;
}

static void
CompareMethods(SrCheck *check, const void *reader_service,
			   const void *writer_service)
{
	const SrServiceDescriptor *writer = writer_service;

	for (size_t i = 0; i < writer->n_method; i++)
	{
		const char *name = writer->method[i]->name;

		if (!HasMethod(reader_service, name))
			SrBreak(check, name, "RPC_METHOD_REMOVED",
					"method %s is only in the %s schema; %s", name,
					check->writer, SrAdvice(check, "keep it", "leave it out"));
	}
}

static void
CompareServices(SrCheck *check, const SrFileDescriptor *reader,
				const SrFileDescriptor *writer)
{
	for (size_t i = 0; i < writer->n_service; i++)
	{
		const char *name = writer->service[i]->name;
		size_t at = 0;

		while (at < reader->n_service &&
			   strcmp(reader->service[at]->name, name) != 0)
			at++;
		if (at < reader->n_service)
			SrCheckInner(check, CompareMethods, reader->service[at],
						 writer->service[i], ".%s", name);
		else
			SrBreak(check, name, "SERVICE_REMOVED",
					"service %s is only in the %s schema; %s", name,
					check->writer, SrAdvice(check, "keep it", "leave it out"));
	}
}

static void
CompareFiles(SrCheck *check, const void *reader_file, const void *writer_file)
{
	const SrProtoFile *reader = reader_file;
	const SrProtoFile *writer = writer_file;

	if (strcmp(SrProtoPackageOf(reader), SrProtoPackageOf(writer)) != 0)
		SrBreak(check, "package", "PACKAGE_CHANGED",
				"the package is \"%s\" in the %s schema and \"%s\" in the %s "
				"one; keep the old package",
				SrProtoPackageOf(reader), check->reader,
				SrProtoPackageOf(writer), check->writer);
	CompareScopes(check, reader->messages, writer->messages);
	if (check->rules == SR_RULES_GLUE)
		CompareServices(check, reader->descriptor, writer->descriptor);
}

void
SrProtoCheck(SrCheck *check, const SrSchema *reader, const SrSchema *writer)
{
	SrCheckReport(check, CompareFiles, SrProtoSchemaOf(reader)->file,
				  SrProtoSchemaOf(writer)->file, "");
}
