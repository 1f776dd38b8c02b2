/*
 * resolver.c
 *		From a frame's key to its schema: cache, stored copies, registry.
 */
#include "postgres.h"

#include "lib/stringinfo.h"
#include "utils/guc.h"

#include "registry/cache.h"
#include "registry/embedded.h"
#include "registry/gate.h"
#include "registry/remote.h"
#include "registry/resolver.h"
#include "registry/stored.h"
#include "registry/tables.h"

static bool allow_encrypted = false;

static void
AssignAllowEncrypted(bool value, void *extra)
{
	SrResolverInvalidate();
}

void
SrResolverInit(void)
{
	DefineCustomBoolVariable(
		"schema_registry.allow_encrypted",
		"Allows schemas that have encryption rules.",
		"Encrypted fields then decode to their ciphertext.", &allow_encrypted,
		false, PGC_USERSET, 0, NULL, AssignAllowEncrypted, NULL);
	SrCacheInit();
	SrEmbeddedInit();
	SrTablesInit(SrCacheAdvanceEpoch);
}

void
SrResolverForgetFailures(void)
{
	SrCacheAdvanceEpoch();
	SrGateForget();
}

const SrRegistry *
SrRemoteRegistryFor(SrFrameKind kind)
{
	return kind == SR_FRAME_GLUE ? SrGlueRegistry() : SrConfluentRegistry();
}

const char *
SrResolverIdentity(SrFrameKind kind)
{
	const SrRegistry *remote = SrRemoteRegistryFor(kind);

	return (remote != NULL ? remote : &sr_embedded_registry)->identity();
}

static SrCacheKey
CacheKeyFor(const SrSchemaKey *key, const SrRegistry *remote)
{
	return (SrCacheKey){remote != NULL ? remote->identity() : "", *key};
}

static const char *
SettingFor(const SrSchemaKey *key)
{
	return key->kind == SR_FRAME_GLUE ? "schema_registry.glue_region"
									  : "schema_registry.url";
}

static void
RaiseAmbiguous(const SrSchemaKey *key, bool embedded, List *copies)
{
	StringInfoData names;
	ListCell *cell;

	initStringInfo(&names);
	if (embedded)
		appendStringInfoString(&names, ", the embedded registry");
	foreach(cell, copies)
		appendStringInfo(&names, ", the copy from \"%s\"",
						 ((SrCopy *) lfirst(cell))->identity);
	ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
			errmsg("%s is ambiguous between %s", SrSchemaKeyName(key),
				   names.data + 2),
			errhint("Set %s to say which registry wrote the payload.",
					SettingFor(key)));
}

/* With no remote registry set, exactly one local candidate must have the key.
 */
static void
LoadLocal(const SrSchemaKey *key, SrLoaded *loaded)
{
	bool embedded = sr_embedded_registry.get_schema(key, &loaded->definition,
													&loaded->error);
	List *copies = SrFindCopies(key, NULL);
	int candidates = list_length(copies) + embedded;

	if (candidates == 0)
		ereport(
			ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
			errmsg("there is no registry to ask for %s", SrSchemaKeyName(key)),
			errdetail(
				"It is neither in the embedded registry nor among the stored copies."),
			errhint("Set %s to the registry that the producer uses.",
					SettingFor(key)));
	if (candidates > 1)
		RaiseAmbiguous(key, embedded, copies);

	loaded->origin = embedded ? SR_ORIGIN_EMBEDDED : SR_ORIGIN_COPY;
	if (!embedded)
		loaded->definition = ((SrCopy *) linitial(copies))->definition;
}

/* An SrLoader, whose argument is the remote registry or NULL */
static void
LoadKey(const SrCacheKey *key, const void *arg, SrLoaded *loaded)
{
	const SrRegistry *remote = arg;
	List *copies;

	if (remote == NULL)
	{
		LoadLocal(&key->schema, loaded);
		return;
	}

	copies = SrFindCopies(&key->schema, key->identity);
	loaded->origin = copies != NIL ? SR_ORIGIN_COPY : SR_ORIGIN_REMOTE;
	if (copies != NIL)
		loaded->definition = ((SrCopy *) linitial(copies))->definition;
	else if (!remote->get_schema(&key->schema, &loaded->definition,
								 &loaded->error))
		loaded->definition.text = NULL;
}

static const SrCacheEntry *
EntryForKey(const SrSchemaKey *key, MemoryContext owner)
{
	const SrRegistry *remote = SrRemoteRegistryFor(key->kind);
	SrCacheKey cache_key = CacheKeyFor(key, remote);

	return SrCacheGet(&cache_key, LoadKey, remote, owner);
}

static const SrSchema *
UsableSchema(const SrCacheEntry *entry, SrError *error)
{
	if (entry->schema == NULL)
		*error = SrErrorCopy(&entry->error);
	else if (entry->definition.encrypted && !allow_encrypted)
	{
		SrFail(error, SR_ERRCODE_BAD_SCHEMA,
			   "schema has encryption rules, so its values may be ciphertext");
		SrErrorHint(
			error,
			"Set schema_registry.allow_encrypted to take encrypted fields as they are.");
	}
	else
		return entry->schema;

	/* The message about an unknown id names it already. */
	if (error->sqlstate != ERRCODE_UNDEFINED_OBJECT)
		error->schema = SrSchemaKeyName(&entry->key.schema);
	return NULL;
}

const SrSchema *
SrResolve(const SrSchemaKey *key, MemoryContext owner, SrError *error)
{
	return UsableSchema(EntryForKey(key, owner), error);
}

bool
SrResolveDefinition(const SrSchemaKey *key, SrDefinition *definition,
					SrError *error)
{
	const SrCacheEntry *entry = EntryForKey(key, CurrentMemoryContext);

	*definition = entry->definition;
	return definition->text != NULL || UsableSchema(entry, error) != NULL;
}

SrSubject
SrSubjectNamed(const char *name, const char *embedded_registry)
{
	SrSubject subject = {&sr_embedded_registry, name, embedded_registry};

	if (name[0] == '\0')
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("subject must not be empty"));
	if (embedded_registry != NULL)
		return subject;
	if (SrConfluentRegistry() != NULL)
		subject.registry = SrConfluentRegistry();
	else if (SrGlueRegistry() != NULL)
		subject.registry = SrGlueRegistry();
	return subject;
}

void
SrRaiseUnknownVersion(const SrSubject *subject, int number)
{
	const char *registry =
		subject->registry == &sr_embedded_registry
			? psprintf("embedded registry \"%s\"",
					   SrEmbeddedRegistryName(subject))
			: psprintf("registry \"%s\"", subject->registry->identity());

	if (number == 0 || number == SR_LATEST_VERSION)
		ereport(ERROR, errcode(ERRCODE_UNDEFINED_OBJECT),
				number == 0 ? errmsg("subject \"%s\" does not exist in %s",
									 subject->name, registry)
							: errmsg("subject \"%s\" has no version in %s",
									 subject->name, registry));
	ereport(ERROR, errcode(ERRCODE_UNDEFINED_OBJECT),
			errmsg("subject \"%s\" has no version %d in %s", subject->name,
				   number, registry));
}

SrSchemaKey
SrVersionKey(const SrRegistry *registry, const SrVersion *version)
{
	if (version->has_id)
		return (SrSchemaKey){.kind = SR_FRAME_CONFLUENT_ID, .id = version->id};
	return (SrSchemaKey){.kind = registry == SrGlueRegistry()
									 ? SR_FRAME_GLUE
									 : SR_FRAME_CONFLUENT_GUID,
						 .uuid = version->uuid};
}

/* An SrLoader, whose argument is an SrVersion that is at hand */
static void
LoadVersion(const SrCacheKey *key, const void *arg, SrLoaded *loaded)
{
	List *copies = SrFindCopies(&key->schema, key->identity);

	/* A copy comes first here too, for the decoder shares the entry. */
	loaded->origin = copies != NIL ? SR_ORIGIN_COPY : SR_ORIGIN_REMOTE;
	loaded->definition = copies != NIL
							 ? ((SrCopy *) linitial(copies))->definition
							 : ((const SrVersion *) arg)->definition;
}

static bool
FetchIsOff(void)
{
	return strcmp(GetConfigOption("schema_registry.fetch", false, false),
				  "off") == 0;
}

static const SrCacheEntry *
EntryForVersion(const SrSubject *subject, int number, MemoryContext owner,
				SrVersion *version)
{
	const SrRegistry *registry = subject->registry;
	const SrRegistry *remote =
		registry != &sr_embedded_registry ? registry : NULL;
	bool stored = remote != NULL && FetchIsOff() &&
				  SrFindStoredVersion(subject, number, version);
	SrSchemaKey key;
	SrCacheKey cache_key;
	const SrCacheEntry *entry;

	if (!stored && !registry->get_version(subject, number, false, version))
		SrRaiseUnknownVersion(subject, number);
	key = SrVersionKey(registry, version);
	cache_key = CacheKeyFor(&key, remote);
	if (stored || remote == NULL)
		return SrCacheGet(&cache_key, LoadKey, remote, owner);

	entry = SrCacheGet(&cache_key, LoadVersion, version, owner);
	if (entry->definition.text != NULL)
		return entry;

	/* The id was unknown a moment ago, but now the registry has it. */
	SrCacheForget(&cache_key);
	return SrCacheGet(&cache_key, LoadVersion, version, owner);
}

const SrSchema *
SrResolveVersion(const SrSubject *subject, int number, MemoryContext owner,
				 SrVersion *version)
{
	SrError error;
	const SrSchema *schema =
		UsableSchema(EntryForVersion(subject, number, owner, version), &error);

	if (schema == NULL)
		SrRaise(&error);
	version->definition = schema->definition;
	return schema;
}
