/*
 * view_replace.c
 *		Giving a view another query, with as little else changed as may be.
 */
#include "postgres.h"

#include "catalog/namespace.h"
#include "catalog/pg_class.h"
#include "commands/tablecmds.h"
#include "utils/lsyscache.h"

#include "base/catalog.h"
#include "base/names.h"
#include "load/view_replace.h"
#include "table/lookup.h"

Oid
SrLockViewToReplace(const RangeVar *name)
{
	Oid view =
		RangeVarGetRelidExtended(name, AccessExclusiveLock, RVR_MISSING_OK,
								 RangeVarCallbackOwnsRelation, NULL);

	if (OidIsValid(view) && get_rel_relkind(view) != RELKIND_VIEW)
		ereport(ERROR, errcode(ERRCODE_WRONG_OBJECT_TYPE),
				errmsg("%s is not a view", SrRelationName(view)));
	return view;
}

/*
 * CREATE OR REPLACE VIEW can only add columns.  Returns one that it cannot
 * keep, or NULL.
 */
static char *
ChangedColumn(Oid view, List *columns)
{
	ListCell *cell;

	foreach(cell, SrColumnNamesOf(view))
	{
		SrColumn *old = SrRequireColumn(view, lfirst(cell));
		int position = SrFindColumn(columns, old->name);
		SrColumn *new = position >= 0 ? list_nth(columns, position) : NULL;

		if (new == NULL || new->typid != old->typid ||
			new->typmod != old->typmod)
			return old->name;
	}
	return NULL;
}

static char *
OneText(const char *sql, const SrArg *args)
{
	SrRows rows = SrCatalogReadLatest(sql, args);

	return SrRowsText(&rows, 0, 0);
}

static char *
OptionsClause(Oid view)
{
	return OneText(
		"SELECT coalesce('WITH (' || string_agg(format('%I = %L', option_name,"
		" option_value), ', ') || ')', '') "
		"FROM pg_class, pg_options_to_table(reloptions) WHERE oid = $1",
		SR_ARGS(SrOidArg(view)));
}

static SrArg
ColumnNamesArg(List *columns)
{
	List *names = NIL;
	ListCell *cell;

	foreach(cell, columns)
		names = lappend(names, ((SrColumn *) lfirst(cell))->name);
	return SrDatumArg(TEXTARRAYOID, PointerGetDatum(SrNameArray(names)));
}

/* The statements that give a new view this one's owner and privileges */
static char *
RightsSql(Oid view, List *columns)
{
	return OneText(
		"SELECT format('ALTER VIEW %s OWNER TO %s;', $2, relowner::regrole) ||"
		" coalesce((SELECT string_agg(format('GRANT %s %s ON %s TO %s %s;',"
		" privilege_type, list, $2,"
		" coalesce(nullif(grantee, 0)::regrole::text, 'PUBLIC'),"
		" CASE WHEN is_grantable THEN 'WITH GRANT OPTION' END), '')"
		" FROM (SELECT '', coalesce(relacl, acldefault('r', relowner))"
		" UNION ALL SELECT format('(%I)', attname), attacl FROM pg_attribute"
		" WHERE attrelid = $1 AND attname::text = ANY ($3)) g (list, acl),"
		" aclexplode(acl)), '') "
		"FROM pg_class WHERE oid = $1",
		SR_ARGS(SrOidArg(view), SrTextArg(SrRelationName(view)),
				ColumnNamesArg(columns)));
}

/* The same for its triggers, rules, defaults and comments */
static char *
AttachmentsSql(Oid view, List *columns)
{
	return OneText(
		"WITH kept AS (SELECT attname, attnum FROM pg_attribute"
		" WHERE attrelid = $1 AND attname::text = ANY ($3)) "
		"SELECT string_agg(statement, ';') FROM ("
		" SELECT format('COMMENT ON VIEW %s IS %L', $2, obj_description($1, 'pg_class'))"
		" UNION ALL SELECT format('COMMENT ON COLUMN %s.%I IS %L', $2, attname, comment)"
		" FROM kept, col_description($1, attnum) comment WHERE comment IS NOT NULL"
		" UNION ALL SELECT format('ALTER VIEW %s ALTER %I SET DEFAULT %s', $2, attname,"
		" pg_get_expr(adbin, $1)) FROM kept, pg_attrdef WHERE adrelid = $1 AND adnum = attnum"
		" UNION ALL SELECT format('%s; COMMENT ON TRIGGER %I ON %s IS %L',"
		" pg_get_triggerdef(oid), tgname, $2, obj_description(oid, 'pg_trigger'))"
		" FROM pg_trigger WHERE tgrelid = $1"
		" UNION ALL SELECT format('%s COMMENT ON RULE %I ON %s IS %L',"
		" pg_get_ruledef(oid), rulename, $2, obj_description(oid, 'pg_rewrite'))"
		" FROM pg_rewrite WHERE ev_class = $1 AND ev_type <> '1'"
		") s (statement)",
		SR_ARGS(SrOidArg(view), SrTextArg(SrRelationName(view)),
				ColumnNamesArg(columns)));
}

/* Default privileges must not bring back what was revoked on the old view. */
static char *
RevokeSql(const char *name)
{
	return OneText(
		"SELECT coalesce(string_agg(DISTINCT format('REVOKE ALL ON %s FROM %s;', $1,"
		" coalesce(nullif(grantee, 0)::regrole::text, 'PUBLIC')), ''), '') "
		"FROM pg_class, aclexplode(relacl) WHERE oid = $1::regclass",
		SR_ARGS(SrTextArg(name)));
}

static void
ExplainDrop(void *column)
{
	errcontext("replacing a view whose column \"%s\" goes or changes its type",
			   (char *) column);
}

void
SrReplaceView(Oid view, const char *query, List *columns)
{
	char *name = SrRelationName(view);
	char *create = psprintf("CREATE OR REPLACE VIEW %s %s AS %s", name,
							OptionsClause(view), query);
	ErrorContextCallback context = {error_context_stack, ExplainDrop,
									ChangedColumn(view, columns)};
	char *rights;
	char *attachments;

	if (context.arg == NULL)
	{
		SrSqlRun(create, NULL);
		return;
	}
	rights = RightsSql(view, columns);
	attachments = AttachmentsSql(view, columns);
	error_context_stack = &context;
	SrSqlRun(psprintf("DROP VIEW %s; %s; %s", name, create, attachments), NULL);
	error_context_stack = context.previous;
	SrSqlRun(psprintf("%s%s", RevokeSql(name), rights), NULL);
}
