/*
 * default.c
 *		Defaults: a column's for a version without its field, and a field's own.
 */
#include "postgres.h"

#include "access/relation.h"
#include "executor/executor.h"
#include "nodes/makefuncs.h"
#include "optimizer/optimizer.h"
#include "parser/parse_type.h"
#include "rewrite/rewriteHandler.h"
#include "utils/guc.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"
#include "utils/syscache.h"

#include "base/names.h"
#include "base/sql.h"
#include "table/default.h"

/* The result is in the current memory context, like the rest of the row. */
static Datum
Evaluate(SrFallback *fallback, bool *isnull)
{
	SrColumnDefault *self = (SrColumnDefault *) fallback;

	if (self->state == NULL)
	{
		MemoryContext caller =
			MemoryContextSwitchTo(GetMemoryChunkContext(self));

		self->context = CreateStandaloneExprContext();
		self->state = ExecInitExpr(expression_planner(self->expression), NULL);
		MemoryContextSwitchTo(caller);
	}
	self->used = true;
	return ExecEvalExpr(self->state, self->context, isnull);
}

bool
SrColumnSetUseDefaults(SrColumnSet *set, Oid table)
{
	MemoryContext caller = MemoryContextSwitchTo(set->context);
	Relation relation = relation_open(table, AccessShareLock);
	bool found = false;
	ListCell *cell;

	foreach(cell, set->columns)
	{
		SrColumn *column = lfirst(cell);
		AttrNumber number = get_attnum(table, column->name);
		Node *expression = NULL;

		column->table_default = NULL;
		if (column->in_table && number > 0 &&
			SrFindName(set->key_names, column->name) < 0)
			expression = build_column_default(relation, number);
		if (expression == NULL)
			continue;
		column->table_default = palloc(sizeof(SrColumnDefault));
		*column->table_default =
			(SrColumnDefault){{Evaluate}, (Expr *) expression};
		found = true;
	}
	relation_close(relation, NoLock);
	MemoryContextSwitchTo(caller);
	return found;
}

void
SrColumnSetUseFieldDefaults(SrColumnSet *set)
{
	MemoryContext caller = MemoryContextSwitchTo(set->context);
	ListCell *cell;

	foreach(cell, set->columns)
	{
		SrColumn *column = lfirst(cell);
		Type type;

		if (column->default_text == NULL)
			continue;
		type = typeidType(column->typid);
		column->table_default = palloc(sizeof(SrColumnDefault));
		*column->table_default = (SrColumnDefault){
			{Evaluate},
			(Expr *) makeConst(
				column->typid, column->typmod, typeTypeCollation(type),
				typeLen(type),
				stringTypeDatum(type, column->default_text, column->typmod),
				false, typeByVal(type))};
		ReleaseSysCache(type);
	}
	MemoryContextSwitchTo(caller);
}

char *
SrExactText(Oid typid, Datum value)
{
	int level = NewGUCNestLevel();
	Oid output;
	bool is_varlena;
	char *text;

	SrUseExactOutput();
	getTypeOutputInfo(typid, &output, &is_varlena);
	text = OidOutputFunctionCall(output, value);
	AtEOXact_GUC(true, level);
	return text;
}

/*
 * A default that no message could hold either, such as a NUL, counts as none.
 */
char *
SrFieldDefaultText(const SrSchema *schema, const SrField *field,
				   SrColumn *column)
{
	const StringInfoData *body = field->default_body;
	SrColumnSource whole = {SR_COLUMN_BY_PATH};
	SrRow row = SrNullRow(1);
	SrRowPlan *plan;
	SrReader *reader;
	SrBuilder builder;
	SrValue value;
	SrError error;

	if (body == NULL)
		return NULL;
	plan = SrRowPlanCreate(field->type, SrColumnsDesc(list_make1(column)),
						   &whole, &error);
	reader = SrReaderCreate(schema, field->type, SrRowPlanWant(plan), &error);
	SrBuilderInit(&builder, &sr_limits, body->data, &error);
	if (reader == NULL ||
		!reader->read(reader, &builder, builder.origin,
					  builder.origin + body->len, &value) ||
		!SrRowPlanFill(plan, &builder, &value, NULL, &row) || row.nulls[0])
		return NULL;
	return SrExactText(column->typid, row.values[0]);
}
