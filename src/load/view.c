/*
 * view.c
 *		Typed views over a source.
 *
 * A view is plain SQL around sr_view_row, whose last arguments are constants
 * with all that it needs.  So the view has no state elsewhere, and is dumped,
 * renamed and dropped like any other.
 */
#include "postgres.h"

#include "catalog/namespace.h"
#include "catalog/pg_class.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"

#include "base/arguments.h"
#include "base/extension.h"
#include "base/saved.h"
#include "base/sql.h"
#include "decode/row_call.h"
#include "internals/postgres_version.h"
#include "load/discover.h"
#include "load/view_replace.h"
#include "table/ddl.h"
#include "table/filter.h"
#include "table/lookup.h"
#include "table/reader.h"

typedef struct ViewArguments
{
	char *target;
	bool replace;
	bool skip_bad_rows;
} ViewArguments;

static const SrMember view_members[] = {
	{SR_MEMBER(ViewArguments, target, TEXT), .required = true},
	{SR_MEMBER(ViewArguments, replace, BOOL)},
	{SR_MEMBER(ViewArguments, skip_bad_rows, BOOL)},
	{NULL},
};

typedef struct ViewCall
{
	SrColumnSet *set;
	SrColumnSource *sources;
	bool *unread;
} ViewCall;

/* Another record type may have landed since the view was made. */
static void
WarnOfNewType(SrColumnSet *set, const SrProducer *producer)
{
	MemoryContext caller = MemoryContextSwitchTo(set->context);

	SrRecordTypesAdd(&set->types, set->options, producer);
	MemoryContextSwitchTo(caller);
	SrRecordTypesReport(&set->types, set->options, false);
}

/* A conflict is refused whichever columns the query reads. */
static void
BindProducer(const SrProducer *producer, void *arg)
{
	ViewCall *call = arg;
	SrColumnSet *set = call->set;
	int count = list_length(set->columns);

	if (set->options->decode.record_type == NULL)
		WarnOfNewType(set, producer);
	if (SrColumnSetBind(set, producer, call->sources, count) == 0 &&
		set->options->fields == NIL &&
		!(SrTypeIsRecord(producer->type) && producer->type->nfields == 0))
		ereport(
			ERROR, errcode(ERRCODE_DATA_EXCEPTION),
			errmsg("no column of the view matches a field of \"%s\" (%s)",
				   SrTypeName(producer->type), producer->name),
			errhint(
				"Call sr_create_view with replace => true to give it columns for this schema."));

	for (int i = 0; i < count; i++)
	{
		if (call->unread[i])
			call->sources[i].mode = SR_COLUMN_UNREAD;
	}

	/* If all were left unread, the plan would match them by name. */
	if (count > 0 && memchr(call->unread, false, count) == NULL)
		call->sources[0].mode = SR_COLUMN_NONE;
}

static void
SetUpColumns(FunctionCallInfo fcinfo, SrDecoderSpec *spec,
			 SrColumnSource *sources, int count)
{
	SrSourceOptions *options =
		SrSourceOptionsFromJsonb(SrConstantJsonb(fcinfo, "options"));
	ViewCall *call = palloc(sizeof(ViewCall));
	ListCell *cell;

	SrSourceCheckRegistry(options);
	SrRecallReader(options);

	/* The view's own SQL carries the columns. */
	options->carry =
		list_difference_ptr(options->carry, SrCarriedColumns(options));
	call->set = SrColumnSetCreate(options, NIL);
	SrColumnSetRestore(call->set, SrConstantJsonb(fcinfo, "columns"));
	if (list_length(call->set->columns) != count)
		SrSavedInvalid("columns");

	call->sources = sources;
	call->unread = palloc(sizeof(bool) * count);
	foreach(cell, call->set->columns)
	{
		SrColumn *column = lfirst(cell);
		int i = foreach_current_index(cell);

		column->typid = TupleDescAttr(spec->desc, i)->atttypid;
		column->typmod = TupleDescAttr(spec->desc, i)->atttypmod;
		call->unread[i] = sources[i].mode == SR_COLUMN_UNREAD;
	}

	spec->options = &options->decode;
	spec->check_producer = BindProducer;
	spec->arg = call;
}

static void
SetUpCall(FunctionCallInfo fcinfo, SrDecoderSpec *spec, SrColumnSource *sources)
{
	SetUpColumns(fcinfo, spec, sources, spec->desc->natts);
}

/* All columns are read, so that every query skips the same rows. */
static void
SetUpTry(FunctionCallInfo fcinfo, SrDecoderSpec *spec, SrColumnSource *sources)
{
	int mark = spec->desc->natts - 1;

	if (mark < 0 || TupleDescAttr(spec->desc, mark)->atttypid != BOOLOID)
		SrSavedInvalid("columns");
	for (int i = 0; i <= mark; i++)
		sources[i] = (SrColumnSource){SR_COLUMN_NONE};
	SetUpColumns(fcinfo, spec, sources, mark);
}

SR_FUNCTION(sr_try_view_row);
Datum
sr_try_view_row(PG_FUNCTION_ARGS)
{
	static const SrRowFunction function = {.base_arg = -1,
										   .payload_arg = 0,
										   .header_arg = 1,
										   .marks_bad_rows = true,
										   .setup = SetUpTry};

	return SrRowCall(fcinfo, &function);
}

SR_FUNCTION(sr_view_row);
Datum
sr_view_row(PG_FUNCTION_ARGS)
{
	static const SrRowFunction function = {
		.base_arg = -1, .payload_arg = 0, .header_arg = 1, .setup = SetUpCall};

	return SrRowCall(fcinfo, &function);
}

static char *
JsonbLiteral(Jsonb *value)
{
	return quote_literal_cstr(
		JsonbToCString(NULL, &value->root, (int) VARSIZE(value)));
}

static char *
SourceColumn(const char *name)
{
	return name != NULL ? psprintf("s.%s", quote_identifier(name)) : "NULL";
}

/* Which of the source's rows have a message for the view */
static char *
MessageCondition(const SrSourceOptions *options)
{
	char *payload = SourceColumn(options->payload_column);

	if (options->decode.record_type == NULL &&
		options->decode.framing != SR_FRAMING_CONNECT_JSON)
		return psprintf("%s IS NOT NULL", payload);
	return psprintf(
		"%s.sr_view_takes(%s::pg_catalog.bytea, "
		"%s::pg_catalog.bytea, %s::pg_catalog.jsonb)",
		SrExtensionSchemaName(), payload,
		SrSchemaHeaderSql(options, SourceColumn(options->header_column)),
		JsonbLiteral(SrSourceOptionsToJsonb(options)));
}

/* Columns that a view of this name has already keep their places. */
static List *
OrderColumns(const SrColumnSet *set, Oid replaced)
{
	List *rest = SrColumnSetAll(set);
	List *columns = NIL;
	ListCell *cell;

	foreach(cell, OidIsValid(replaced) ? SrColumnNamesOf(replaced) : NIL)
	{
		int position = SrFindColumn(rest, lfirst(cell));

		if (position < 0)
			continue;
		columns = lappend(columns, list_nth(rest, position));
		rest = list_delete_nth_cell(rest, position);
	}
	return list_concat(columns, rest);
}

static char *
ViewQuery(const SrColumnSet *set, List *columns, bool skip_bad_rows)
{
	SrSourceOptions options = *set->options;
	char *payload = SourceColumn(options.payload_column);
	char *where;
	List *decoded = set->columns;
	StringInfoData sql;
	ListCell *cell;

	/* In the view's own SQL, PostgreSQL keeps track of what the filter uses. */
	options.filter = NULL;
	where = MessageCondition(&options);
	if (set->options->filter != NULL)
		where =
			psprintf("%s AND %s",
					 SrFilterSql(SrFilterParse(options.source,
											   set->options->filter, "filter"),
								 "s"),
					 where);

	initStringInfo(&sql);
	appendStringInfoString(&sql, "SELECT ");
	foreach(cell, columns)
		appendStringInfo(
			&sql, "%s%s.%s", foreach_current_index(cell) > 0 ? ", " : "",
			list_member_ptr(set->carried, lfirst(cell)) ? "s" : "d",
			quote_identifier(((SrColumn *) lfirst(cell))->name));
	appendStringInfo(&sql, " FROM %s s", SrRelationName(options.source));

	if (skip_bad_rows)
	{
		SrColumn *mark = palloc(sizeof(SrColumn));

		*mark = (SrColumn){.name = "is_bad", .typid = BOOLOID, .typmod = -1};
		for (int i = 2; SrFindColumn(decoded, mark->name) >= 0; i++)
			mark->name = psprintf("is_bad_%d", i);
		decoded = lappend(list_copy(decoded), mark);
		where = psprintf("%s AND d.%s IS NULL", where, mark->name);
	}

	/* With arguments of exact types, no other function can be a better fit. */
	if (decoded != NIL)
		appendStringInfo(
			&sql,
			", LATERAL %s.%s("
			"%s::pg_catalog.bytea, %s::pg_catalog.bytea, "
			"%s::pg_catalog.jsonb, %s::pg_catalog.jsonb) AS d(%s)",
			SrExtensionSchemaName(),
			skip_bad_rows ? "sr_try_view_row" : "sr_view_row", payload,
			SrSchemaHeaderSql(&options, SourceColumn(options.header_column)),
			JsonbLiteral(SrSourceOptionsToJsonb(&options)),
			JsonbLiteral(SrColumnSetToJsonb(set)),
			SrColumnDefinitions(decoded));
	appendStringInfo(&sql, " WHERE %s", where);
	return sql.data;
}

SR_FUNCTION(sr_create_view_0_2);
Datum
sr_create_view_0_2(PG_FUNCTION_ARGS)
{
	ViewArguments arguments = {0};
	SrColumnSet *set = SrColumnSetCreate(
		SrSourceOptionsFromCall(fcinfo, view_members, &arguments), NIL);
	RangeVar *target = SrRangeVarParse(arguments.target);
	Oid replaced = InvalidOid;
	List *columns;
	char *query;
	char *name;
	StringInfoData sql;

	/* A view of a temporary table is temporary, unless it names a schema. */
	if (target->schemaname != NULL ||
		get_rel_persistence(set->options->source) != RELPERSISTENCE_TEMP)
		target = SrRangeVarQualify(target);
	name = SrRangeVarText(target);

	SrColumnSetDiscover(set, SR_SCAN_LATEST);
	SrColumnSetRequireProducer(set);
	SrRefuseRivalBodies(set);
	SrKeepReader(set->options);
	if (SrColumnSetAll(set) == NIL)
		ereport(ERROR, errcode(ERRCODE_INVALID_TABLE_DEFINITION),
				errmsg("no schema in %s has a field to make a column of",
					   SrRelationName(set->options->source)));

	initStringInfo(&sql);
	if (arguments.replace)
		replaced = SrLockViewToReplace(target);
	columns = OrderColumns(set, replaced);
	query = ViewQuery(set, columns, arguments.skip_bad_rows);
	if (OidIsValid(replaced))
		SrReplaceView(replaced, query, columns);
	else
		appendStringInfo(&sql,
						 "CREATE VIEW %s WITH (security_invoker = true) AS %s;",
						 name, query);
	SrAppendComments(&sql, set, "VIEW", name);
	SrSqlRun(sql.data, NULL);
	PG_RETURN_OID(RangeVarGetRelid(target, NoLock, false));
}
