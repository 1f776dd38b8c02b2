/*
 * stored_functions.c
 *		SQL functions that check, move and drop stored copies.
 */
#include "postgres.h"

#include "funcapi.h"
#include "utils/formatting.h"
#include "utils/memutils.h"

#include "base/arguments.h"
#include "base/extension.h"
#include "registry/fingerprint.h"
#include "registry/server.h"
#include "registry/stored.h"
#include "registry/stored_access.h"
#include "registry/tables.h"

static void
ReportIfChanged(ReturnSetInfo *result, const SrRegistry *registry,
				const SrSchemaKey *key)
{
	const SrCopy *copy = SrFindCopy(registry, key);
	SrDefinition upstream;
	SrError error;
	bool found;
	bool gone;

	if (copy == NULL)
		return;
	found = SrGetSchema(registry, key, &upstream, &error);
	gone = !found && error.sqlstate == ERRCODE_UNDEFINED_OBJECT;
	if (!found || !SrSameDefinition(copy->definition, upstream))
		SrPutRow(result, SR_ARGS(SrTextArg(SrStoredName(registry)),
								 SrSchemaIdArg(key), SrSchemaUuidArg(key),
								 SrTextArg(gone ? "missing" : "changed"),
								 SrTextArg(copy->definition.text),
								 SrTextArg(found ? upstream.text : NULL)));
}

static void
ReportChanged(ReturnSetInfo *result, const SrRegistry *registry)
{
	bool is_glue = registry->methods->kind == SR_REGISTRY_GLUE;
	SrRows rows = SrCatalogRead(
		"SELECT 0, schema_id, schema_uuid, frame = 'apicurio'"
		" FROM @extschema@.sr_stored_schemas"
		" WHERE registry = $1 AND (frame = 'glue') = $2 ORDER BY 2, 3, 4",
		SR_ARGS(SrTextArg(SrStoredName(registry)), SrBoolArg(is_glue)));
	MemoryContext scratch = AllocSetContextCreate(
		CurrentMemoryContext, "schema_registry copy", ALLOCSET_DEFAULT_SIZES);
	MemoryContext caller = MemoryContextSwitchTo(scratch);

	for (int64 row = 0; row < rows.count; row++)
	{
		SrVersion version = SrVersionFromRow(&rows, row, 0);
		SrSchemaKey key = SrVersionKey(registry, &version);

		if (SrRowsBool(&rows, row, 3))
			key.id_kind = SR_ID_GLOBAL;
		ReportIfChanged(result, registry, &key);
		MemoryContextReset(scratch);
	}
	MemoryContextSwitchTo(caller);
	MemoryContextDelete(scratch);
}

SR_FUNCTION(sr_changed_schemas_0_2);
Datum
sr_changed_schemas_0_2(PG_FUNCTION_ARGS)
{
	ReturnSetInfo *result = (ReturnSetInfo *) fcinfo->resultinfo;
	const SrRegistries *registries =
		SrRegistriesOf(SrChosenServer(SrOptionalText(fcinfo, 0)));
	const SrRegistry *confluent =
		SrRemoteFor(registries, SR_FRAME_CONFLUENT_ID);
	const SrRegistry *glue = SrRemoteFor(registries, SR_FRAME_GLUE);

	if (confluent == NULL && glue == NULL)
		ereport(
			ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
			errmsg("there is no registry to compare the copies with"),
			errhint(
				"Name a server, or set schema_registry.url or schema_registry.glue_region."));
	InitMaterializedSRF(fcinfo, 0);
	if (confluent != NULL)
		ReportChanged(result, confluent);
	if (glue != NULL)
		ReportChanged(result, glue);
	return (Datum) 0;
}

SR_FUNCTION(sr_registry_name_0_2);
Datum
sr_registry_name_0_2(PG_FUNCTION_ARGS)
{
	static const SrKeyword frames[] = {
		{"confluent", SR_FRAME_CONFLUENT_ID, false},
		{"glue", SR_FRAME_GLUE, false},
		{NULL, 0, false},
	};
	const char *frame = SrOptionalText(fcinfo, 0);
	const SrRegistries *registries =
		SrRegistriesOf(SrChosenServer(SrOptionalText(fcinfo, 1)));
	const SrRegistry *registry = SrFirstRemote(registries);

	if (frame != NULL)
		registry =
			SrRemoteFor(registries, SrKeywordParse(frames, frame, "frame"));

	if (registry == NULL)
		PG_RETURN_NULL();
	return CStringGetTextDatum(SrStoredName(registry));
}

static const char *
OpenCopiesOfCall(FunctionCallInfo fcinfo, const char *argument)
{
	const char *stored_name = SrRequiredText(fcinfo, 0, argument);

	SrCheckMayManageCopies(stored_name);
	if (SrCatalogReadLatest(
			"SELECT FROM @extschema@.sr_stored_schema WHERE registry = $1 LIMIT 1",
			SR_ARGS(SrTextArg(stored_name)))
			.count == 0)
		ereport(
			ERROR, errcode(ERRCODE_UNDEFINED_OBJECT),
			errmsg("no schemas are stored for registry \"%s\"", stored_name),
			errhint("The view sr_stored_schemas shows the names in use."));
	return stored_name;
}

/* A NULL key stands for all. */
static int64
DropCopies(const char *stored_name, const char *key)
{
	const SrArg *args = SR_ARGS(SrTextArg(stored_name), SrTextArg(key));

	SrCatalogWrite(
		"DELETE FROM @extschema@.sr_stored_version WHERE registry = $1"
		" AND ($2 IS NULL OR $2 IN (schema_id::text, schema_uuid::text))",
		args);
	return SrCatalogWrite("DELETE FROM @extschema@.sr_stored_schema"
						  " WHERE registry = $1 AND ($2 IS NULL OR key = $2)",
						  args)
		.count;
}

SR_FUNCTION(sr_drop_stored_schemas);
Datum
sr_drop_stored_schemas(PG_FUNCTION_ARGS)
{
	const char *stored_name = OpenCopiesOfCall(fcinfo, "registry");
	const char *key = SrOptionalText(fcinfo, 1);

	PG_RETURN_INT64(DropCopies(
		stored_name, key != NULL ? asc_tolower(key, strlen(key)) : NULL));
}

static void
CheckNoConflict(const char *from, const char *to)
{
	SrRows rows = SrCatalogReadLatest(
		"SELECT format, definition, refs, encrypted, key"
		" FROM @extschema@.sr_stored_schema"
		" WHERE registry IN ($1, $2) AND (frame, key) IN ("
		"  SELECT frame, key FROM @extschema@.sr_stored_schema"
		"  WHERE registry IN ($1, $2) GROUP BY frame, key HAVING count(*) = 2)"
		" ORDER BY frame, key",
		SR_ARGS(SrTextArg(from), SrTextArg(to)));

	for (int64 row = 0; row < rows.count; row += 2)
		if (!SrSameDefinition(SrDefinitionFromRow(&rows, row),
							  SrDefinitionFromRow(&rows, row + 1)))
			ereport(ERROR, errcode(ERRCODE_UNIQUE_VIOLATION),
					errmsg("copies of schema %s from \"%s\" and \"%s\" differ",
						   SrRowsText(&rows, row, SR_DEFINITION_COLUMNS), from,
						   to),
					errhint("Drop the wrong one with sr_drop_stored_schemas."));
}

SR_FUNCTION(sr_move_stored_schemas);
Datum
sr_move_stored_schemas(PG_FUNCTION_ARGS)
{
	const char *from = OpenCopiesOfCall(fcinfo, "old_registry");
	const char *to = SrRequiredText(fcinfo, 1, "new_registry");
	const SrArg *args = SR_ARGS(SrTextArg(from), SrTextArg(to));

	if (to[0] == '\0' || strcmp(from, to) == 0)
		ereport(
			ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
			errmsg("new registry name must be neither empty nor the old one"));
	SrCheckMayManageCopies(to);

	SrCatalogWrite(
		"INSERT INTO @extschema@.sr_stored_schema"
		" SELECT frame, key, $2, format, definition, refs, encrypted, stored_at, automatic"
		" FROM @extschema@.sr_stored_schema WHERE registry = $1"
		" ON CONFLICT DO NOTHING",
		args);

	/* This follows the insert, which waited for others storing these keys. */
	CheckNoConflict(from, to);
	SrCatalogWrite("INSERT INTO @extschema@.sr_stored_version"
				   " SELECT $2, frame, subject, version, schema_id, schema_uuid"
				   " FROM @extschema@.sr_stored_version WHERE registry = $1"
				   " ON CONFLICT DO NOTHING",
				   args);
	PG_RETURN_INT64(DropCopies(from, NULL));
}
