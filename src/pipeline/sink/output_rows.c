/*
 * output_rows.c
 *		Turning a message's change into one for a transform's table.
 *
 * A placeholder is null to the query, and whatever is made of it is discarded.
 * That is only possible where the stored value can stand for the result.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "executor/executor.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "parser/parse_coerce.h"
#include "parser/parse_collate.h"
#include "utils/builtins.h"
#include "utils/datum.h"
#include "utils/lsyscache.h"

#include "base/names.h"
#include "pipeline/history/packed_key.h"
#include "pipeline/history/position.h"
#include "pipeline/sink/output.h"
#include "pipeline/sink/placeholder.h"

/* How one of the table's columns is filled */
typedef struct Filler
{
	const SrResultColumn *result;
	int position;		 /* in the query's result */
	ExprState *cast;	 /* NULL if the types are the same */
	ExprState *key_cast; /* likewise, from the message's key */
} Filler;

struct SrOutputRun
{
	const SrTransformOutput *output;
	SrTransformRun *query;
	int count;
	Filler *fillers;
	bool needs_filling; /* the query's rows are not the table's as they are */
	SrPackedType *types;
	ExprContext *context;
};

/* As INSERT would, but a string also serves as input for any type. */
static ExprState *
CreateCast(Oid typid, int32 typmod, Form_pg_attribute column, bool is_guess)
{
	CaseTestExpr *value;
	Node *cast;

	if (typid == column->atttypid &&
		(typmod == column->atttypmod || column->atttypmod < 0))
		return NULL;
	value = makeNode(CaseTestExpr);
	value->typeId = typid;
	value->typeMod = typmod;
	value->collation = get_typcollation(typid);
	cast = coerce_to_target_type(
		NULL, (Node *) value, typid, column->atttypid, column->atttypmod,
		is_guess || TypeCategory(typid) == TYPCATEGORY_STRING
			? COERCION_PLPGSQL
			: COERCION_ASSIGNMENT,
		COERCE_IMPLICIT_CAST, -1);
	if (cast == NULL)
		ereport(ERROR, errcode(ERRCODE_DATATYPE_MISMATCH),
				errmsg("column \"%s\" has type %s, but the transform gives %s",
					   NameStr(column->attname),
					   format_type_be(column->atttypid), format_type_be(typid)),
				errhint("Cast it in the transform, or alter the column."));
	assign_expr_collations(NULL, cast);
	return ExecInitExpr(expression_planner((Expr *) cast), NULL);
}

static Datum
Cast(SrOutputRun *run, ExprState *cast, Datum value, bool *isnull)
{
	if (cast == NULL)
		return value;
	run->context->caseValue_datum = value;
	run->context->caseValue_isNull = *isnull;
	return ExecEvalExpr(cast, run->context, isnull);
}

SrOutputRun *
SrOutputStart(const SrTargetTable *target)
{
	SrOutputRun *run = palloc0(sizeof(SrOutputRun));
	const SrTransformOutput *output = target->output;
	const SrTransform *transform = output->transform;
	TupleDesc desc = output->table.desc;
	ListCell *from;
	ListCell *to;

	run->output = output;
	if (transform == NULL)
		return run;
	run->query = SrTransformStart(transform);
	run->count = desc->natts;
	run->fillers = palloc0(run->count * sizeof(Filler));
	run->needs_filling = run->count != list_length(transform->columns);
	run->context = CreateStandaloneExprContext();
	for (int i = 0; i < run->count; i++)
	{
		Filler *filler = &run->fillers[i];

		filler->position = list_nth_int(output->results, i);
		filler->result = list_nth(transform->columns, filler->position);
		filler->cast =
			CreateCast(filler->result->typid, filler->result->typmod,
					   TupleDescAttr(desc, i), transform->missing != NIL);
		run->needs_filling |= filler->cast != NULL;
	}
	forboth(from, output->key_in_message, to, output->key_in_table)
	{
		SrColumn *key = list_nth(output->message, lfirst_int(from));

		run->fillers[lfirst_int(to)].key_cast = CreateCast(
			key->typid, key->typmod, TupleDescAttr(desc, lfirst_int(to)), true);
	}
	if (output->key_in_table != NIL)
		run->types = SrPackedTypes(desc);
	return run;
}

/* A history's key is in the table's types, in which a truncation reads it. */
static void
ConvertKey(SrOutputRun *run, SrChange *change)
{
	SrRow row = SrNullRow(run->count);
	ListCell *from;
	ListCell *to;

	forboth(from, run->output->key_in_message, to, run->output->key_in_table)
	{
		int i = lfirst_int(to);

		row.nulls[i] = false;
		row.values[i] =
			Cast(run, run->fillers[i].key_cast,
				 change->row.values[lfirst_int(from)], &row.nulls[i]);
		if (row.nulls[i])
			ereport(ERROR, errcode(ERRCODE_NULL_VALUE_NOT_ALLOWED),
					errmsg("key column \"%s\" is null",
						   run->fillers[i].result->name));
	}
	change->row = row;
	change->key = SrPackKey(&row, run->output->key_in_table, run->types);
}

static bool
FailUnchanged(const SrOutputRun *run, const Bitmapset *columns, SrError *error)
{
	SrColumn *column =
		list_nth(run->output->message, bms_next_member(columns, -1));

	SrFail(
		error, ERRCODE_DATA_EXCEPTION,
		"message lacks the unchanged value of column \"%s\", which the transform needs",
		column->name);
	return SrErrorHint(error, SR_UNCHANGED_HINT);
}

/* A placeholder inside a value can only be filled in where that is stored. */
static bool
ConvertNested(const SrOutputRun *run, SrChange *change, bool *shared,
			  SrError *error)
{
	List *converted = NIL;
	ListCell *cell;

	foreach(cell, change->nested)
	{
		const SrNestedPlaceholder *nested = lfirst(cell);
		Bitmapset *column = bms_make_singleton(nested->column);

		if (bms_overlap(column, run->output->transform->deciding))
			return FailUnchanged(run, column, error);
		for (int i = 0; i < run->count; i++)
		{
			const Filler *filler = &run->fillers[i];
			SrNestedPlaceholder *copy;

			if (!bms_overlap(column, filler->result->reads))
				continue;
			if (filler->result->origin != nested->column ||
				filler->result->typid != JSONBOID || filler->cast != NULL)
				return FailUnchanged(run, column, error);
			copy = palloc(sizeof(SrNestedPlaceholder));
			*copy = (SrNestedPlaceholder){i, nested->path};
			converted = lappend(converted, copy);
			shared[i] = true;
		}
	}
	change->nested = converted;
	return true;
}

/* Say which of the table's columns keep their values, or skip the event. */
static bool
ConvertUnchanged(const SrOutputRun *run, SrChange *change, bool *shared,
				 SrError *error)
{
	const SrTransform *transform = run->output->transform;
	Bitmapset *lacking = NULL;
	Bitmapset *changed = NULL; /* or possibly so */
	bool reads_changed;

	for (int i = 0; i < transform->message->natts; i++)
	{
		if (change->unchanged[i])
			lacking = bms_add_member(lacking, i);
		else if (change->is_new_row ||
				 !list_member_int(run->output->key_in_message, i))
			changed = bms_add_member(changed, i);
	}

	/* If the query would give the rows that it gave before, they can stay. */
	reads_changed = bms_overlap(changed, transform->deciding);
	for (int i = 0; i < run->count; i++)
		reads_changed |= bms_overlap(changed, run->fillers[i].result->reads);
	if (bms_overlap(lacking, transform->deciding))
	{
		if (reads_changed)
			return FailUnchanged(
				run, bms_intersect(lacking, transform->deciding), error);
		change->event->outcome = SR_SKIPPED;
		return true;
	}

	change->unchanged = NULL;
	for (int i = 0; i < run->count; i++)
	{
		const Bitmapset *reads = run->fillers[i].result->reads;

		if (!bms_overlap(lacking, reads))
			continue;
		if (bms_overlap(changed, reads))
			return FailUnchanged(run, bms_intersect(lacking, reads), error);
		if (change->unchanged == NULL)
			change->unchanged = palloc0(run->count * sizeof(bool));
		change->unchanged[i] = shared[i] = true;
	}
	return true;
}

/* The table's columns are in the query's order, so this can work in place. */
static void
FillRow(SrOutputRun *run, SrRow *row, const bool *unchanged)
{
	for (int i = 0; i < run->count; i++)
	{
		const Filler *filler = &run->fillers[i];

		row->nulls[i] = row->nulls[filler->position];
		if (unchanged != NULL && unchanged[i])
			row->nulls[i] = true;
		else
			row->values[i] =
				Cast(run, filler->cast, row->values[filler->position],
					 &row->nulls[i]);
	}
}

static bool
CheckKey(const SrOutputRun *run, const SrChange *change, const SrRow *row,
		 SrError *error)
{
	List *key = run->output->key_in_table;
	bool same = true;
	ListCell *cell;

	foreach(cell, key)
	{
		int i = lfirst_int(cell);

		if (row->nulls[i])
			return SrFail(error, ERRCODE_NULL_VALUE_NOT_ALLOWED,
						  "transform gives null for key column \"%s\"",
						  run->fillers[i].result->name);
		same &= row->values[i] == change->row.values[i];
	}
	if (same || datumIsEqual(PointerGetDatum(SrPackKey(row, key, run->types)),
							 PointerGetDatum(change->key), false, -1))
		return true;
	return SrFail(error, ERRCODE_DATA_EXCEPTION,
				  "transform gives a row whose key (%s) is not its message's",
				  SrQuotedNames(run->output->table.pipeline->target_key));
}

bool
SrOutputChange(SrOutputRun *run, SrChange *change, SrError *error)
{
	bool keyed = run->output->key_in_table != NIL;
	SrRow message = change->row;
	ListCell *cell;

	if (change->action == SR_ACTION_TRUNCATE)
		return true;
	if (keyed)
		ConvertKey(run, change);
	if (change->replaced != NULL)
		ConvertKey(run, change->replaced);
	if (change->action == SR_ACTION_DELETE)
		return true;

	if (change->unchanged != NULL || change->nested != NIL)
	{
		change->shared = palloc0(run->count * sizeof(bool));
		if (!ConvertNested(run, change, change->shared, error) ||
			(change->unchanged != NULL &&
			 !ConvertUnchanged(run, change, change->shared, error)))
			return false;
		if (change->event->outcome == SR_SKIPPED)
			return true;
	}

	change->rows = SrTransformMessage(run->query, &message);
	foreach(cell, change->rows)
	{
		if (run->needs_filling || change->unchanged != NULL)
			FillRow(run, lfirst(cell), change->unchanged);
		if (keyed && !CheckKey(run, change, lfirst(cell), error))
			return false;
	}
	if (change->rows != NIL)
		change->row = *(SrRow *) linitial(change->rows);
	else if (keyed)
		unconstify(SrPosition *, change->position)->flags |= SR_POSITION_NO_ROW;
	else
		change->event->outcome = SR_SKIPPED;
	return true;
}
