/*
 * reader.c
 *		The argument "reader": finding the schema that messages are resolved to.
 */
#include "postgres.h"

#include "utils/builtins.h"
#include "utils/uuid.h"

#include "base/saved.h"
#include "registry/keep.h"
#include "registry/resolver.h"
#include "registry/server.h"
#include "registry/stored.h"
#include "registry/subject.h"
#include "table/reader.h"
#include "table/record_types.h"
#include "table/source.h"

static SrSubject
ReaderSubject(const SrSourceOptions *options)
{
	return SrSubjectNamed(SrRegistriesOf(options->decode.server),
						  options->reader, NULL);
}

static SrSchemaKey
KeyOf(const SrFoundReader *found)
{
	SrSchemaKey key = {.kind = found->kind};

	if (key.kind == SR_FRAME_CONFLUENT_ID)
		key.id = pg_strtoint64(found->id);
	else
		key.uuid = *DatumGetUUIDP(
			DirectFunctionCall1(uuid_in, CStringGetDatum(found->id)));
	return key;
}

static char *
ReaderName(const SrSourceOptions *options)
{
	SrSubject subject = ReaderSubject(options);

	return SrVersionName(&subject, options->found_reader.version);
}

/* The message, the branch or the root that the options choose */
static const SrType *
ChooseType(const SrSourceOptions *options, const SrSchema *schema)
{
	const char *name = options->decode.record_type;
	const SrType *type;
	List *names = NIL;
	ListCell *cell;
	SrError error;

	if (name != NULL && SrFormatOf(schema)->message_by_name != NULL)
		type = SrSchemaMessage(schema, name + (name[0] == '.'), &error);
	else
		type = SrSchemaMessage(schema, options->decode.message_type, &error);
	if (type == NULL)
	{
		error.schema = ReaderName(options);
		SrRaise(&error);
	}
	if (name == NULL)
		return type;

	foreach(cell, SrNamedRecordsOf(type))
	{
		const SrType *record = lfirst(cell);

		if (SrTypeIsCalled(record, name))
			return record;
		names = lappend(names, unconstify(char *, record->name));
	}
	ereport(ERROR, errcode(ERRCODE_UNDEFINED_OBJECT),
			errmsg("%s has no record type \"%s\"", ReaderName(options), name),
			SrSuggestRecordType(name, names));
}

/* A bare body does not say which version wrote it, and the user has not. */
static bool
MayHaveRivals(const SrSourceOptions *options, const SrSchema *schema)
{
	return options->decode.framing == SR_FRAMING_NONE &&
		   options->reader_version == SR_LATEST_VERSION &&
		   SrFormatOf(schema)->may_mistake != NULL;
}

/* The versions up to the last whose bodies the reader's schema may misread */
static List *
FindRivals(const SrSourceOptions *options, const SrSchema *schema, int last)
{
	const SrFormat *format = SrFormatOf(schema);
	SrSubject subject = ReaderSubject(options);
	List *rivals = NIL;

	for (int number = last; number > 0; number--)
	{
		const SrSchema *other;
		SrRival *rival;
		SrError error;

		if (number == options->found_reader.version)
			continue;
		other = SrResolvePastVersion(&subject, number, CurrentMemoryContext);
		if (other == NULL || SrFormatOf(other) != format ||
			!format->may_mistake(schema->root, other->root))
			continue;
		rival = palloc(sizeof(SrRival));
		*rival = (SrRival){
			number, SrReaderCreate(other, other->root, &sr_want_all, &error)};
		if (rival->reader == NULL)
			SrRaise(&error);
		rivals = lappend(rivals, rival);
	}
	return rivals;
}

/* The subject may have gained versions since a view found its reader. */
static int
LastVersionNumber(const SrSourceOptions *options)
{
	SrSubject subject = ReaderSubject(options);
	SrVersion last;
	bool found =
		SrIsOffline(subject.registry)
			? SrFindStoredVersion(&subject, SR_LATEST_VERSION, NULL, &last)
			: SrGetVersion(&subject, SR_LATEST_VERSION, &last);

	return Max(found ? last.number : 0, options->found_reader.version);
}

static void
UseSchema(SrSourceOptions *options, const SrSchema *schema, bool is_latest)
{
	SrReaderSchema *reader = palloc(sizeof(SrReaderSchema));

	*reader = (SrReaderSchema){schema, ChooseType(options, schema)};
	if (MayHaveRivals(options, schema))
		reader->rivals = FindRivals(options, schema,
									is_latest ? options->found_reader.version
											  : LastVersionNumber(options));
	options->decode.reader = reader;
}

static void
UseVersion(SrSourceOptions *options, const SrSchema *schema,
		   const SrVersion *version)
{
	SrSchemaKey key = SrVersionKey(ReaderSubject(options).registry, version);

	options->found_reader = (SrFoundReader){options->reader, version->number,
											key.kind, SrKeyText(&key)};
	UseSchema(options, schema, true);
}

/* Whether the version that was found last time is the one to use */
static bool
IsFoundAlready(const SrSourceOptions *options, const SrSubject *subject)
{
	const SrFoundReader *found = &options->found_reader;
	SrVersion stored;

	if (found->subject == NULL || found->id == NULL ||
		strcmp(found->subject, options->reader) != 0)
		return false;
	if (options->reader_version != SR_LATEST_VERSION)
		return found->version == options->reader_version;

	/* With fetch off, only sr_store_subject can tell of a later one. */
	return SrIsOffline(subject->registry) &&
		   (!SrFindStoredVersion(subject, SR_LATEST_VERSION, NULL, &stored) ||
			stored.number <= found->version);
}

void
SrRecallReader(SrSourceOptions *options)
{
	const SrSchema *schema;
	SrSchemaKey key;
	SrError error;

	if (options->reader == NULL)
		return;
	if (options->found_reader.id == NULL)
		SrSavedInvalid("found_reader");
	key = KeyOf(&options->found_reader);
	SrSourceCheckRegistry(options);
	schema = SrResolve(SrRegistriesOf(options->decode.server), &key, false,
					   CurrentMemoryContext, &error);
	if (schema == NULL)
		SrRaise(&error);
	UseSchema(options, schema, false);
}

void
SrFindReader(SrSourceOptions *options)
{
	SrSubject subject;
	const SrSchema *schema;
	SrVersion version;

	if (options->reader == NULL || options->decode.reader != NULL)
		return;
	subject = ReaderSubject(options);
	if (IsFoundAlready(options, &subject))
	{
		SrRecallReader(options);
		return;
	}

	if (options->reader_version == SR_LATEST_VERSION)
		schema =
			SrResolveRecentVersion(&subject, CurrentMemoryContext, &version);
	else
		schema = SrResolveVersion(&subject, options->reader_version,
								  CurrentMemoryContext, &version);
	UseVersion(options, schema, &version);
}

void
SrKeepReader(const SrSourceOptions *options)
{
	SrSchemaKey key;

	if (options->reader == NULL)
		return;
	key = KeyOf(&options->found_reader);
	SrKeepSchema(SrRegistriesOf(options->decode.server), &key);
}

bool
SrCatchUpReader(SrSourceOptions *options, const SrSchemaKey *producer)
{
	SrSubject subject;
	const SrSchema *schema;
	SrVersion version;

	if (options->reader == NULL || options->reader_version != SR_LATEST_VERSION)
		return false;
	subject = ReaderSubject(options);
	if (SrIsOffline(subject.registry))
		return false;

	if (SrKeyIsRegistered(producer))
		SrForgetLatestBefore(&subject, SrRegistriesOf(options->decode.server),
							 producer);
	schema = SrResolveRecentVersion(&subject, CurrentMemoryContext, &version);
	if (version.number == options->found_reader.version)
		return false;
	UseVersion(options, schema, &version);
	return true;
}

SrProducer
SrReaderAsProducer(const SrSourceOptions *options)
{
	const SrReaderSchema *reader = options->decode.reader;

	return (SrProducer){.key = KeyOf(&options->found_reader),
						.schema = reader->schema,
						.type = reader->type,
						.name = ReaderName(options),
						.written = reader->type};
}
