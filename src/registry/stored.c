/*
 * stored.c
 *		Copies of remote registries' schemas, kept in the database.
 */
#include "postgres.h"

#include "access/genam.h"
#include "access/table.h"
#include "utils/fmgroids.h"
#include "utils/memutils.h"
#include "utils/rel.h"
#include "utils/snapmgr.h"

#include "registry/fingerprint.h"
#include "registry/stored.h"
#include "registry/stored_access.h"
#include "registry/tables.h"

/* The columns frame and key, as $1 and $2 */
#define KEY_ARGS(key) KeyFrameArg(key), SrTextArg(SrKeyText(key))

static SrArg
FrameArg(bool is_glue)
{
	return SrTextArg(is_glue ? "glue" : "confluent");
}

/* A key that is still SR_ID_WIDE is stored only if it is a globalId. */
static SrArg
KeyFrameArg(const SrSchemaKey *key)
{
	return key->id_kind != SR_ID_PLAIN ? SrTextArg("apicurio")
									   : FrameArg(key->kind == SR_FRAME_GLUE);
}

List *
SrFindCopies(const SrSchemaKey *key, const char *stored_name)
{
	bool any_kind = stored_name == NULL && key->id_kind == SR_ID_WIDE;
	SrRows rows = SrTablesRead(
		"SELECT format, definition, refs, encrypted, registry,"
		" frame = 'apicurio', automatic"
		" FROM @extschema@.sr_stored_schema"
		" WHERE frame IN ($1, $4) AND key = $2"
		" AND coalesce(registry = $3, NOT starts_with(registry, $5))"
		" ORDER BY registry",
		SR_ARGS(KEY_ARGS(key), SrTextArg(stored_name),
				SrTextArg(any_kind ? "confluent" : NULL),
				SrTextArg(SR_SERVER_MARK)));
	List *copies = NIL;

	for (int64 row = 0; row < rows.count; row++)
	{
		SrCopy *copy = palloc(sizeof(SrCopy));

		copy->definition = SrDefinitionFromRow(&rows, row);
		copy->stored_name = SrRowsText(&rows, row, SR_DEFINITION_COLUMNS);
		copy->is_global = SrRowsBool(&rows, row, SR_DEFINITION_COLUMNS + 1);
		copy->automatic = SrRowsBool(&rows, row, SR_DEFINITION_COLUMNS + 2);
		copies = lappend(copies, copy);
	}
	return copies;
}

SrCopy *
SrFindCopy(const SrRegistry *remote, const SrSchemaKey *key)
{
	SrSchemaKey known = SrKeyAt(remote, key);
	List *copies = SrFindCopies(&known, SrStoredName(remote));

	return copies != NIL ? linitial(copies) : NULL;
}

bool
SrHasCopy(const SrRegistries *registries, const SrSchemaKey *key)
{
	const SrRegistry *remote = SrRemoteFor(registries, key->kind);
	SrDefinition definition;
	SrError error;

	if (remote != NULL)
		return SrFindCopy(remote, key) != NULL;
	return registries == NULL &&
		   (SrGetSchema(&sr_embedded_registry, key, &definition, &error) ||
			SrFindCopies(key, NULL) != NIL);
}

bool
SrIsBeingStored(const SrSchemaKey *key, const char *stored_name)
{
	const SrArg columns[] = {KEY_ARGS(key), SrTextArg(stored_name)};
	Relation table =
		table_open(SrExtensionTable("sr_stored_schema"), AccessShareLock);
	ScanKeyData keys[lengthof(columns)];
	SnapshotData dirty;
	SysScanDesc scan;
	bool found;

	for (int i = 0; i < (int) lengthof(columns); i++)
		ScanKeyInit(&keys[i], (AttrNumber) (i + 1), BTEqualStrategyNumber,
					F_TEXTEQ, columns[i].value);
	InitDirtySnapshot(dirty);
	scan = systable_beginscan(table, SrExtensionTable("sr_stored_schema_pkey"),
							  true, &dirty, lengthof(keys), keys);
	found = systable_getnext(scan) != NULL;
	systable_endscan(scan);
	table_close(table, AccessShareLock);
	return found;
}

bool
SrInsertCopy(const SrSchemaKey *key, const char *stored_name,
			 const SrDefinition *definition, bool automatic)
{
	return SrCatalogWrite("INSERT INTO @extschema@.sr_stored_schema"
						  " VALUES ($1, $2, $3, $4, $5, $6, $7, DEFAULT, $8)"
						  " ON CONFLICT DO NOTHING",
						  SR_ARGS(KEY_ARGS(key), SrTextArg(stored_name),
								  SrFormatArg(definition->format),
								  SrTextArg(definition->text),
								  SrReferencesArg(definition->references),
								  SrBoolArg(definition->encrypted),
								  SrBoolArg(automatic)))
			   .count > 0;
}

/* The columns registry, frame and subject, as $1 to $3 */
#define SUBJECT_ARGS(subject) \
	SrTextArg(SrStoredName((subject)->registry)), \
		FrameArg(SrKindOf(subject) == SR_REGISTRY_GLUE), \
		SrTextArg((subject)->name)

/* Returns whether it was new. */
static bool
StoreVersion(const SrSubject *subject, int number, const SrVersion *version,
			 bool deleted)
{
	const char *stored_name = SrStoredName(subject->registry);
	SrSchemaKey key = SrVersionKey(subject->registry, version);
	SrSchemaKey guid = {.kind = SR_FRAME_CONFLUENT_GUID, .uuid = version->uuid};
	bool added = SrInsertCopy(&key, stored_name, &version->definition, false);

	/* Producers may write either of the two. */
	if (version->has_id && version->has_uuid)
		added |= SrInsertCopy(&guid, stored_name, &version->definition, false);

	/* Old payloads need a deleted version, but new ones may not use it. */
	if (deleted)
		return added;
	SrCatalogWrite(
		"INSERT INTO @extschema@.sr_stored_version"
		" VALUES ($1, $2, $3, $4, $5, $6) ON CONFLICT DO NOTHING",
		SR_ARGS(SUBJECT_ARGS(subject), SrIntArg(number),
				version->has_id ? SrBigintArg(version->id) : SrNullArg(INT8OID),
				version->has_uuid
					? SrDatumArg(UUIDOID, PointerGetDatum(&version->uuid))
					: SrNullArg(UUIDOID)));
	return added;
}

int
SrStoreSubject(const SrSubject *subject)
{
	MemoryContext scratch;
	MemoryContext caller;
	SrSubject whole = *subject;
	List *numbers;
	List *available = NIL;
	ListCell *cell;
	int added = 0;

	whole.with_deleted = true;
	numbers = SrRequireVersionNumbers(&whole);
	if (subject->registry->remote == NULL)
		return 0;
	if (SrKindOf(subject) == SR_REGISTRY_CONFLUENT)
		SrMethodsOf(subject)->list_versions(subject, &available);
	else
		available = numbers;

	scratch = AllocSetContextCreate(
		CurrentMemoryContext, "schema_registry copy", ALLOCSET_DEFAULT_SIZES);
	caller = MemoryContextSwitchTo(scratch);
	foreach(cell, numbers)
	{
		SrVersion version;

		/* One may have been deleted since it was listed. */
		if (SrGetVersion(&whole, lfirst_int(cell), &version))
			added +=
				StoreVersion(subject, lfirst_int(cell), &version,
							 !list_member_int(available, lfirst_int(cell)));
		MemoryContextReset(scratch);
	}
	MemoryContextSwitchTo(caller);
	MemoryContextDelete(scratch);
	return added;
}

bool
SrFindStoredVersion(const SrSubject *subject, int number,
					const SrDefinition *definition, SrVersion *version)
{
	SrRows rows =
		SrTablesRead("SELECT version, schema_id, schema_uuid"
					 " FROM @extschema@.sr_stored_version"
					 " WHERE registry = $1 AND frame = $2 AND subject = $3"
					 " AND (version = $4 OR $5) ORDER BY version DESC LIMIT $6",
					 SR_ARGS(SUBJECT_ARGS(subject), SrIntArg(number),
							 SrBoolArg(number == SR_LATEST_VERSION),
							 SrIntArg(definition != NULL ? PG_INT32_MAX : 1)));

	for (int64 row = 0; row < rows.count; row++)
	{
		SrVersion stored = SrVersionFromRow(&rows, row, 0);
		SrSchemaKey key = SrVersionKey(subject->registry, &stored);
		const SrCopy *copy =
			definition != NULL ? SrFindCopy(subject->registry, &key) : NULL;

		if (definition == NULL ||
			(copy != NULL && SrSameDefinition(copy->definition, *definition)))
		{
			*version = stored;
			return true;
		}
	}
	return false;
}
