/*
 * policy.c
 *		The source's row security, applied to copies of its rows.
 *
 * The trigger queues every row, and the original may be gone by the time of a
 * run.  So we take the conditions that the rewriter would add to a SELECT, and
 * test them on the copy.
 */
#include "postgres.h"

#include "access/table.h"
#include "funcapi.h"
#include "miscadmin.h"
#include "nodes/makefuncs.h"
#include "optimizer/optimizer.h"
#include "parser/analyze.h"
#include "rewrite/rowsecurity.h"
#include "tcop/tcopprot.h"
#include "utils/acl.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"
#include "utils/rls.h"
#include "utils/ruleutils.h"

#include "base/sql.h"
#include "pipeline/blame.h"
#include "pipeline/pipeline.h"
#include "pipeline/source/policy.h"
#include "pipeline/tables.h"
#include "table/source.h"

typedef struct Policy
{
	TupleDesc desc;
	SrUnpacker *unpacker;
	List *columns;	  /* the names of those that the conditions read */
	SrArg args[2];	  /* an array of rows, and the end of the list */
	SrStatement test; /* returns for each row whether it is visible */
} Policy;

/* The policies' conditions on the query's only table */
static Node *
PolicyConditions(const char *select)
{
	Query *query = parse_analyze_fixedparams(
		linitial_node(RawStmt, pg_parse_query(select)), select, NULL, 0, NULL);
	List *conditions;
	List *checks;
	bool has_row_security;
	bool has_sublinks;

	get_row_security_policies(query, linitial(query->rtable), 1, &conditions,
							  &checks, &has_row_security, &has_sublinks);
	return (Node *) make_ands_explicit(conditions);
}

static List *
ColumnsRead(Node *conditions, TupleDesc desc)
{
	List *names = NIL;
	ListCell *cell;

	foreach(cell, pull_vars_of_level(conditions, 0))
	{
		AttrNumber number = lfirst_node(Var, cell)->varattno;

		if (number == InvalidAttrNumber)
			return SrAttributeNames(desc);
		if (number > 0)
			names = lappend(names,
							NameStr(TupleDescAttr(desc, number - 1)->attname));
	}
	return names;
}

/* It leaves the other columns null, so that their values need not fit. */
static SrUnpacker *
UnpackerOf(TupleDesc desc, List *columns)
{
	TupleDesc read = CreateTupleDescCopy(desc);

	for (int i = 0; i < read->natts; i++)
	{
		Form_pg_attribute column = TupleDescAttr(read, i);

		if (SrFindName(columns, NameStr(column->attname)) < 0)
			column->attisdropped = true;
	}
	return SrUnpackerCreate(read);
}

static bool
AppliesTo(const RowSecurityPolicy *policy, Oid role)
{
	const Oid *roles = (const Oid *) ARR_DATA_PTR(policy->roles);

	if (policy->polcmd != '*' && policy->polcmd != ACL_SELECT_CHR)
		return false;
	for (int i = 0; i < ARR_DIMS(policy->roles)[0]; i++)
	{
		if (roles[i] == ACL_ID_PUBLIC || has_privs_of_role(role, roles[i]))
			return true;
	}
	return false;
}

void
SrPolicyCheck(Oid source, Oid role)
{
	Relation relation;
	ListCell *policies;
	ListCell *variables;

	if (!OidIsValid(role) ||
		check_enable_rls(source, role, true) != RLS_ENABLED)
		return;
	relation = table_open(source, AccessShareLock);
	foreach(policies, relation->rd_rsdesc->policies)
	{
		RowSecurityPolicy *policy = lfirst(policies);

		if (!AppliesTo(policy, role))
			continue;
		foreach(variables, pull_vars_of_level((Node *) policy->qual, 0))
		{
			AttrNumber number = lfirst_node(Var, variables)->varattno;

			if (number < 0)
				ereport(
					ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
					errmsg(
						"policy \"%s\" on a pipeline's source reads system column \"%s\"",
						policy->policy_name,
						get_attname(source, number, false)),
					errdetail("A queued row has no system columns."));
		}
	}
	table_close(relation, NoLock);
}

void *
SrPolicyCreate(Oid source)
{
	Relation relation = table_open(source, AccessShareLock);
	const char *alias = RelationGetRelationName(relation);
	char *select = psprintf("SELECT * FROM %s LIMIT 0", SrRelationName(source));
	Policy *policy = NULL;

	/* The statement is slow to plan, but it raises the usual error. */
	if (!SrMaySelectAll(source))
		SrSqlExecute(&(SrStatement){.sql = select, .access = SR_SQL_READ});

	if (check_enable_rls(source, InvalidOid, false) == RLS_ENABLED)
	{
		Node *conditions = PolicyConditions(select);

		SrPolicyCheck(source, GetUserId());
		policy = palloc0(sizeof(Policy));
		policy->desc = CreateTupleDescCopy(RelationGetDescr(relation));
		policy->columns = ColumnsRead(conditions, policy->desc);
		policy->unpacker = UnpackerOf(policy->desc, policy->columns);
		policy->args[0] = SrNullArg(get_array_type(policy->desc->tdtypeid));
		policy->test.args = policy->args;
		policy->test.access = SR_SQL_READ;
		policy->test.sql = psprintf(
			"SELECT EXISTS ("
			"SELECT FROM pg_catalog.unnest(ARRAY[queued.copy]) AS %s "
			"WHERE %s) "
			"FROM (SELECT pg_catalog.unnest($1) AS copy) AS queued",
			quote_identifier(alias),
			deparse_expression(conditions, deparse_context_for(alias, source),
							   true, false));
		SrSqlPrepare(&policy->test);
	}
	table_close(relation, NoLock);
	return policy;
}

void
SrCheckMayRead(Oid source)
{
	(void) SrPolicyCreate(source);
}

static const char *
MissingColumn(const Policy *policy, ArrayType *column_names)
{
	List *names = SrNameList(column_names);
	ListCell *cell;

	foreach(cell, policy->columns)
	{
		if (SrFindName(names, lfirst(cell)) < 0)
			return lfirst(cell);
	}
	return NULL;
}

/*
 * A policy may read a column that was added after a row was queued.  Treating
 * it as null would hide some rows wrongly and reveal others, so the row fails.
 */
static void
FailUndecidable(const Policy *policy, SrEvent *events, int count)
{
	const char *missing = NULL;

	for (int i = 0; i < count; i++)
	{
		ArrayType *names = events[i].packed.column_names;
		SrError error;

		if (i == 0 || names != events[i - 1].packed.column_names)
			missing = MissingColumn(policy, names);
		if (missing == NULL || events[i].outcome != SR_PENDING)
			continue;
		SrFail(
			&error, ERRCODE_UNDEFINED_COLUMN,
			"the source's row security reads column \"%s\", which the row did not have when it was queued",
			missing);
		SrErrorHint(
			&error,
			"Retry it while the pipeline has an owner who bypasses row security.");
		SrEventFail(&events[i], &error);
	}
}

typedef struct Test
{
	Policy *policy;
	SrEvent **events;
	Datum *rows;
	int count;
} Test;

static void
RunTest(void *arg)
{
	Test *test = arg;
	Policy *policy = test->policy;
	ArrayType *rows =
		construct_array(test->rows, test->count, policy->desc->tdtypeid, -1,
						false, TYPALIGN_DOUBLE);
	SrRows visible;

	policy->args[0] = SrDatumArg(policy->args[0].type, PointerGetDatum(rows));
	visible = SrSqlExecute(&policy->test);
	for (int i = 0; i < test->count; i++)
	{
		if (!SrRowsBool(&visible, i, 0))
			test->events[i]->outcome = SR_HIDDEN;
	}
}

/* If a condition raises an error for some row, then find that row. */
static void
TestRows(Test test)
{
	ErrorData *raised = SrAttempt(RunTest, &test, SrBlamesData);
	SrError error;

	if (raised != NULL && test.count > 1)
	{
		for (int i = 0; i < test.count; i++)
			TestRows((Test){test.policy, test.events + i, test.rows + i, 1});
	}
	else if (raised != NULL)
	{
		/* A run may quote the message to a role that must not see the row. */
		SrFail(&error, raised->sqlerrcode,
			   "the source's row security fails on the row");
		error.detail = raised->message;
		SrEventFail(test.events[0], &error);
	}
}

void
SrHideEvents(void *opened, SrEvent *events, int count)
{
	Policy *policy = opened;
	SrEvent *copies = palloc(count * sizeof(SrEvent));
	SrRow *rows = palloc(count * sizeof(SrRow));
	Test test = {policy, palloc(count * sizeof(SrEvent *)),
				 palloc(count * sizeof(Datum))};

	/* An event that has failed already may still have to be hidden. */
	for (int i = 0; i < count; i++)
	{
		copies[i] =
			(SrEvent){.packed = events[i].packed, .context = events[i].context};
		rows[i] = SrNullRow(policy->desc->natts);
	}
	FailUndecidable(policy, copies, count);
	SrUnpackEvents(policy->unpacker, copies, count, rows);
	for (int i = 0; i < count; i++)
	{
		if (copies[i].outcome != SR_PENDING)
			continue;
		test.events[test.count] = &copies[i];
		test.rows[test.count++] = HeapTupleGetDatum(
			heap_form_tuple(policy->desc, rows[i].values, rows[i].nulls));
	}
	if (test.count > 0)
		TestRows(test);

	for (int i = 0; i < count; i++)
	{
		const SrDeadLetter *why = copies[i].letter;

		if (copies[i].outcome == SR_HIDDEN)
			events[i].outcome = SR_HIDDEN;
		else if (why != NULL && events[i].outcome == SR_PENDING)
			SrEventFail(&events[i],
						&(SrError){why->sqlstate, why->message, why->detail,
								   why->hint, .offset = -1});
	}
}
