/*
 * sql_send.c
 *		Running a statement on many given rows, where other servers take part.
 */
#include "postgres.h"

#include "utils/guc.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"
#include "utils/tuplestore.h"

#include "base/sql_send.h"

/* One column of the rows */
typedef struct Column
{
	const char *name;
	const char *type;
	bool as_text; /* there are no arrays of arrays */
	Oid array_type;
} Column;

static Column
DescribeColumn(Form_pg_attribute attribute)
{
	Oid type = getBaseType(attribute->atttypid);
	Oid array_type = get_array_type(type);

	return (Column){quote_identifier(NameStr(attribute->attname)),
					format_type_extended(type, -1,
										 FORMAT_TYPE_TYPEMOD_GIVEN |
											 FORMAT_TYPE_FORCE_QUALIFY),
					!OidIsValid(array_type),
					OidIsValid(array_type) ? array_type : TEXTARRAYOID};
}

static SrArg *
GatherArrays(EphemeralNamedRelation relation, const Column *columns, int count)
{
	SrArg *args = palloc0((count + 1) * sizeof(SrArg));
	StringInfoData sql;
	SrRows arrays;

	initStringInfo(&sql);
	for (int i = 0; i < count; i++)
		appendStringInfo(&sql, "%s pg_catalog.array_agg(%s::%s%s)",
						 i == 0 ? "SELECT" : ",", columns[i].name,
						 columns[i].type,
						 columns[i].as_text ? "::pg_catalog.text" : "");
	appendStringInfo(&sql, " FROM %s", relation->md.name);
	arrays =
		SrSqlExecute(&(SrStatement){.sql = sql.data, .relation = relation});
	for (int i = 0; i < count; i++)
		args[i] = (SrArg){SrRowsDatum(&arrays, 0, i), columns[i].array_type,
						  SrRowsIsNull(&arrays, 0, i)};
	return args;
}

/*
 * In FROM, unnest would take a value of a row type apart.  The casts stand by
 * themselves, or Citus would try to compute them, with unnest, as constants.
 * The volatile call has it compute the rows here and send them once to each
 * node, where it would otherwise send the arrays once for each shard.
 */
static char *
WithRows(const SrStatement *statement, const Column *columns, int count)
{
	StringInfoData sql;

	initStringInfo(&sql);
	appendStringInfo(&sql, "WITH %s AS MATERIALIZED (",
					 statement->relation->md.name);
	for (int i = 0; i < count; i++)
		appendStringInfo(&sql, "%s %s::%s", i == 0 ? "SELECT" : ",",
						 columns[i].name, columns[i].type);
	for (int i = 0; i < count; i++)
		appendStringInfo(&sql, "%s pg_catalog.unnest($%d) AS %s",
						 i == 0 ? " FROM (SELECT" : ",", i + 1,
						 columns[i].name);
	appendStringInfo(&sql, ") a WHERE pg_catalog.random() IS NOT NULL) %s",
					 statement->sql);
	return sql.data;
}

SrRows
SrSqlSend(const SrStatement *statement, TupleDesc as)
{
	MemoryContext scratch = AllocSetContextCreate(
		CurrentMemoryContext, "schema_registry arrays", ALLOCSET_DEFAULT_SIZES);
	MemoryContext caller = MemoryContextSwitchTo(scratch);
	Column *columns = palloc(as->natts * sizeof(Column));
	SrStatement sent = *statement;
	int level = NewGUCNestLevel();
	SrRows rows;

	/* Values may travel as text, which must mean the same on every server. */
	SrUseExactOutput();
	SrUseExactInput();

	for (int i = 0; i < as->natts; i++)
		columns[i] = DescribeColumn(TupleDescAttr(as, i));
	if (as->natts > 0)
	{
		sent.args = GatherArrays(statement->relation, columns, as->natts);
		sent.sql = WithRows(statement, columns, as->natts);
	}
	else
		sent.sql = psprintf(
			"WITH %s AS (SELECT FROM pg_catalog.generate_series(1, " INT64_FORMAT
			")) %s",
			statement->relation->md.name,
			tuplestore_tuple_count(statement->relation->reldata),
			statement->sql);
	sent.relation = NULL;
	MemoryContextSwitchTo(caller);
	rows = SrSqlExecute(&sent);
	AtEOXact_GUC(true, level);
	MemoryContextDelete(scratch);
	return rows;
}
