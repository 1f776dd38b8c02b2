/*
 * unlogged.c
 *		Noticing that a crash has emptied an unlogged target.
 */
#include "postgres.h"

#include "catalog/namespace.h"
#include "utils/lsyscache.h"

#include "base/catalog.h"
#include "pipeline/unlogged.h"

/* This locks no partition, since a run may never write to it. */
static bool
HasUnloggedPart(const SrPipeline *pipeline)
{
	Oid target = pipeline->target;
	SrRows parts;

	/* Somebody may have created the table since the pipeline. */
	if (!OidIsValid(target))
		target =
			get_relname_relid(pipeline->target_name,
							  get_namespace_oid(pipeline->target_schema, true));
	parts = SrCatalogRunOften(
		"WITH RECURSIVE part (relid) AS (SELECT $1 UNION ALL"
		" SELECT unnest(ARRAY(SELECT inhrelid FROM pg_inherits WHERE inhparent = relid)) FROM part) "
		"SELECT FROM part WHERE (SELECT relkind = 'r' AND relpersistence = 'u'"
		" FROM pg_class WHERE oid = relid) LIMIT 1",
		SR_ARGS(SrOidArg(target)), SR_SQL_READ_LATEST);
	return parts.count > 0;
}

void
SrUnwatchUnlogged(int32 pipeline)
{
	SrCatalogWrite(
		"WITH unflagged AS (UPDATE @extschema@.sr_pipeline SET unlogged = false"
		" WHERE id = $1 AND unlogged) "
		"DELETE FROM @extschema@.sr_pipeline_unlogged WHERE pipeline = $1",
		SR_ARGS(SrIntArg(pipeline)));
}

/* Gives a row if the pipeline is watched, which says whether all is well. */
static SrRows
ReadWatch(int32 pipeline)
{
	return SrCatalogRunOften(
		"SELECT EXISTS (SELECT FROM @extschema@.sr_pipeline_unlogged WHERE pipeline = $1) "
		"FROM @extschema@.sr_pipeline WHERE id = $1 AND unlogged",
		SR_ARGS(SrIntArg(pipeline)), SR_SQL_READ_LATEST);
}

bool
SrWatchUnlogged(const SrPipeline *pipeline)
{
	SrRows watched = ReadWatch(pipeline->id);
	bool has_row = watched.count > 0 && SrRowsBool(&watched, 0, 0);
	bool is_unlogged = HasUnloggedPart(pipeline);

	if (watched.count > 0 && !has_row && pipeline->loaded > 0)
		return false;
	if (is_unlogged && !has_row)
		SrCatalogWrite(
			"WITH flagged AS (UPDATE @extschema@.sr_pipeline SET unlogged = true"
			" WHERE id = $1 RETURNING id) "
			"INSERT INTO @extschema@.sr_pipeline_unlogged TABLE flagged ON CONFLICT DO NOTHING",
			SR_ARGS(SrIntArg(pipeline->id)));
	else if (!is_unlogged && watched.count > 0)
		SrUnwatchUnlogged(pipeline->id);
	return true;
}

/* A watched pipeline's row is for the dump to bring, or to leave out. */
void
SrWatchRestoredUnlogged(const SrPipeline *pipeline)
{
	if (ReadWatch(pipeline->id).count == 0)
		(void) SrWatchUnlogged(pipeline);
}

void
SrCheckUnlogged(const SrPipeline *pipeline)
{
	if (!SrWatchUnlogged(pipeline))
		ereport(
			ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
			errmsg(
				"a crash, a promotion or a dump without unlogged data has emptied the unlogged target of pipeline \"%s\"",
				pipeline->name),
			errhint(
				"Run CALL sr_rebuild(%s) to fill it again, or SELECT sr_acknowledge_gap(%s) to go on without its rows.",
				quote_literal_cstr(pipeline->name),
				quote_literal_cstr(pipeline->name)));
}
