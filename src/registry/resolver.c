/*
 * resolver.c
 *		From a frame's key to its schema: cache, stored copies, registry.
 */
#include "postgres.h"

#include "lib/stringinfo.h"
#include "utils/memutils.h"

#include "base/lru.h"
#include "registry/fingerprint.h"
#include "registry/gate.h"
#include "registry/recheck.h"
#include "registry/resolver.h"
#include "registry/server.h"
#include "registry/stored.h"
#include "registry/tables.h"

static bool allow_encrypted;

static const SrSetting settings[] = {
	{"allow_encrypted", SR_SETTING_BOOL, 0,
	 "Allows schemas that have encryption rules.", false,
	 .detail = "Encrypted fields then decode to their ciphertext.",
	 .watched = true},
	{NULL},
};

void
SrResolverInit(void)
{
	SrCacheInit();
	SrInstancesInit();
	SrServerInit();
	SrTablesInit();
	SrDefineSettings(settings, &allow_encrypted);
}

void
SrResolverForgetFailures(void)
{
	SrCacheForgetFailures();
	SrGateForget();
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
						 ((SrCopy *) lfirst(cell))->stored_name);
	ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
			errmsg("%s is ambiguous between %s", SrSchemaKeyName(key),
				   names.data + 2),
			errhint("Set %s to say which registry wrote the payload.",
					SrOptionForKey(NULL, key)));
}

static void __attribute__((noreturn))
RaiseOpenKind(const SrRegistry *remote, const SrSchemaKey *key,
			  const char *identity, const char *detail)
{
	const char *option =
		remote != NULL
			? SrOptionOf(remote, "apicurio_ids")
			: "schema_registry.url, and schema_registry.apicurio_ids";

	ereport(
		ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
		errmsg("%s may be a globalId or a contentId of registry \"%s\"",
			   SrSchemaKeyName(key), identity),
		errdetail_internal("%s", detail),
		errhint(
			"Set %s to \"global\", which Apicurio 2's serializers write by default, or to \"content\" if the producers have use-id=contentId.",
			option));
}

/*
 * With no remote registry set, one local candidate must have the key.  Returns
 * false if none has.
 */
static bool
FindLocal(const SrSchemaKey *key, SrCacheEntry *found)
{
	bool embedded = SrGetSchema(&sr_embedded_registry, key, &found->definition,
								&found->error);
	List *copies = SrFindCopies(key, NULL);
	int candidates = list_length(copies) + embedded;

	if (candidates == 0)
		return false;
	if (candidates > 1)
		RaiseAmbiguous(key, embedded, copies);

	found->origin = embedded ? SR_ORIGIN_EMBEDDED : SR_ORIGIN_COPY;
	if (!embedded)
	{
		const SrCopy *copy = linitial(copies);

		if (key->id_kind == SR_ID_WIDE && !copy->is_global &&
			SrIsApicurioUrl(copy->stored_name))
			RaiseOpenKind(NULL, key, copy->stored_name,
						  "Only the contentId has a stored copy.");
		found->definition = copy->definition;
	}
	return true;
}

/*
 * For a wide id of Apicurio.  It is taken for a globalId, as long as taking it
 * for a contentId would give no other schema.
 */
static bool
FetchEitherKind(const SrRegistry *remote, SrCacheEntry *found)
{
	SrSchemaKey global = {.id_kind = SR_ID_GLOBAL, .id = found->key.id};
	SrSchemaKey content = {.id_kind = SR_ID_PLAIN, .id = found->key.id};
	SrDefinition other;
	SrError error;
	bool usable;

	if (SrIsOffline(remote) && SrFindCopy(remote, &content) != NULL)
		RaiseOpenKind(remote, &found->key, SrIdentity(remote),
					  "Only the contentId has a stored copy.");

	usable = SrGetSchema(remote, &global, &found->definition, &found->error);
	if (SrGetSchema(remote, &content, &other, &error)
			? !usable || !SrSameDefinition(found->definition, other)
			: usable && error.sqlstate != ERRCODE_UNDEFINED_OBJECT)
		RaiseOpenKind(remote, &found->key, SrIdentity(remote),
					  "The two do not name the same schema.");
	return usable;
}

/*
 * A copy comes first, even if a definition has just been fetched.  But nobody
 * chose to trust an automatic one over the registry, so that has its say.
 */
static void
FindRemote(const SrRegistry *remote, const SrDefinition *fetched,
		   SrCacheEntry *found)
{
	const SrCopy *copy = SrFindCopy(remote, &found->key);

	found->origin = SR_ORIGIN_REMOTE;
	if (copy != NULL)
	{
		found->definition = copy->definition;
		found->origin = SR_ORIGIN_COPY;
		if (copy->automatic && SrCanRecheck(remote, &found->key))
			SrRecheck(remote, &found->key, &copy->definition);
	}
	else if (fetched != NULL)
		found->definition = *fetched;
	else if (found->key.id_kind == SR_ID_WIDE
				 ? !FetchEitherKind(remote, found)
				 : !SrGetSchema(remote, &found->key, &found->definition,
								&found->error))
		found->definition.text = NULL;
}

/*
 * The remote registry and the definition that it just sent may be NULL. Returns
 * NULL if there is no registry to ask.
 */
static SrCacheEntry *
FindEntry(const SrRegistry *remote, const SrSchemaKey *key,
		  const SrDefinition *fetched)
{
	SrCacheEntry found = {.key = SrKeyAt(remote, key), .epoch = sr_cache_epoch};
	SrCacheEntry *entry = SrCacheFind(remote, &found.key);
	MemoryContext caller;

	/* An id that was just fetched may have been unknown a moment ago. */
	if (entry != NULL && (entry->definition.text != NULL || fetched == NULL))
		return entry;

	/* Storing other ids' copies is no reason to ask about this one again. */
	entry = remote != NULL && fetched == NULL
				? SrCacheFindRefusal(remote, &found.key)
				: NULL;
	if (entry != NULL && SrFindCopy(remote, key) == NULL)
	{
		entry->epoch = found.epoch;
		return entry;
	}

	caller = MemoryContextSwitchTo(AllocSetContextCreate(
		CurrentMemoryContext, "schema_registry fetch", ALLOCSET_DEFAULT_SIZES));
	if (remote != NULL)
		FindRemote(remote, fetched, &found);
	entry = remote != NULL || FindLocal(key, &found)
				? SrCacheAdd(remote, &found)
				: NULL;
	MemoryContextDelete(MemoryContextSwitchTo(caller));
	return entry;
}

static SrCacheEntry *
RequireEntry(SrCacheEntry *entry, const SrSchemaKey *key)
{
	if (entry == NULL)
	{
		SrError error =
			SrNoRegistry(NULL, key, ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE);

		SrRaise(&error);
	}
	return entry;
}

const SrCacheEntry *
SrResolveEntry(const SrRegistry *remote, const SrSchemaKey *key)
{
	return RequireEntry(FindEntry(remote, key, NULL), key);
}

/*
 * A frame that no registry is set for counts as a bad row only while some
 * registry is in use.  Otherwise it is more likely that a setting is missing.
 */
static bool
IsAnyRegistryInUse(const SrRegistries *registries)
{
	return SrFirstRemote(registries) != NULL ||
		   SrTablesRead("SELECT FROM @extschema@.sr_embedded_id LIMIT $1",
						SR_ARGS(SrIntArg(1)))
				   .count > 0;
}

/* Failures are not pinned, for a damaged column can hold any number of ids. */
static const SrSchema *
UsableSchema(SrCacheEntry *entry, MemoryContext owner, SrError *error)
{
	if (entry->schema == NULL)
		*error = SrErrorCopy(&entry->error);
	else if (entry->definition.encrypted && !allow_encrypted)
	{
		SrFail(error, SR_ERRCODE_BAD_SCHEMA,
			   "schema has encryption rules, so its values may be ciphertext");
		SrErrorHint(
			error,
			"A superuser can set schema_registry.allow_encrypted to take encrypted fields as they are.");
	}
	else
	{
		SrLruPin(entry, owner);
		return entry->schema;
	}

	/* The message about an unknown id names it already. */
	if (error->sqlstate != ERRCODE_UNDEFINED_OBJECT)
		error->schema = SrSchemaKeyName(&entry->key);
	return NULL;
}

const SrSchema *
SrResolve(const SrRegistries *registries, const SrSchemaKey *key,
		  bool skip_strays, MemoryContext owner, SrError *error)
{
	const SrRegistry *remote = SrRemoteFor(registries, key->kind);
	SrCacheEntry *entry = remote != NULL || registries == NULL
							  ? FindEntry(remote, key, NULL)
							  : NULL;

	if (entry != NULL)
		return UsableSchema(entry, owner, error);
	if (skip_strays && IsAnyRegistryInUse(registries))
	{
		*error = SrNoRegistry(registries, key, ERRCODE_UNDEFINED_OBJECT);
		return NULL;
	}
	*error =
		SrNoRegistry(registries, key, ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE);
	SrRaise(error);
}

/*
 * If our copy of an id is outdated, others would misread what we encode.  A
 * registry may print a schema in two ways, so only its answer by id counts.
 */
static void
CheckMeaningUnchanged(const SrRegistry *remote, const SrCacheEntry *entry,
					  const SrDefinition *fetched)
{
	SrDefinition by_id;
	SrError error;

	if (SrSameDefinition(entry->definition, *fetched) ||
		(SrGetSchema(remote, &entry->key, &by_id, &error) &&
		 SrSameDefinition(entry->definition, by_id)))
		return;
	ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
			errmsg("%s has changed its meaning in registry \"%s\"",
				   SrSchemaKeyName(&entry->key), SrIdentity(remote)),
			errhint("Give a rebuilt registry a new name in %s.",
					SrOptionOf(remote, "registry_name")));
}

const SrSchema *
SrResolveKnownVersion(const SrRegistry *registry, bool fetched,
					  MemoryContext owner, SrVersion *version)
{
	SrSchemaKey key = SrVersionKey(registry, version);
	SrCacheEntry *entry =
		RequireEntry(FindEntry(registry->remote != NULL ? registry : NULL, &key,
							   fetched ? &version->definition : NULL),
					 &key);
	SrError error;

	if (fetched)
		CheckMeaningUnchanged(registry, entry, &version->definition);
	if (UsableSchema(entry, owner, &error) == NULL)
		SrRaise(&error);
	version->definition = entry->definition;
	return entry->schema;
}
