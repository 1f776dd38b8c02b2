/*
 * transform.c
 *		Checking and planning a transform's query.
 *
 * The query may name a field that no schema so far has.  That is null, as it
 * would be for the same messages had a later schema been met first.
 */
#include "postgres.h"

#include "catalog/namespace.h"
#include "catalog/pg_class.h"
#include "executor/executor.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "parser/analyze.h"
#include "parser/parse_expr.h"
#include "parser/parser.h"
#include "tcop/tcopprot.h"
#include "utils/lsyscache.h"

#include "base/names.h"
#include "base/sql.h"
#include "pipeline/blame.h"
#include "pipeline/query_settings.h"
#include "pipeline/transform/transform.h"
#include "table/citus.h"
#include "table/lookup.h"

/*
 * The types that a missing field is tried with, until the query makes sense.
 * Mostly the first will do, with which the context decides, as for NULL.
 */
static const Oid guesses[] = {UNKNOWNOID,	 JSONBOID,	  TEXTARRAYOID,
							  NUMERICOID,	 INT4OID,	  TIMESTAMPTZOID,
							  JSONBARRAYOID, INT8ARRAYOID};

#define MAX_ANALYSES 500

/* What the query's text mentions */
typedef struct Mentions
{
	List *columns; /* C strings */
	bool has_star;
	bool has_indirection; /* such as (message).id */
	List *calls;		  /* FuncCalls */
} Mentions;

typedef struct Analysis
{
	SrTransform *transform;
	const SrColumnSet *set;
	List *guesses; /* for each of transform->missing, a position in guesses */
	int progress;  /* how many column references the parser got through */
	Bitmapset *missing_at; /* where the text has a missing field */
	Query *query;
} Analysis;

static void pg_attribute_cold
RefuseQuery(const char *reason)
{
	ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
			errmsg("transform must be one SELECT that only reads"),
			errdetail_internal("%s", reason));
}

static bool
Survey(Node *node, Mentions *mentions)
{
	if (node == NULL)
		return false;
	if (IsA(node, ParamRef))
		RefuseQuery("It has a parameter.");
	if (IsA(node, IntoClause))
		RefuseQuery("It has INTO.");
	if (IsA(node, LockingClause))
		RefuseQuery("It locks rows.");
	if (IsA(node, CommonTableExpr) &&
		!IsA(((CommonTableExpr *) node)->ctequery, SelectStmt))
		RefuseQuery("One of its WITH queries changes data.");

	mentions->has_indirection |= IsA(node, A_Indirection);
	if (IsA(node, FuncCall))
		mentions->calls = lappend(mentions->calls, node);
	if (IsA(node, ColumnRef))
	{
		Node *last = llast(((ColumnRef *) node)->fields);

		if (IsA(last, String))
			mentions->columns = lappend(mentions->columns, strVal(last));
		else
			mentions->has_star = true;
	}
	return raw_expression_tree_walker(node, Survey, mentions);
}

static RawStmt *
Parse(const SrPipeline *pipeline, Mentions *mentions)
{
	List *statements = raw_parser(pipeline->transform, RAW_PARSE_DEFAULT);
	RawStmt *statement;

	if (list_length(statements) != 1)
		RefuseQuery(psprintf("It has %d statements.", list_length(statements)));
	statement = linitial(statements);
	if (!IsA(statement->stmt, SelectStmt))
		RefuseQuery("It is another kind of statement.");
	*mentions = (Mentions){0};
	Survey(statement->stmt, mentions);
	return statement;
}

bool
SrTransformMentions(const SrPipeline *pipeline, const char *name)
{
	SrTransformScope scope;
	Mentions mentions;

	SrTransformEnter(pipeline, &scope);
	Parse(pipeline, &mentions);
	SrTransformLeave(&scope);
	return name == NULL ? mentions.has_star
						: SrFindName(mentions.columns, name) >= 0;
}

/* Put "message AS NOT MATERIALIZED (SELECT $1 AS a, ...)" first in its WITH. */
static void
AddMessage(SelectStmt *select, TupleDesc message)
{
	CommonTableExpr *cte = makeNode(CommonTableExpr);
	SelectStmt *row = makeNode(SelectStmt);

	for (int i = 0; i < message->natts; i++)
	{
		ResTarget *column = makeNode(ResTarget);
		ParamRef *value = makeNode(ParamRef);

		value->number = i + 1;
		value->location = column->location = -1;
		column->name = NameStr(TupleDescAttr(message, i)->attname);
		column->val = (Node *) value;
		row->targetList = lappend(row->targetList, column);
	}
	cte->ctename = SR_MESSAGE_NAME;
	cte->ctematerialized = CTEMaterializeNever;
	cte->ctequery = (Node *) row;
	cte->location = -1;
	if (select->withClause == NULL)
		select->withClause = makeNode(WithClause);
	select->withClause->ctes = lcons(cte, select->withClause->ctes);
}

static Node *
MakeParameter(int number, Oid typid, int32 typmod, Oid collation)
{
	Param *parameter = makeNode(Param);

	parameter->paramkind = PARAM_EXTERN;
	parameter->paramid = number;
	parameter->paramtype = typid;
	parameter->paramtypmod = typmod;
	parameter->paramcollid = collation;
	parameter->location = -1;
	return (Node *) parameter;
}

static Node *
ResolveParameter(ParseState *state, ParamRef *reference)
{
	Analysis *analysis = state->p_ref_hook_state;
	Form_pg_attribute column =
		TupleDescAttr(analysis->transform->message, reference->number - 1);

	return MakeParameter(reference->number, column->atttypid, column->atttypmod,
						 column->attcollation);
}

/* Whether the message, or a subquery that may pass it on, is in sight */
static bool
MayMeanMessage(ParseState *state, List *fields)
{
	for (; state != NULL && list_length(fields) <= 2;
		 state = state->parentParseState)
	{
		ListCell *cell;

		foreach(cell, state->p_namespace)
		{
			RangeTblEntry *entry = ((ParseNamespaceItem *) lfirst(cell))->p_rte;

			if ((entry->rtekind == RTE_CTE || entry->rtekind == RTE_SUBQUERY) &&
				(list_length(fields) == 1 ||
				 strcmp(strVal(linitial(fields)), entry->eref->aliasname) == 0))
				return true;
		}
	}
	return false;
}

static Node *
MissingField(Analysis *analysis, char *name, int location)
{
	SrTransform *transform = analysis->transform;
	Const *null;
	Oid type;

	if (SrFindName(transform->missing, name) < 0)
	{
		transform->missing = lappend(transform->missing, name);
		analysis->guesses = lappend_int(analysis->guesses, 0);
	}
	type = guesses[list_nth_int(analysis->guesses,
								SrFindName(transform->missing, name))];
	null = makeNullConst(type, -1, get_typcollation(type));
	null->location = location;
	analysis->missing_at = bms_add_member(analysis->missing_at, location);
	return (Node *) null;
}

/* Gives a meaning to a name that the parser has found no column for. */
static Node *
ResolveColumn(ParseState *state, ColumnRef *reference, Node *found)
{
	Analysis *analysis = state->p_ref_hook_state;
	List *names = SrAttributeNames(analysis->transform->message);
	Node *last = llast(reference->fields);
	SrColumn *renamed;

	analysis->progress++;
	if (found != NULL || !IsA(last, String) ||
		SrFindName(names, strVal(last)) >= 0 ||
		!MayMeanMessage(state, reference->fields))
		return NULL;

	/* Which of a field's names its column has depends on what came first. */
	renamed = SrColumnOfField(analysis->set, strVal(last));
	if (renamed == NULL)
		return MissingField(analysis, strVal(last), reference->location);
	reference = (ColumnRef *) copyObjectImpl(reference);
	llast(reference->fields) = makeString(renamed->name);
	return transformExpr(state, (Node *) reference, state->p_expr_kind);
}

static void
SetHooks(ParseState *state, void *arg)
{
	state->p_paramref_hook = ResolveParameter;
	state->p_post_columnref_hook = ResolveColumn;
	state->p_ref_hook_state = arg;
}

static void
Analyze(void *arg)
{
	Analysis *analysis = arg;
	const SrPipeline *pipeline = analysis->transform->pipeline;
	Mentions mentions;
	RawStmt *statement = Parse(pipeline, &mentions);

	AddMessage((SelectStmt *) statement->stmt, analysis->transform->message);
	analysis->progress = 0;
	analysis->query = parse_analyze_withcb(statement, pipeline->transform,
										   SetHooks, analysis, NULL);
}

/* Whether other types for the message's columns might mend the error */
static bool
BlamesTypes(int sqlstate)
{
	return sqlstate == ERRCODE_UNDEFINED_FUNCTION ||
		   sqlstate == ERRCODE_AMBIGUOUS_FUNCTION ||
		   sqlstate == ERRCODE_DATATYPE_MISMATCH ||
		   sqlstate == ERRCODE_CANNOT_COERCE ||
		   sqlstate == ERRCODE_WRONG_OBJECT_TYPE ||
		   sqlstate == ERRCODE_INDETERMINATE_DATATYPE ||
		   sqlstate == ERRCODE_INVALID_TEXT_REPRESENTATION;
}

/*
 * Change one guess at a time, latest field first, and keep a change that gets
 * the parser further.  Returns NULL, or the error that it could not get past.
 */
static ErrorData *
AnalyzeWithGuesses(Analysis *analysis)
{
	ErrorData *error = SrAttempt(Analyze, analysis, BlamesTypes);
	int furthest = analysis->progress;
	int field = list_length(analysis->guesses) - 1;
	int guess = 0;

	for (int i = 0; error != NULL && field >= 0 && i < MAX_ANALYSES; i++)
	{
		int kept = list_nth_int(analysis->guesses, field);
		ErrorData *next;

		lfirst_int(list_nth_cell(analysis->guesses, field)) = guess++;
		next = SrAttempt(Analyze, analysis, BlamesTypes);
		if (next == NULL || analysis->progress > furthest)
		{
			error = next;
			furthest = analysis->progress;
			field = list_length(analysis->guesses) - 1;
			guess = 0;
			continue;
		}
		lfirst_int(list_nth_cell(analysis->guesses, field)) = kept;
		if (guess == lengthof(guesses))
		{
			field--;
			guess = 0;
		}
	}
	return error;
}

/* Citus leaves relationOids empty. */
static List *
TablesOf(const PlannedStmt *plan)
{
	List *tables = list_copy(plan->relationOids);
	ListCell *cell;

	foreach(cell, plan->rtable)
	{
		RangeTblEntry *entry = lfirst(cell);

		if (entry->rtekind == RTE_RELATION)
			tables = list_append_unique_oid(tables, entry->relid);
	}
	return tables;
}

/* What the target holds as a message is read depends on where batches end. */
static void
CheckTables(const SrTransform *transform)
{
	Oid target = transform->pipeline->target;
	List *written =
		OidIsValid(target) ? SrLockFamily(target, AccessShareLock) : NIL;
	ListCell *cell;

	foreach(cell, TablesOf(transform->plan))
	{
		if (list_member_oid(written, lfirst_oid(cell)))
			ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
					errmsg("transform cannot read its own target %s",
						   SrRelationName(target)));
		if (get_rel_persistence(lfirst_oid(cell)) == RELPERSISTENCE_TEMP)
			ereport(ERROR, errcode(ERRCODE_WRONG_OBJECT_TYPE),
					errmsg("transform cannot read temporary table \"%s\"",
						   get_rel_name(lfirst_oid(cell))));
		if (SrIsReadElsewhere(lfirst_oid(cell)))
			ereport(
				ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
				errmsg(
					"transform cannot read %s, which Citus keeps on other servers",
					SrRelationName(lfirst_oid(cell))),
				errdetail(
					"They would run the query, under their own settings."),
				errhint(
					"Use a reference table that the coordinator has a copy of, or look the value up in a PL/pgSQL function."));
	}
}

static void
CheckResultNames(const SrTransform *transform)
{
	List *names = NIL;
	ListCell *cell;

	foreach(cell, transform->columns)
	{
		char *name = ((SrResultColumn *) lfirst(cell))->name;

		if (strcmp(name, "?column?") == 0)
			ereport(ERROR, errcode(ERRCODE_INVALID_COLUMN_DEFINITION),
					errmsg("column %d of the transform has no name",
						   foreach_current_index(cell) + 1),
					errhint("Name it with AS."));
		if (SrFindName(names, name) >= 0)
			ereport(
				ERROR, errcode(ERRCODE_DUPLICATE_COLUMN),
				errmsg("transform returns column \"%s\" more than once", name),
				errhint("Give one of them another name with AS."));
		names = lappend(names, name);
	}
}

/*
 * The planner would evaluate what is made of a constant.  An error in that must
 * fail each message, as it does once the field is known, and not the query.
 */
static Node *
HideMissingFields(Node *node, Analysis *analysis)
{
	SrTransform *transform = analysis->transform;
	Const *null = (Const *) node;

	if (node == NULL)
		return NULL;
	if (IsA(node, Query))
		return (Node *) query_tree_mutator((Query *) node, HideMissingFields,
										   analysis, 0);
	if (!IsA(node, Const) || !null->constisnull || null->location < 0 ||
		!bms_is_member(null->location, analysis->missing_at))
		return expression_tree_mutator(node, HideMissingFields, analysis);
	transform->null_types = lappend_oid(transform->null_types, null->consttype);
	return MakeParameter(transform->message->natts +
							 list_length(transform->null_types),
						 null->consttype, null->consttypmod, null->constcollid);
}

static void
PlanQuery(Analysis *analysis)
{
	SrTransform *transform = analysis->transform;
	Query *query = analysis->query;

	SrTransformFindUses(transform, query);
	CheckResultNames(transform);
	query = (Query *) HideMissingFields((Node *) query, analysis);
	transform->plan = pg_plan_query(linitial(pg_rewrite_query(query)),
									transform->pipeline->transform, 0, NULL);
	CheckTables(transform);
#if PG_VERSION_NUM >= 160000
	ExecCheckPermissions(transform->plan->rtable, transform->plan->permInfos,
						 true);
#else
	ExecCheckRTPerms(transform->plan->rtable, true);
#endif
}

SrTransform *
SrTransformCreate(const SrPipeline *pipeline, const SrColumnSet *set,
				  TupleDesc message)
{
	SrTransform *transform = palloc(sizeof(SrTransform));
	Analysis analysis = {transform, set};
	SrTransformScope scope;
	ErrorData *error;

	*transform = (SrTransform){pipeline, message};
	SrTransformEnter(pipeline, &scope);
	error = AnalyzeWithGuesses(&analysis);
	if (error != NULL && transform->missing != NIL)
		error->hint = psprintf(
			"No schema so far has %s. If that is no mistake, say the type with a cast.",
			SrQuotedNames(transform->missing));
	if (error != NULL)
		ReThrowError(error);
	PlanQuery(&analysis);
	SrTransformLeave(&scope);
	return transform;
}

/* A function's name can be checked, though its arguments' types cannot. */
static void
CheckFunctionNames(List *calls)
{
	ListCell *cell;

	foreach(cell, calls)
	{
		List *name = lfirst_node(FuncCall, cell)->funcname;

		if (FuncnameGetCandidates(name, -1, NIL, false, false, false, true) ==
				NULL &&
			!OidIsValid(TypenameGetTypid(strVal(llast(name)))))
			ereport(
				ERROR, errcode(ERRCODE_UNDEFINED_FUNCTION),
				errmsg("function %s does not exist", NameListToString(name)));
	}
}

static void
CheckKeyIsReturned(const SrTransform *transform, const Mentions *mentions)
{
	List *names = list_copy(mentions->columns);
	ListCell *cell;

	foreach(cell, transform->columns)
		names = lappend(names, ((SrResultColumn *) lfirst(cell))->name);
	foreach(cell, mentions->has_star ? NIL : transform->pipeline->target_key)
	{
		if (SrFindName(names, lfirst(cell)) < 0)
			SrReportKeyNotReturned(lfirst(cell));
	}
}

void
SrReportKeyNotReturned(const char *name)
{
	ereport(
		ERROR, errcode(ERRCODE_UNDEFINED_COLUMN),
		errmsg(
			"transform does not return key column \"%s\" as the message has it",
			name),
		errdetail("A message's rows replace those that have its key."),
		errhint(
			"Select the column unchanged, or name the message's key in target_key."));
}

static void
AnalyzeForCheck(void *arg)
{
	Analysis *analysis = arg;

	if (AnalyzeWithGuesses(analysis) != NULL)
		analysis->query = NULL;
}

/* USING, or ORDER BY a position, may need a column that only a schema gives. */
static bool
BlamesColumns(int sqlstate)
{
	return sqlstate == ERRCODE_UNDEFINED_COLUMN ||
		   sqlstate == ERRCODE_INVALID_COLUMN_REFERENCE;
}

void
SrTransformCheck(SrPipeline *pipeline)
{
	SrColumnSet *set;
	SrTransform transform = {pipeline};
	Analysis analysis = {&transform};
	SrTransformScope scope;
	Mentions mentions;
	ErrorData *error;

	if (pipeline->transform == NULL)
		return;
	if (pipeline->transform_settings == NIL)
		pipeline->transform_settings = SrCurrentQuerySettings();
	analysis.set = set = SrColumnSetCreate(pipeline->options, NIL);
	transform.message = SrColumnsDesc(set->carried);

	SrTransformEnter(pipeline, &scope);
	Parse(pipeline, &mentions);
	CheckFunctionNames(mentions.calls);
	error = SrAttempt(AnalyzeForCheck, &analysis, BlamesColumns);

	/* An error that has a position is about a name that the user wrote. */
	if (error != NULL && error->sqlerrcode == ERRCODE_UNDEFINED_COLUMN &&
		error->internalpos > 0 && !mentions.has_indirection)
		ReThrowError(error);
	if (error == NULL && analysis.query != NULL)
	{
		PlanQuery(&analysis);
		if (pipeline->column_set == NULL)
			CheckKeyIsReturned(&transform, &mentions);
	}
	SrTransformLeave(&scope);
}
