/*
 * glue.c
 *		AWS Glue Schema Registry.
 *
 * Glue's "schema" is our subject.  It checks a new version after accepting it,
 * so a version is PENDING for a while, and may then end up as a FAILURE.
 */
#include "postgres.h"

#include "base/pause.h"
#include "registry/glue/glue.h"

#define DEFAULT_REGISTRY "default-registry"
#define ARN_RESOURCE ":schema/"

#define PAGE_SIZE 100
#define METADATA_PAGE_SIZE 50
#define MAX_PAGES 1000

#define FIRST_PENDING_PAUSE 100L /* ms */
#define MAX_PENDING_PAUSE 3000L
#define PENDING_TIMEOUTS 6 /* the whole wait, in units of the timeout */

typedef struct SchemaName
{
	const char *registry;
	const char *name;
} SchemaName;

static bool
IsArn(const SrSubject *subject)
{
	return strncmp(subject->name, "arn:", 4) == 0;
}

static SchemaName
SplitName(const SrSubject *subject)
{
	const char *resource =
		IsArn(subject) ? strstr(subject->name, ARN_RESOURCE) : NULL;
	const char *path =
		resource ? resource + strlen(ARN_RESOURCE) : subject->name;
	const char *slash = strchr(path, '/');

	if (slash == NULL)
		return (SchemaName){DEFAULT_REGISTRY, path};
	return (SchemaName){pnstrdup(path, slash - path), slash + 1};
}

/* The member of a request that names the subject */
static const char *
SchemaId(const SrSubject *subject)
{
	SchemaName parts = SplitName(subject);

	if (IsArn(subject))
		return psprintf("\"SchemaId\":{\"SchemaArn\":%s}",
						SrJsonQuoted(subject->name));
	return psprintf("\"SchemaId\":{\"RegistryName\":%s,\"SchemaName\":%s}",
					SrJsonQuoted(parts.registry), SrJsonQuoted(parts.name));
}

static const char *
VersionNumber(int number)
{
	if (number == SR_LATEST_VERSION)
		return "\"SchemaVersionNumber\":{\"LatestVersion\":true}";
	return psprintf("\"SchemaVersionNumber\":{\"VersionNumber\":%d}", number);
}

/* Call an operation on a subject.  The further members may be NULL. */
static bool
CallOn(const SrSubject *subject, const char *purpose, const char *operation,
	   const char *members, SrReply *reply)
{
	return SrGlueSend(
		(SrGlueCall){subject->registry, purpose, operation,
					 members ? psprintf("%s,%s", SchemaId(subject), members)
							 : SchemaId(subject),
					 ERRCODE_INVALID_PARAMETER_VALUE},
		reply);
}

static bool
FetchByUuid(const SrRegistry *registry, const char *purpose,
			const pg_uuid_t *uuid, SrReply *reply)
{
	return SrGlueSend(
		(SrGlueCall){registry, purpose, "GetSchemaVersion",
					 psprintf("\"SchemaVersionId\":\"%s\"", SrUuidToApi(uuid)),
					 0},
		reply);
}

/* CreateSchema alone has another name for the status. */
static bool
HasStatus(const json_t *version, const char *wanted)
{
	const char *status = SrReplyString(version, "Status");

	if (status == NULL)
		status = SrReplyString(version, "SchemaVersionStatus");
	return status != NULL && strcmp(status, wanted) == 0;
}

static bool
ReadDefinition(const SrReply *reply, SrDefinition *definition, SrError *error)
{
	*definition =
		(SrDefinition){.text = SrReplyRequireString(reply, "SchemaDefinition")};
	return SrFormatFromApi(SrReplyString(reply->json, "DataFormat"),
						   &definition->format, error);
}

static bool
GetSchema(const SrRegistry *registry, const SrSchemaKey *key,
		  SrDefinition *definition, SrError *error)
{
	const char *purpose = psprintf("fetch %s", SrSchemaKeyName(key));
	SrReply reply;

	if (!FetchByUuid(registry, purpose, &key->uuid, &reply))
		return SrFailUnknownKey(key, &reply, error);
	return ReadDefinition(&reply, definition, error);
}

/* Sets all but the definition. */
static void
ReadVersion(const SrReply *reply, SrVersion *version)
{
	if (!SrUuidFromApi(SrReplyString(reply->json, "SchemaVersionId"),
					   &version->uuid))
		SrReplyRaiseUnexpected(reply);
	version->has_uuid = true;
	version->number = SrReplyNumber(reply->json, "VersionNumber");
}

/*
 * Read the version in a reply, once it is no longer PENDING.  Returns whether
 * it is available.
 */
static bool
AwaitVersion(const SrRegistry *registry, SrReply *reply, SrVersion *version)
{
	long left = (long) PENDING_TIMEOUTS * registry->remote->http.timeout;

	ReadVersion(reply, version);
	for (long pause = FIRST_PENDING_PAUSE; HasStatus(reply->json, "PENDING");
		 pause = Min(2 * pause, MAX_PENDING_PAUSE))
	{
		if (left <= 0)
			ereport(ERROR, errcode(ERRCODE_CONNECTION_FAILURE),
					errmsg("could not %s: version %s is still PENDING",
						   reply->purpose, SrUuidToApi(&version->uuid)),
					errhint("Try again later."));
		SrPause(Min(pause, left));
		left -= pause;
		if (!FetchByUuid(registry, reply->purpose, &version->uuid, reply))
			return false;
		ReadVersion(reply, version);
	}
	return HasStatus(reply->json, "AVAILABLE");
}

static List *
AddAvailable(const SrReply *reply, List *numbers)
{
	const json_t *versions = json_object_get(reply->json, "Schemas");

	for (size_t i = 0; i < json_array_size(versions); i++)
	{
		const json_t *version = json_array_get(versions, i);
		int number = SrReplyNumber(version, "VersionNumber");

		if (number == 0)
			SrReplyRaiseUnexpected(reply);
		if (HasStatus(version, "AVAILABLE"))
			numbers = lappend_int(numbers, number);
	}
	return numbers;
}

static void __attribute__((noreturn)) RaiseEndlessList(const char *purpose)
{
	ereport(ERROR, errcode(ERRCODE_PROTOCOL_VIOLATION),
			errmsg("could not %s: the list has more than %d pages", purpose,
				   MAX_PAGES));
}

static bool
ListVersions(const SrSubject *subject, List **numbers)
{
	const char *purpose =
		psprintf("list the versions of Glue schema \"%s\"", subject->name);
	const char *members = psprintf("\"MaxResults\":%d", PAGE_SIZE);

	*numbers = NIL;
	for (int page = 0; page < MAX_PAGES; page++)
	{
		SrReply reply;
		const char *next;

		if (!CallOn(subject, purpose, "ListSchemaVersions", members, &reply))
			return false;
		*numbers = AddAvailable(&reply, *numbers);
		next = SrReplyString(reply.json, "NextToken");
		if (next == NULL || next[0] == '\0')
		{
			list_sort(*numbers, list_int_cmp);
			return true;
		}
		members = psprintf("\"MaxResults\":%d,\"NextToken\":%s", PAGE_SIZE,
						   SrJsonQuoted(next));
	}
	RaiseEndlessList(purpose);
}

static bool
GetVersion(const SrSubject *subject, int number, SrVersion *version)
{
	const char *purpose = psprintf("read Glue schema \"%s\"", subject->name);
	SrReply reply;
	SrError error;
	List *numbers;

	if (!CallOn(subject, purpose, "GetSchemaVersion", VersionNumber(number),
				&reply))
		return false;

	/* A failed version keeps its number, so it may be the latest. */
	if (!AwaitVersion(subject->registry, &reply, version))
		return number == SR_LATEST_VERSION && ListVersions(subject, &numbers) &&
			   numbers != NIL &&
			   GetVersion(subject, llast_int(numbers), version);

	if (!ReadDefinition(&reply, &version->definition, &error))
		SrRaise(&error);
	return true;
}

static bool
GetConfig(const SrSubject *subject, SrSubjectConfig *config)
{
	const char *purpose = psprintf(
		"read the compatibility mode of Glue schema \"%s\"", subject->name);
	SrReply reply;
	int checkpoint;

	if (!CallOn(subject, purpose, "GetSchema", NULL, &reply))
		return false;
	checkpoint = SrReplyNumber(reply.json, "SchemaCheckpoint");
	*config = (SrSubjectConfig){.mode_name =
									SrReplyString(reply.json, "Compatibility"),
								.checkpoint = Max(checkpoint, 1),
								.rules = SR_RULES_GLUE};
	config->mode = SrModeFromApi(&reply, config->mode_name);
	return true;
}

static void
SetConfig(const SrSubject *subject, SrMode mode, int checkpoint)
{
	const char *purpose = psprintf(
		"set the compatibility mode of Glue schema \"%s\"", subject->name);
	SrSubjectConfig current;
	SrReply reply;

	SrRequireRegister(subject->registry, purpose);

	/* Glue wants a checkpoint with every change of mode. */
	if (checkpoint == 0)
	{
		if (!GetConfig(subject, &current))
			ereport(ERROR, errcode(ERRCODE_UNDEFINED_OBJECT),
					errmsg("could not %s: it does not exist", purpose));
		checkpoint = current.checkpoint;
	}
	if (!CallOn(subject, purpose, "UpdateSchema",
				psprintf("%s,\"Compatibility\":\"%s\"",
						 VersionNumber(checkpoint),
						 SrKeywordName(sr_mode_keywords, mode)),
				&reply))
		SrRaiseMissing(&reply);
}

/* The member of a request that holds the schema's text */
static const char *
SchemaDefinition(const SrDraft *draft)
{
	if (draft->direct_references != NIL)
		ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
				errmsg("AWS Glue has no schema references"));
	return psprintf("\"SchemaDefinition\":%s",
					SrJsonQuoted(SrSchemaText(draft->definition.text)));
}

/* Our requests carry no format, and one text can be valid in two formats. */
static void
RequireFormat(const SrReply *reply, const SrFormat *format)
{
	const char *held = SrReplyString(reply->json, "DataFormat");

	if (held != NULL && strcmp(held, format->api_name) != 0)
		ereport(ERROR, errcode(ERRCODE_CHECK_VIOLATION),
				errmsg("could not %s: its format is %s, not %s", reply->purpose,
					   held, format->api_name));
}

static bool
FindVersion(const SrSubject *subject, const SrDraft *draft, SrVersion *version)
{
	const char *purpose =
		psprintf("look up a version of Glue schema \"%s\"", subject->name);
	SrReply reply;

	if (!CallOn(subject, purpose, "GetSchemaByDefinition",
				SchemaDefinition(draft), &reply))
		return false;
	RequireFormat(&reply, draft->definition.format);
	return AwaitVersion(subject->registry, &reply, version);
}

/* Returns false if somebody else has just created it. */
static bool
CreateSchema(const char *purpose, const SrSubject *subject,
			 const SrFormat *format, const char *definition, SrReply *reply)
{
	SchemaName parts = SplitName(subject);

	/* Glue creates the default registry on demand, unless it is named. */
	const char *registry =
		strcmp(parts.registry, DEFAULT_REGISTRY) == 0
			? ""
			: psprintf("\"RegistryId\":{\"RegistryName\":%s},",
					   SrJsonQuoted(parts.registry));
	const char *members = psprintf(
		"%s\"SchemaName\":%s,\"DataFormat\":\"%s\",\"Compatibility\":\"BACKWARD\",%s",
		registry, SrJsonQuoted(parts.name), format->api_name, definition);

	if (SrGlueSend((SrGlueCall){subject->registry, purpose, "CreateSchema",
								members, ERRCODE_CHECK_VIOLATION},
				   reply))
		return true;
	if (strcmp(SrGlueErrorName(reply), "AlreadyExists") != 0)
		SrRaiseMissing(reply);
	return false;
}

static void
AddVersion(const SrSubject *subject, const SrDraft *draft, SrVersion *version)
{
	const char *purpose =
		psprintf("register a version of Glue schema \"%s\"", subject->name);
	const char *text = SchemaDefinition(draft);
	SrGlueCall call = {subject->registry, purpose, "RegisterSchemaVersion",
					   psprintf("%s,%s", SchemaId(subject), text),
					   ERRCODE_CHECK_VIOLATION};
	SrReply reply;
	bool exists;

	SrRequireRegister(subject->registry, purpose);
	exists = CallOn(subject, purpose, "GetSchema", NULL, &reply);
	if (exists)
		RequireFormat(&reply, draft->definition.format);
	if ((exists || !CreateSchema(purpose, subject, draft->definition.format,
								 text, &reply)) &&
		!SrGlueSend(call, &reply))
		SrRaiseMissing(&reply);

	if (!AwaitVersion(subject->registry, &reply, version))
		ereport(
			ERROR, errcode(ERRCODE_CHECK_VIOLATION),
			errmsg("could not %s: it is incompatible with an earlier version",
				   purpose),
			errdetail("Glue gave version %s the status FAILURE.",
					  SrUuidToApi(&version->uuid)),
			errhint(
				"Glue gives no reason. sr_subject_issues() lists what breaks."));
}

static List *
AddMetadataValue(List *pairs, const SrReply *reply, const char *key,
				 const json_t *entry)
{
	const char *value = SrReplyString(entry, "MetadataValue");

	if (value == NULL)
		SrReplyRaiseUnexpected(reply);
	return SrAppendMetadata(pairs, key, value);
}

/* A key has one value in its entry, and any others in a list there. */
static List *
AddMetadata(const SrReply *reply, List *pairs)
{
	json_t *map = json_object_get(reply->json, "MetadataInfoMap");
	const char *key;
	json_t *entry;

	json_object_foreach(map, key, entry)
	{
		const json_t *others = json_object_get(entry, "OtherMetadataValueList");

		pairs = AddMetadataValue(pairs, reply, key, entry);
		for (size_t i = 0; i < json_array_size(others); i++)
			pairs =
				AddMetadataValue(pairs, reply, key, json_array_get(others, i));
	}
	return pairs;
}

static List *
ListMetadata(const SrSubject *subject, int number)
{
	const char *purpose =
		psprintf("read the metadata of Glue schema \"%s\"", subject->name);
	const char *first = psprintf("%s,\"MaxResults\":%d", VersionNumber(number),
								 METADATA_PAGE_SIZE);
	const char *members = first;
	List *pairs = NIL;

	for (int page = 0; page < MAX_PAGES; page++)
	{
		SrReply reply;
		const char *next;

		if (!CallOn(subject, purpose, "QuerySchemaVersionMetadata", members,
					&reply))
			SrRaiseUnknownVersion(subject, number);
		pairs = AddMetadata(&reply, pairs);
		next = SrReplyString(reply.json, "NextToken");
		if (next == NULL || next[0] == '\0')
			return pairs;
		members = psprintf("%s,\"NextToken\":%s", first, SrJsonQuoted(next));
	}
	RaiseEndlessList(purpose);
}

static const char *
MetadataPair(int number, const char *key, const char *value)
{
	return psprintf(
		"%s,\"MetadataKeyValue\":{\"MetadataKey\":%s,\"MetadataValue\":%s}",
		VersionNumber(number), SrJsonQuoted(key), SrJsonQuoted(value));
}

/* The new value goes in first, so that a refusal leaves the old ones. */
static void
SetMetadata(const SrSubject *subject, int number, const char *key,
			const char *value)
{
	const char *purpose =
		psprintf("change the metadata of Glue schema \"%s\"", subject->name);
	List *old_values = NIL;
	bool is_new = value != NULL;
	SrReply reply;
	ListCell *cell;

	SrRequireRegister(subject->registry, purpose);
	foreach(cell, ListMetadata(subject, number))
	{
		const SrMetadataPair *pair = lfirst(cell);

		if (strcmp(pair->key, key) != 0)
			continue;
		if (value != NULL && strcmp(pair->value, value) == 0)
			is_new = false;
		else
			old_values = lappend(old_values, unconstify(char *, pair->value));
	}

	/* A retry, or another client, may find either step done already. */
	if (is_new &&
		!CallOn(subject, purpose, "PutSchemaVersionMetadata",
				MetadataPair(number, key, value), &reply) &&
		strcmp(SrGlueErrorName(&reply), "AlreadyExists") != 0)
		SrRaiseMissing(&reply);
	foreach(cell, old_values)
		CallOn(subject, purpose, "RemoveSchemaVersionMetadata",
			   MetadataPair(number, key, lfirst(cell)), &reply);
}

const SrRegistryMethods sr_glue_methods = {
	.kind = SR_REGISTRY_GLUE,
	.settings = sr_glue_settings,
	.options_size = sizeof(SrGlueOptions),
	.identity = SrGlueIdentity,
	.get_schema = GetSchema,
	.get_version = GetVersion,
	.list_versions = ListVersions,
	.get_config = GetConfig,
	.set_config = SetConfig,
	.find_version = FindVersion,
	.add_version = AddVersion,
	.list_metadata = ListMetadata,
	.set_metadata = SetMetadata,
};
