/*
 * target_key.c
 *		Which of the target's columns identify a row.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "catalog/pg_class.h"
#include "catalog/pg_type.h"
#include "miscadmin.h"
#include "utils/acl.h"
#include "utils/lsyscache.h"
#include "utils/syscache.h"

#include "base/sql.h"
#include "internals/postgres_version.h"
#include "pipeline/history/key_types.h"
#include "pipeline/sink/output.h"
#include "pipeline/sink/sharded.h"
#include "pipeline/sink/target_key.h"
#include "table/ddl.h"
#include "table/lookup.h"
#include "table/source.h"
#include "type/column.h"
#include "type/field_search.h"

static void pg_attribute_cold
RefuseArguments(const char *message, const char *hint)
{
	ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
			errmsg_internal("%s", message), errhint("%s", hint));
}

void
SrCheckFramedKey(const SrPipeline *pipeline)
{
	Oid source = pipeline->options->source;

	if (pipeline->key_format != SR_KEY_PLAIN &&
		pipeline->key_format != SR_KEY_AUTO &&
		(pipeline->key_column == NULL ||
		 getBaseType(SrRequireColumn(source, pipeline->key_column)->typid) !=
			 BYTEAOID))
		RefuseArguments(
			pipeline->key_format == SR_KEY_FRAMED
				? "framed keys need a key_column of type bytea"
				: "this key_format needs a key_column of type bytea",
			"Name the column that holds the Kafka key.");
}

void
SrTargetKeyCheck(SrPipeline *pipeline)
{
	SrCheckFramedKey(pipeline);
	if (pipeline->key_column != NULL && !SrKeyIsDecoded(pipeline->key_format) &&
		list_length(pipeline->target_key) > 1)
		RefuseArguments(
			"a plain key fills one column, but target_key names several",
			"Pass key_format => 'framed', or leave out key_column (for a topic, pass key_column => '') to take the key from the message.");

	if (pipeline->key_column == NULL && pipeline->target_key == NIL)
	{
		if (OidIsValid(pipeline->target))
			pipeline->target_key = SrPrimaryKeyOf(pipeline->target);
		if (pipeline->target_key == NIL)
			RefuseArguments(
				"an upsert needs a key",
				"Pass key_column or target_key, or give the target a primary key.");
	}
	pipeline->target_key_given = pipeline->target_key != NIL;
}

/* For each name, the position of the record's field that it matches, or -1 */
static int *
MatchFields(const SrType *record, List *names)
{
	int count = list_length(names);
	const char **wanted = palloc(count * sizeof(char *));
	List **paths = palloc0(count * sizeof(List *));
	int *fields = palloc(count * sizeof(int));

	for (int i = 0; i < count; i++)
		wanted[i] = list_nth(names, i);
	SrMatchColumns(record, count, wanted, paths);
	for (int i = 0; i < count; i++)
	{
		char *field = list_length(paths[i]) == 1 ? linitial(paths[i]) : NULL;

		fields[i] =
			field ? SrTypeFindField(record, field, (int) strlen(field)) : -1;
	}
	return fields;
}

/* A column for each field: one that the table has, or a new one */
static List *
NamesForRecord(const SrTargetTable *target, const SrType *record)
{
	Oid table = target->pipeline->target;
	List *existing = SrColumnNamesOf(table);
	int *fields = MatchFields(record, existing);
	List *names = NIL;

	for (int field = 0; field < SrKeyFieldCount(record); field++)
	{
		List *path = list_make1(pstrdup(record->fields[field].name));
		char *name = SrColumnName(path, false);
		SrColumn *decoded = SrColumnOfField(target->set, linitial(path));

		if (SrFindName(names, name) >= 0 || SrHasColumn(table, name))
			name = SrColumnName(path, true);
		if (decoded != NULL && SrFindName(names, decoded->name) < 0)
			name = decoded->name;
		for (int i = 0; i < list_length(existing); i++)
		{
			if (fields[i] == field)
				name = list_nth(existing, i);
		}
		names = lappend(names, name);
	}
	return names;
}

static List *
NamesForScalar(const SrTargetTable *target, const SrType *framed)
{
	const SrPipeline *pipeline = target->pipeline;
	char *name = pipeline->key_column;
	List *primary_key = SrPrimaryKeyOf(pipeline->target);

	/* A carried copy of a framed key holds the frame, not the value. */
	if (pipeline->key_format != SR_KEY_PLAIN &&
		SrFindName(pipeline->options->carry, name) >= 0)
		name = SrColumnName(list_make1(name), true);

	/* Unless the name was reserved, a field may have come first. */
	else if (SrFindName(target->set->reserved, name) < 0)
	{
		if (SrColumnOfField(target->set, name) != NULL)
			name = SrColumnName(list_make1(name), true);
		else
			target->set->reserved = lappend(target->set->reserved, name);
	}

	/* An object without a schema has a member for each of the key's columns. */
	if (framed != NULL && framed->schemaless && primary_key != NIL)
		return primary_key;
	if (!SrHasColumn(pipeline->target, name) && list_length(primary_key) == 1)
		return primary_key;
	return list_make1(name);
}

/* Returns false if only messages yet to come can tell the column's type. */
static bool
FindType(const SrTargetTable *target, const SrType *framed, SrColumn *column)
{
	const SrPipeline *pipeline = target->pipeline;

	if (framed != NULL && SrTypeIsRecord(framed))
	{
		int field = MatchFields(framed, list_make1(column->name))[0];

		if (field >= 0)
		{
			SrColumnType(framed->fields[field].type, &column->typid,
						 &column->typmod);
			return true;
		}
	}
	else if (framed != NULL && list_length(pipeline->target_key) == 1)
	{
		SrColumnType(framed, &column->typid, &column->typmod);
		return true;
	}
	else if (pipeline->key_column != NULL &&
			 !SrKeyIsDecoded(pipeline->key_format) &&
			 (!pipeline->target_key_given || target->set->columns != NIL))
	{
		Form_pg_attribute key = TupleDescAttr(target->source_desc, target->key);
		bool is_integer = pipeline->key_format == SR_KEY_INTEGER;

		column->typid = is_integer ? INT8OID : key->atttypid;
		column->typmod = is_integer ? -1 : key->atttypmod;
		return true;
	}

	if (target->set->columns != NIL &&
		(framed != NULL || pipeline->key_column == NULL))
		ereport(
			ERROR, errcode(ERRCODE_UNDEFINED_COLUMN),
			errmsg(
				"key column \"%s\" of pipeline \"%s\" is neither a column of %s nor a field",
				column->name, pipeline->name,
				SrRelationName(pipeline->target)));
	return false;
}

/* A rebuild with another key must be able to take it back. */
static void
NotePrimaryKey(SrPipeline *pipeline)
{
	ListCell *cell;

	pipeline->made_primary_key = pipeline->target_key;
	pipeline->made_not_null = NIL;
	foreach(cell, pipeline->target_key)
	{
		HeapTuple column =
			SearchSysCacheAttName(pipeline->target, lfirst(cell));

		if (!HeapTupleIsValid(column))
			elog(ERROR, "cache lookup failed for column \"%s\"",
				 (char *) lfirst(cell));
		if (!((Form_pg_attribute) GETSTRUCT(column))->attnotnull)
			pipeline->made_not_null =
				lappend(pipeline->made_not_null, lfirst(cell));
		ReleaseSysCache(column);
	}
	SrPipelineUpdate(pipeline);
}

/*
 * The index is not always unique.  On a partitioned table it would have to hold
 * the partition key, and a table with another primary key may have rows from
 * elsewhere that share our key.
 */
static void
EnsureIndex(SrPipeline *pipeline, bool one_row_each)
{
	Oid table = pipeline->target;
	List *key = pipeline->target_key;
	SrKeyCover cover = SrBestKeyCover(table, key);
	bool primary;

	/* With an index on a part of the key, a run is slow but need not stop. */
	if (cover == SR_COVERS_ALL ||
		(cover == SR_COVERS_PART &&
		 !object_ownercheck(RelationRelationId, table, GetUserId())))
		return;
	primary = one_row_each && cover == SR_COVERS_NONE &&
			  get_rel_relkind(table) == RELKIND_RELATION &&
			  SrPrimaryKeyOf(table) == NIL;
	if (primary)
		NotePrimaryKey(pipeline);
	SrSqlRun(psprintf(primary ? "ALTER TABLE %s ADD PRIMARY KEY (%s)"
							  : "CREATE INDEX ON %s (%s)",
					  SrRelationName(table), SrQuotedNames(key)),
			 NULL);
}

static bool
CompleteKey(SrTargetTable *target, const SrType *framed)
{
	SrPipeline *pipeline = target->pipeline;
	ListCell *cell;

	if (pipeline->target_key == NIL)
	{
		if (framed != NULL && SrTypeIsRecord(framed))
			pipeline->target_key = NamesForRecord(target, framed);
		else if (framed != NULL || !SrKeyIsDecoded(pipeline->key_format))
			pipeline->target_key = NamesForScalar(target, framed);
		if (pipeline->target_key == NIL)
			return false;
		SrPipelineUpdate(pipeline);
	}

	foreach(cell, pipeline->target_key)
	{
		SrColumn *column;

		if (SrHasColumn(pipeline->target, lfirst(cell)))
			continue;

		column = palloc(sizeof(SrColumn));
		*column = (SrColumn){.name = lfirst(cell), .in_table = true};
		if (!FindType(target, framed, column))
			return false;
		SrSqlRun(psprintf("ALTER TABLE %s ADD COLUMN %s",
						  SrRelationName(pipeline->target),
						  SrColumnDefinition(column)),
				 NULL);
		target->set->spare = lappend(target->set->spare, column);
	}

	SrCheckShardedTarget(pipeline);
	EnsureIndex(pipeline, true);
	return true;
}

/* The query has given the table the key's columns. */
static bool
CompleteOutputKey(const SrTargetTable *target)
{
	if (target->output->key_in_table == NIL)
		return false;
	SrCheckShardedTarget(target->pipeline);
	EnsureIndex(target->pipeline, target->output->transform->gives_one_row);
	return true;
}

void
SrTargetKeyComplete(SrTargetTable *target, const SrType *framed)
{
	MemoryContext caller;

	if (target->has_key)
		return;
	caller = MemoryContextSwitchTo(target->context);
	target->has_key = target->output != NULL ? CompleteOutputKey(target)
											 : CompleteKey(target, framed);
	if (target->has_key)
		target->desc = NULL;
	if (target->has_key && SrNoteKeyTypes(target->pipeline, false))
		SrPipelineUpdate(target->pipeline);
	MemoryContextSwitchTo(caller);
}

bool
SrFailUntypedKey(SrError *error)
{
	SrFail(error, SR_ERRCODE_UNTYPED_KEY,
		   "no message has given the key's columns their types yet");
	return SrErrorHint(error,
					   "The run that loads such a message retries this one.");
}
