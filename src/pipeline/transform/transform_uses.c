/*
 * transform_uses.c
 *		Working out what a transform does with each of the message's columns.
 *
 * This tells which result is the key, and which results can be left as they are
 * stored when a message lacks an unchanged value.  Only the outermost SELECT
 * list is followed.  Any other use of a column counts as deciding the rows.
 */
#include "postgres.h"

#include "nodes/nodeFuncs.h"
#include "parser/parsetree.h"

#include "pipeline/transform/transform.h"

typedef struct Uses
{
	const SrTransform *transform;
	List *queries; /* from the innermost one out */
	Bitmapset *columns;
	Bitmapset *entries; /* through which the outermost query reads them */
	bool reads_more;	/* than columns of the message */
} Uses;

/* The list starts with the query that has the entry. */
static bool
IsMessage(const RangeTblEntry *entry, List *queries)
{
	return entry->rtekind == RTE_CTE &&
		   entry->ctelevelsup == list_length(queries) - 1 &&
		   strcmp(entry->ctename, SR_MESSAGE_NAME) == 0;
}

/* What a column of a join or a grouping stands for; NIL for another entry */
static List *
AliasesOf(const RangeTblEntry *entry)
{
#if PG_VERSION_NUM >= 180000
	if (entry->rtekind == RTE_GROUP)
		return entry->groupexprs;
#endif
	return entry->joinaliasvars;
}

static bool FindUses(Node *node, Uses *uses);

static void
UseVariable(const Var *var, Uses *uses)
{
	List *inner = uses->queries;
	List *queries = list_copy_tail(inner, (int) var->varlevelsup);
	RangeTblEntry *entry =
		rt_fetch(var->varno, linitial_node(Query, queries)->rtable);
	List *aliases = AliasesOf(entry);

	if (aliases != NIL)
	{
		uses->queries = queries;
		FindUses(var->varattno > 0 ? list_nth(aliases, var->varattno - 1)
								   : (void *) aliases,
				 uses);
		uses->queries = inner;
	}
	else if (!IsMessage(entry, queries))
		uses->reads_more = true;
	else
	{
		uses->entries = bms_add_member(uses->entries, var->varno);
		uses->columns =
			var->varattno > 0
				? bms_add_member(uses->columns, var->varattno - 1)
				: bms_add_range(uses->columns, 0,
								uses->transform->message->natts - 1);
	}
}

static bool
FindUses(Node *node, Uses *uses)
{
	if (node == NULL)
		return false;
	if (IsA(node, Var))
	{
		UseVariable((Var *) node, uses);
		return false;
	}
	if (IsA(node, Query))
	{
		uses->reads_more = true;
		uses->queries = lcons(node, uses->queries);
		query_tree_walker((Query *) node, FindUses, uses,
						  QTW_IGNORE_JOINALIASES);
		uses->queries = list_delete_first(uses->queries);
		return false;
	}
	if (IsA(node, Aggref) || IsA(node, WindowFunc) || IsA(node, GroupingFunc))
		uses->reads_more = true;
	return expression_tree_walker(node, FindUses, uses);
}

/* The entries that no outer join can turn into nulls */
static Bitmapset *
AddSureEntries(Bitmapset *entries, Node *node)
{
	ListCell *cell;

	if (IsA(node, RangeTblRef))
		return bms_add_member(entries, ((RangeTblRef *) node)->rtindex);
	if (IsA(node, JoinExpr))
	{
		JoinExpr *join = (JoinExpr *) node;

		if (join->jointype == JOIN_INNER || join->jointype == JOIN_LEFT)
			entries = AddSureEntries(entries, join->larg);
		if (join->jointype == JOIN_INNER || join->jointype == JOIN_RIGHT)
			entries = AddSureEntries(entries, join->rarg);
		return entries;
	}
	foreach(cell, castNode(FromExpr, node)->fromlist)
		entries = AddSureEntries(entries, lfirst(cell));
	return entries;
}

static Node *
WithoutCasts(Node *node)
{
	for (;;)
	{
		if (IsA(node, RelabelType))
			node = (Node *) ((RelabelType *) node)->arg;
		else if (IsA(node, CoerceViaIO))
			node = (Node *) ((CoerceViaIO *) node)->arg;
		else if (IsA(node, CoerceToDomain))
			node = (Node *) ((CoerceToDomain *) node)->arg;
		else if (IsA(node, FuncExpr) &&
				 (((FuncExpr *) node)->funcformat == COERCE_EXPLICIT_CAST ||
				  ((FuncExpr *) node)->funcformat == COERCE_IMPLICIT_CAST))
			node = linitial(((FuncExpr *) node)->args);
		else
			return node;
	}
}

static SrResultColumn *
DescribeResult(const SrTransform *transform, Query *query, TargetEntry *entry)
{
	SrResultColumn *column = palloc(sizeof(SrResultColumn));
	Node *value = (Node *) entry->expr;
	Node *bare = WithoutCasts(value);
	Uses uses = {transform, list_make1(query)};

	FindUses(value, &uses);
	*column = (SrResultColumn){entry->resname,
							   exprType(value),
							   exprTypmod(value),
							   .origin = -1,
							   .is_computed = !IsA(bare, Var),
							   .reads = uses.columns};
	if (IsA(bare, Var) && ((Var *) bare)->varattno > 0 && !uses.reads_more)
		(void) bms_get_singleton_member(uses.columns, &column->origin);
	column->is_plain =
		!uses.reads_more && !entry->resjunk && entry->ressortgroupref == 0 &&
		!expression_returns_set(value) &&
		bms_is_subset(uses.entries,
					  AddSureEntries(NULL, (Node *) query->jointree));
	return column;
}

static bool
GivesOneRow(Query *query)
{
	List *from = query->jointree->fromlist;

	return query->setOperations == NULL && !query->hasTargetSRFs &&
		   query->groupingSets == NIL && list_length(from) == 1 &&
		   IsA(linitial(from), RangeTblRef) &&
		   IsMessage(rt_fetch(linitial_node(RangeTblRef, from)->rtindex,
							  query->rtable),
					 list_make1(query));
}

void
SrTransformFindUses(SrTransform *transform, Query *query)
{
	Query rest = *query;
	Uses uses = {transform};
	ListCell *cell;

	rest.targetList = NIL;
	foreach(cell, query->targetList)
	{
		TargetEntry *entry = lfirst(cell);
		SrResultColumn *column = DescribeResult(transform, query, entry);

		if (!entry->resjunk)
			transform->columns = lappend(transform->columns, column);
		if (!column->is_plain)
			rest.targetList = lappend(rest.targetList, entry);
	}
	FindUses((Node *) &rest, &uses);
	transform->deciding = uses.columns;
	transform->gives_one_row = GivesOneRow(query);
}
