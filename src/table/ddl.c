/*
 * ddl.c
 *		Tables for column sets.  Statements run as the caller.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "access/table.h"
#include "access/toast_compression.h"
#include "catalog/namespace.h"
#include "catalog/pg_type.h"
#include "rewrite/rewriteHandler.h"
#include "utils/builtins.h"
#include "utils/guc.h"
#include "utils/lsyscache.h"
#include "utils/syscache.h"

#include "base/names.h"
#include "base/sql.h"
#include "internals/setting_origin.h"
#include "table/ddl.h"
#include "table/default.h"

/* The name is qualified only where the search path would not find it. */
static char *
TypeText(const SrColumn *column)
{
	return format_type_with_typemod(column->typid, column->typmod);
}

/*
 * The compression for columns that we make, or NULL for the server's default.
 * With pglz, compressing large values takes most of a load's time.  But whoever
 * has set the default, even to what it was, has made a choice.
 */
static const char *
ChooseCompression(void)
{
#ifdef USE_LZ4
	if (SrOriginOfSetting("default_toast_compression").source == PGC_S_DEFAULT)
		return "lz4";
#endif
	return NULL;
}

/* The compression may be NULL. */
static char *
Definition(const SrColumn *column, const char *compression)
{
	StringInfoData sql;

	initStringInfo(&sql);
	appendStringInfo(&sql, "%s %s", quote_identifier(column->name),
					 TypeText(column));
	if (compression != NULL && TypeIsToastable(column->typid))
		appendStringInfo(&sql, " COMPRESSION %s", compression);
	if (column->default_text != NULL)
		appendStringInfo(&sql, " DEFAULT %s",
						 quote_literal_cstr(column->default_text));
	return sql.data;
}

char *
SrColumnDefinition(const SrColumn *column)
{
	return Definition(column, NULL);
}

static void
AppendColumnComment(StringInfo sql, const SrColumn *column,
					const char *relation)
{
	if (column->doc != NULL)
		appendStringInfo(sql, "\nCOMMENT ON COLUMN %s.%s IS %s;", relation,
						 quote_identifier(column->name),
						 quote_literal_cstr(column->doc));
}

void
SrAppendComments(StringInfo sql, const SrColumnSet *set, const char *kind,
				 const char *relation)
{
	ListCell *cell;

	if (set->doc != NULL)
		appendStringInfo(sql, "\nCOMMENT ON %s %s IS %s;", kind, relation,
						 quote_literal_cstr(set->doc));
	foreach(cell, set->columns)
		AppendColumnComment(sql, lfirst(cell), relation);
}

static char *
Definitions(List *columns, const char *compression)
{
	StringInfoData sql;
	ListCell *cell;

	initStringInfo(&sql);
	foreach(cell, columns)
		appendStringInfo(&sql, "%s\n    %s", sql.len > 0 ? "," : "",
						 Definition(lfirst(cell), compression));
	return sql.data;
}

char *
SrColumnDefinitions(List *columns)
{
	return Definitions(columns, NULL);
}

static char *
TableDdl(const SrColumnSet *set, const RangeVar *target,
		 const char *compression)
{
	char *name = SrRangeVarText(target);
	StringInfoData sql;

	initStringInfo(&sql);
	appendStringInfo(&sql, "CREATE TABLE %s (%s\n);", name,
					 Definitions(SrColumnSetAll(set), compression));
	SrAppendComments(&sql, set, "TABLE", name);
	return sql.data;
}

char *
SrTableDdl(const SrColumnSet *set, const RangeVar *target)
{
	return TableDdl(set, target, NULL);
}

static void
MarkInTable(SrColumnSet *set)
{
	ListCell *cell;

	foreach(cell, SrColumnSetAll(set))
	{
		SrColumn *column = lfirst(cell);

		column->in_table = true;
		column->widened = false;
		column->former_name = NULL;
	}
	set->twins = NIL;
}

Oid
SrCreateTable(SrColumnSet *set, const RangeVar *target)
{
	RangeVar *qualified = SrRangeVarQualify(target);

	SrSqlRun(TableDdl(set, qualified, ChooseCompression()), NULL);
	MarkInTable(set);
	return RangeVarGetRelid(qualified, NoLock, false);
}

/* A column's default as a literal, or NULL unless it is a constant */
static const char *
ConstantDefault(Oid table, AttrNumber number)
{
	Relation relation = table_open(table, AccessShareLock);
	Const *value = (Const *) build_column_default(relation, number);

	table_close(relation, NoLock);
	if (value == NULL || !IsA(value, Const) || value->constisnull)
		return NULL;
	return quote_literal_cstr(SrExactText(value->consttype, value->constvalue));
}

/* A change of type makes a column forget its compression, so set it again. */
static void
AppendCompression(StringInfo actions, const SrColumn *column, Oid table,
				  const char *compression)
{
	HeapTuple tuple = SearchSysCacheCopyAttName(table, column->name);
	Form_pg_attribute old;

	if (!HeapTupleIsValid(tuple))
		elog(ERROR, "cache lookup failed for column \"%s\"", column->name);
	old = (Form_pg_attribute) GETSTRUCT(tuple);
	if (CompressionMethodIsValid(old->attcompression))
		compression = GetCompressionMethodName(old->attcompression);
	else if (TypeIsToastable(old->atttypid))
		compression = NULL;
	if (compression != NULL && TypeIsToastable(column->typid))
		appendStringInfo(actions, ", ALTER COLUMN %s SET COMPRESSION %s",
						 quote_identifier(column->name), compression);
}

/*
 * In a double precision column, a message's float has its shortest digits, such
 * as 0.1.  A cast would make 0.10000000149011612 of those that came earlier.
 */
static void
AppendWidening(StringInfo actions, const SrColumn *column, Oid table)
{
	const char *name = quote_identifier(column->name);
	AttrNumber number = get_attnum(table, column->name);
	Oid old_type = get_atttype(table, number);
	bool was_real = old_type == FLOAT4OID || old_type == FLOAT4ARRAYOID;
	const char *literal = was_real ? ConstantDefault(table, number) : NULL;

	appendStringInfo(actions, "ALTER COLUMN %s TYPE %s USING %s%s::%s", name,
					 TypeText(column), name,
					 was_real ? "::pg_catalog.text" : "", TypeText(column));
	if (literal != NULL)
		appendStringInfo(actions, ", ALTER COLUMN %s SET DEFAULT %s", name,
						 literal);
}

static void
AppendAction(StringInfo actions, const SrColumn *column, Oid table,
			 const char *compression)
{
	if (actions->len > 0)
		appendStringInfoString(actions, ", ");
	if (!column->in_table)
	{
		appendStringInfo(actions, "ADD COLUMN %s",
						 Definition(column, compression));
		return;
	}

	ereport(NOTICE, errmsg("changing column \"%s\" of %s to type %s for %s",
						   column->name, SrRelationName(table),
						   TypeText(column), column->schema));
	AppendWidening(actions, column, table);
	AppendCompression(actions, column, table, compression);
}

static void
Rename(const char *table, const char *from, const char *to)
{
	SrSqlRun(psprintf("ALTER TABLE %s RENAME %s TO %s", table,
					  quote_identifier(from), quote_identifier(to)),
			 NULL);
}

/* Columns may be swapping names, so each first takes one that is free. */
static void
RenameColumns(const SrColumnSet *set, const char *table)
{
	List *columns = list_copy(set->columns);
	ListCell *cell;

	foreach(cell, set->provisional ? set->twins : NIL)
	{
		SrColumn *other = ((SrTwins *) lfirst(cell))->other;

		if (other->former_name == NULL)
			other->former_name = other->name;
		other->name = psprintf("Twin %d", foreach_current_index(cell));
		columns = lappend(columns, other);
	}
	for (int round = 0; round < 2; round++)
	{
		foreach(cell, columns)
		{
			SrColumn *column = lfirst(cell);
			char *spare = psprintf("Renamed %d", foreach_current_index(cell));

			if (column->former_name != NULL)
				Rename(table, round == 0 ? column->former_name : spare,
					   round == 0 ? spare : column->name);
		}
	}
}

/*
 * Each row has the field in one of the two columns.  In the other it has NULL
 * or, if that is the caller's, perhaps its default.
 */
static void
JoinTwins(const SrColumnSet *set, const SrTwins *twins, const char *table)
{
	bool swap = !twins->kept->derived || twins->kept->default_text != NULL;
	const char *first =
		quote_identifier((swap ? twins->other : twins->kept)->name);
	const char *second =
		quote_identifier((swap ? twins->kept : twins->other)->name);
	char *value = psprintf("coalesce(%s, %s)", first, second);

	SrSqlRun(psprintf("UPDATE %s SET %s = %s, %s = %s WHERE %s IS NOT NULL",
					  table, first, value, second, value, value),
			 NULL);
	if (set->provisional)
		SrSqlRun(psprintf("ALTER TABLE %s DROP %s", table,
						  quote_identifier(twins->other->name)),
				 NULL);
}

void
SrAlterTable(SrColumnSet *set, Oid table)
{
	char *name = SrRelationName(table);
	StringInfoData actions;
	StringInfoData comments;
	const char *compression = ChooseCompression();
	ListCell *cell;

	RenameColumns(set, name);
	initStringInfo(&actions);
	initStringInfo(&comments);
	foreach(cell, SrColumnSetAll(set))
	{
		SrColumn *column = lfirst(cell);

		if (!column->in_table || column->widened)
			AppendAction(&actions, column, table, compression);
		if (!column->in_table)
			AppendColumnComment(&comments, column, name);
	}
	if (actions.len > 0)
	{
		int level = NewGUCNestLevel();

		/* AppendWidening needs all of a float's digits. */
		SrSetLocally("extra_float_digits", "1");
		SrSqlRunScript(psprintf("ALTER TABLE %s %s;%s", name, actions.data,
								comments.data));
		AtEOXact_GUC(true, level);
	}
	foreach(cell, set->twins)
		JoinTwins(set, lfirst(cell), name);
	MarkInTable(set);
}
