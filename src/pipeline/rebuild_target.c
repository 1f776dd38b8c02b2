/*
 * rebuild_target.c
 *		Making a target ready for a rebuild.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "utils/guc.h"

#include "base/catalog.h"
#include "load/discover.h"
#include "pipeline/definition.h"
#include "pipeline/query_settings.h"
#include "pipeline/rebuild_target.h"
#include "pipeline/tables.h"
#include "table/citus.h"
#include "table/filter.h"
#include "table/lookup.h"

/*
 * Other tables' foreign keys on the table $1 or its partitions, for the role $2
 */
#define REFERENCES \
	"FROM pg_constraint k JOIN pg_class c ON c.oid = conrelid," \
	" LATERAL (SELECT ARRAY(SELECT relid::oid FROM pg_partition_tree($1)) || $1," \
	" pg_has_role($2, relowner, 'USAGE')) t (family, owned) " \
	"WHERE contype = 'f' AND conparentid = 0" \
	" AND confrelid = ANY (family) AND conrelid <> ALL (family)"

char *
SrDetachReferences(Oid target)
{
	SrRows rows = SrCatalogReadLatest(
		"SELECT string_agg(format('ALTER TABLE %s DROP CONSTRAINT %I;', conrelid::regclass, conname), ''),"
		" string_agg(format('ALTER TABLE %1$s ADD CONSTRAINT %2$I %3$s; COMMENT ON CONSTRAINT %2$I ON %1$s IS %4$L;',"
		" conrelid::regclass, conname, pg_get_constraintdef(k.oid),"
		" obj_description(k.oid, 'pg_constraint')), '') " REFERENCES
		" AND owned",
		SR_ARGS(SrOidArg(target), SrOidArg(GetUserId())));

	if (!SrRowsIsNull(&rows, 0, 0))
		SrSqlRunScript(SrRowsText(&rows, 0, 0));
	return SrRowsText(&rows, 0, 1);
}

char *
SrCascadingTable(Oid target)
{
	SrRows rows =
		SrCatalogReadLatest("SELECT min(conrelid::regclass::text) " REFERENCES
							" AND NOT owned AND confdeltype NOT IN ('a', 'r')",
							SR_ARGS(SrOidArg(target), SrOidArg(GetUserId())));

	return SrRowsText(&rows, 0, 0);
}

void
SrEmptyTarget(const SrPipeline *pipeline)
{
	char *name = SrRelationName(pipeline->target);

	if (SrIsSharded(pipeline->target))
		SrAwaitShardCommits();
	SrSqlRun(psprintf("DELETE FROM %s", name), NULL);
	if (SrFamilyHasRows(pipeline->target))
		ereport(
			ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
			errmsg("could not empty %s, the target of pipeline \"%s\"", name,
				   pipeline->name),
			errdetail(
				"Row security, a trigger or a rule has kept rows from being deleted, or this transaction's snapshot is too old."),
			errhint("TRUNCATE the table first."));
}

void
SrDropFormerKey(const SrPipeline *old, SrPipeline *new)
{
	ArrayType *key = SrNameArray(old->made_primary_key);
	char *table = SrRelationName(old->target);
	SrRows rows;
	ListCell *cell;

	if (old->made_primary_key == NIL ||
		(SrIsKeyed(new) && SrSameNames(key, SrNameArray(new->target_key))))
		return;
	new->made_primary_key = new->made_not_null = NIL;

	/* The user may have replaced it. */
	rows = SrCatalogReadLatest(
		"SELECT conname::text FROM pg_constraint WHERE conrelid = $1 AND contype = 'p'"
		" AND $2 = ARRAY(SELECT attname::text FROM pg_attribute WHERE attrelid = $1"
		" AND attnum = ANY (conkey) ORDER BY array_position(conkey, attnum))",
		SR_ARGS(SrOidArg(old->target),
				SrDatumArg(TEXTARRAYOID, PointerGetDatum(key))));
	if (rows.count == 0)
		return;
	SrSqlRun(psprintf("ALTER TABLE %s DROP CONSTRAINT %s", table,
					  quote_identifier(SrRowsText(&rows, 0, 0))),
			 NULL);
	foreach(cell, old->made_not_null)
	{
		if (SrHasColumn(old->target, lfirst(cell)))
			SrSqlRun(psprintf("ALTER TABLE %s ALTER %s DROP NOT NULL", table,
							  quote_identifier(lfirst(cell))),
					 NULL);
	}
}

SrColumnSet *
SrStoredColumns(const SrPipeline *pipeline)
{
	SrColumnSet *set =
		SrColumnSetCreate(pipeline->options, SrPipelineRoot(pipeline));

	if (pipeline->transform != NULL)
		(void) SrColumnSetOfMessage(set);
	SrColumnSetRestore(set, pipeline->column_set);
	SrColumnSetUseTable(set, pipeline->target);
	return set;
}

/*
 * The columns that the source's schemas give, beside those that are the user's
 */
static List *
WantedColumns(const SrPipeline *pipeline)
{
	SrColumnSet *set = SrStoredColumns(pipeline);
	SrSourceOptions *options = pipeline->options;
	char *saved = options->filter;
	List *carry = options->carry;
	int guc_level = SrUseQuerySettings(pipeline->filter_settings);
	ListCell *cell;

	foreach(cell, set->columns)
	{
		if (((SrColumn *) lfirst(cell))->derived &&
			SrCarriedFieldOf(set, lfirst(cell)) == NULL)
			set->columns = foreach_delete_current(set->columns, cell);
	}

	/* A scan reads the filter under the session's settings. */
	if (saved != NULL)
		options->filter =
			SrFilterSql(SrFilterRestore(options->source, saved), NULL);

	/* It reads no keys, and would refuse to carry their fields. */
	options->carry = NIL;
	SrColumnSetDiscover(set, SR_SCAN_LATEST);
	options->carry = carry;
	options->filter = saved;
	AtEOXact_GUC(true, guc_level);
	return set->columns;
}

static bool
IsWanted(const SrColumn *column, List *wanted)
{
	ListCell *cell;

	foreach(cell, wanted)
	{
		const SrColumn *other = lfirst(cell);

		if (other->derived && other->typid == column->typid &&
			(strcmp(other->name, SrColumnFirstName(column)) == 0 ||
			 (column->path != NIL && SrSameNames(SrNameArray(other->path),
												 SrNameArray(column->path)))))
			return true;
	}
	return false;
}

/* The filter chooses only rows, and the free arguments choose nothing. */
static bool
MayChangeColumns(SrPipeline *old, SrPipeline *new)
{
	ListCell *cell;

	foreach(cell, SrPipelineChanges(old, new))
	{
		const SrMember *member = lfirst(cell);

		if (member->change != SR_CHANGES_FREELY &&
			strcmp(member->name, "filter") != 0)
			return true;
	}
	return false;
}

void
SrDropUnwantedColumns(SrPipeline *old, SrPipeline *new)
{
	bool same_root =
		list_length(SrPipelineRoot(old)) == list_length(SrPipelineRoot(new));
	SrColumnSet *set;
	List *wanted;
	ListCell *cell;

	if (old->column_set == NULL || !MayChangeColumns(old, new))
		return;

	/*
	 * Only a run can tell which columns a transform gives, so all of them stay.
	 */
	if (old->transform != NULL || new->transform != NULL)
	{
		set = SrStoredColumns(old);
		set->message = set->key = NULL;

		/* The table is empty, so the new query may give them any type. */
		foreach(cell, set->columns)
			((SrColumn *) lfirst(cell))->untyped = true;
		new->column_set = old->transform != NULL &&new->transform != NULL
							  ? SrColumnSetToJsonb(set)
							  : NULL;
		return;
	}

	wanted = same_root ? WantedColumns(new) : NIL;
	set = SrStoredColumns(old);
	foreach(cell, set->columns)
	{
		SrColumn *column = lfirst(cell);

		if (!column->derived || IsWanted(column, wanted) ||
			(same_root && SrFindName(new->target_key, column->name) >= 0))
			continue;
		SrSqlRun(psprintf("ALTER TABLE %s DROP COLUMN %s",
						  SrRelationName(old->target),
						  quote_identifier(column->name)),
				 NULL);
		set->columns = foreach_delete_current(set->columns, cell);
	}
	set->key = NULL;
	new->column_set = same_root ? SrColumnSetToJsonb(set) : NULL;
}
