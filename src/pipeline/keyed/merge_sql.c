/*
 * merge_sql.c
 *		The text of the statements that join changes to a target's rows.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "utils/builtins.h"
#include "utils/typcache.h"

#include "internals/descriptor.h"
#include "pipeline/keyed/merge_sql.h"
#include "table/lookup.h"
#include "table/source.h"

static const char *
ColumnName(const SrTargetTable *target, int position)
{
	return NameStr(TupleDescAttr(target->desc, position)->attname);
}

TupleDesc
SrChangesDesc(List *attributes, const SrTargetShape *shape)
{
	attributes = SrAddAttribute(attributes, "action", INT4OID, -1);
	attributes = SrAddAttribute(attributes, "keep", BYTEAOID, -1);
	if (shape->has_many_rows || shape->is_sharded)
		attributes = SrAddAttribute(attributes, "number", INT4OID, -1);
	if (shape->has_many_rows && !shape->is_sharded)
	{
		attributes = SrAddAttribute(attributes, "relid", OIDOID, -1);
		attributes = SrAddAttribute(attributes, "tid", TIDOID, -1);
	}
	return SrBuildDesc(attributes);
}

char *
SrColumnsMatchSql(const SrTargetTable *target, List *positions)
{
	StringInfoData sql;
	ListCell *cell;

	initStringInfo(&sql);
	foreach(cell, positions)
	{
		int position = lfirst_int(cell);
		const char *name = ColumnName(target, position);
		Oid typid = SrRequireColumn(target->pipeline->target, name)->typid;
		Oid equals = lookup_type_cache(typid, TYPECACHE_EQ_OPR)->eq_opr;

		if (!OidIsValid(equals))
			ereport(
				ERROR, errcode(ERRCODE_UNDEFINED_FUNCTION),
				errmsg("key column \"%s\" has type %s, which has no equality",
					   name, format_type_be(typid)));
		if (sql.len > 0)
			appendStringInfoString(&sql, " AND ");
		generate_operator_clause(
			&sql, psprintf("t.%s", quote_identifier(name)), typid, equals,
			psprintf("s.c%d", position),
			TupleDescAttr(target->desc, position)->atttypid);
	}
	return sql.data;
}

char *
SrAssignmentsSql(const SrTargetTable *target, List *positions, bool keeps)
{
	StringInfo sql = makeStringInfo();
	const char *separator = "";
	ListCell *cell;

	foreach(cell, positions)
	{
		int i = lfirst_int(cell);
		const char *name = quote_identifier(ColumnName(target, i));

		appendStringInfo(sql, "%s%s = ", separator, name);
		if (keeps)
			appendStringInfo(
				sql,
				"CASE WHEN pg_catalog.get_byte(s.keep, %d)::pg_catalog.bool THEN t.%s ELSE ",
				i, name);
		appendStringInfo(sql, "s.c%d", i);

		/* A carried column has the source's type. */
		if (i < list_length(target->set->carried))
			appendStringInfo(
				sql, "::%s",
				format_type_extended(
					SrRequireColumn(target->pipeline->target,
									ColumnName(target, i))
						->typid,
					-1, FORMAT_TYPE_TYPEMOD_GIVEN | FORMAT_TYPE_FORCE_QUALIFY));
		if (keeps)
			appendStringInfoString(sql, " END");
		separator = ", ";
	}
	return sql->data;
}

char *
SrMergeSql(const SrTargetTable *target, const SrTargetShape *shape,
		   const char *condition, bool keeps)
{
	StringInfoData sql;

	initStringInfo(&sql);
	appendStringInfo(&sql,
					 "MERGE INTO %s AS t USING " SR_CHANGES " AS s ON %s"
					 " WHEN MATCHED AND s.action OPERATOR(pg_catalog.=) %d"
					 " THEN DELETE",
					 SrRelationName(target->pipeline->target), condition,
					 SR_MERGE_DELETE);
	if (shape->updated != NIL)
		appendStringInfo(&sql, " WHEN MATCHED THEN UPDATE SET %s",
						 SrAssignmentsSql(target, shape->updated, keeps));
	appendStringInfo(&sql,
					 " WHEN NOT MATCHED AND s.action OPERATOR(pg_catalog.=) %d"
					 " THEN INSERT (%s) OVERRIDING SYSTEM VALUE VALUES (",
					 SR_MERGE_WRITE,
					 SrQuotedNames(SrAttributeNames(target->desc)));
	for (int i = 0; i < target->desc->natts; i++)
		appendStringInfo(&sql, "%ss.c%d", i > 0 ? ", " : "", i);
	appendStringInfoChar(&sql, ')');
	return sql.data;
}

char *
SrFetchSql(const SrTargetTable *target, const char *condition)
{
	StringInfoData sql;

	initStringInfo(&sql);
	for (int i = 0; i < target->desc->natts; i++)
	{
		appendStringInfoString(&sql, i == 0 ? "SELECT " : ", ");
		if (i < list_length(target->set->carried))
			appendStringInfoString(&sql, "NULL");
		else
			appendStringInfo(&sql, "t.%s",
							 quote_identifier(ColumnName(target, i)));
	}
	appendStringInfo(&sql, " FROM " SR_CHANGES " AS s JOIN %s AS t ON %s",
					 SrRelationName(target->pipeline->target), condition);
	return sql.data;
}

char *
SrIdentityTestSql(const SrTargetTable *target, const SrTargetShape *shape,
				  const char *condition)
{
	StringInfoData sql;
	ListCell *cell;

	initStringInfo(&sql);
	appendStringInfo(&sql,
					 "SELECT FROM " SR_CHANGES " AS s JOIN %s AS t ON %s"
					 " WHERE s.action OPERATOR(pg_catalog.=) %d AND (false",
					 SrRelationName(target->pipeline->target), condition,
					 SR_MERGE_WRITE);
	foreach(cell, shape->identities)
		appendStringInfo(&sql, " OR t.%s OPERATOR(pg_catalog.<>) s.c%d",
						 quote_identifier(ColumnName(target, lfirst_int(cell))),
						 lfirst_int(cell));
	appendStringInfoString(&sql, ") LIMIT 1");
	return sql.data;
}

/* Rows in shards can be neither locked by a join, nor found by address. */
char *
SrLockSql(const SrTargetTable *target, const SrTargetShape *shape,
		  const char *condition)
{
	char *columns = SrQuotedNames(SrAttributeNames(target->desc));
	char *table = SrRelationName(target->pipeline->target);

	if (shape->is_sharded)
		return psprintf(
			"SELECT t.*, 0::pg_catalog.oid, '(0,0)'::pg_catalog.tid, s.number"
			" FROM " SR_CHANGES " AS s JOIN (SELECT %s FROM %s) t ON %s",
			columns, table, condition);
	return psprintf(
		"SELECT t.*, s.number FROM " SR_CHANGES " AS s, LATERAL"
		" (SELECT %s, tableoid, ctid FROM %s AS t WHERE %s FOR NO KEY UPDATE) t",
		columns, table, condition);
}
