/*
 * transform_run.c
 *		Running a transform's plan for one message after another.
 *
 * Starting the executor costs more than decoding a message.  So where the plan
 * is nothing but expressions, they are evaluated without it.
 */
#include "postgres.h"

#include "executor/executor.h"
#include "utils/datum.h"
#include "utils/memutils.h"
#include "utils/snapmgr.h"

#include "base/quick.h"
#include "pipeline/transform/transform.h"

/* A message's rows are held in memory, since they are applied together. */
#define MAX_RESULT_MEGABYTES 256

struct SrTransformRun
{
	DestReceiver receiver; /* must be first */
	const SrTransform *transform;
	ParamListInfo message;

	/* For a plan that is nothing but expressions; otherwise NULL */
	ExprContext *context;
	ExprState *condition;
	ExprState **values; /* NULL where it is a column of the message */
	int *copied;		/* ... namely this one */
	TupleDesc desc;

	/* What the executor has given for the message in hand */
	MemoryContext result_context;
	List *rows;
	Size bytes;
};

/* The query's memory, and the snapshot of a TOASTed value, do not last. */
static Datum
CopyValue(Datum value, Form_pg_attribute column)
{
	if (column->attlen == -1)
		return PointerGetDatum(PG_DETOAST_DATUM_COPY(value));
	return datumCopy(value, column->attbyval, column->attlen);
}

static SrRow *
NewRow(int count)
{
	SrRow *row = palloc(sizeof(SrRow));

	*row = SrNullRow(count);
	return row;
}

static bool
ReceiveRow(TupleTableSlot *slot, DestReceiver *receiver)
{
	SrTransformRun *run = (SrTransformRun *) receiver;
	MemoryContext caller = MemoryContextSwitchTo(run->result_context);
	TupleDesc desc = slot->tts_tupleDescriptor;
	SrRow *row = NewRow(desc->natts);

	slot_getallattrs(slot);
	run->bytes += GetMemoryChunkSpace(row) + GetMemoryChunkSpace(row->values);
	for (int i = 0; i < desc->natts; i++)
	{
		row->nulls[i] = slot->tts_isnull[i];
		if (row->nulls[i])
			continue;
		row->values[i] = CopyValue(slot->tts_values[i], TupleDescAttr(desc, i));
		if (!TupleDescAttr(desc, i)->attbyval)
			run->bytes += GetMemoryChunkSpace(DatumGetPointer(row->values[i]));
	}
	if (run->bytes > (Size) MAX_RESULT_MEGABYTES * 1024 * 1024)
		ereport(
			ERROR, errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
			errmsg("transform gives more than %d MB of rows for one message",
				   MAX_RESULT_MEGABYTES));
	run->rows = lappend(run->rows, row);
	MemoryContextSwitchTo(caller);
	return true;
}

static bool
IsOnlyExpressions(const SrTransform *transform)
{
	const Plan *plan = transform->plan->planTree;

	return IsA(plan, Result) && plan->lefttree == NULL && plan->qual == NIL &&
		   transform->plan->subplans == NIL &&
		   list_length(plan->targetlist) == list_length(transform->columns);
}

static void
StartExpressions(SrTransformRun *run, Result *plan)
{
	int count = list_length(plan->plan.targetlist);

	run->context = CreateStandaloneExprContext();
	run->context->ecxt_param_list_info = run->message;
	run->condition = ExecInitQual((List *) plan->resconstantqual, NULL);
	run->desc = ExecTypeFromTL(plan->plan.targetlist);
	run->values = palloc0(count * sizeof(ExprState *));
	run->copied = palloc0(count * sizeof(int));
	for (int i = 0; i < count; i++)
	{
		Expr *value =
			list_nth_node(TargetEntry, plan->plan.targetlist, i)->expr;

		if (IsA(value, Param) &&
			((Param *) value)->paramid <= run->transform->message->natts)
			run->copied[i] = ((Param *) value)->paramid - 1;
		else
			run->values[i] = ExecInitExpr(value, NULL);
	}
}

SrTransformRun *
SrTransformStart(const SrTransform *transform)
{
	SrTransformRun *run = palloc0(sizeof(SrTransformRun));
	int count = transform->message->natts;

	run->receiver = *None_Receiver;
	run->receiver.receiveSlot = ReceiveRow;
	run->transform = transform;
	run->message = makeParamList(count + list_length(transform->null_types));
	for (int i = 0; i < run->message->numParams; i++)
		run->message->params[i] = (ParamExternData){
			.isnull = true,
			.ptype = i < count
						 ? TupleDescAttr(transform->message, i)->atttypid
						 : list_nth_oid(transform->null_types, i - count)};
	if (SR_QUICK_PATHS && IsOnlyExpressions(transform))
		StartExpressions(run, (Result *) transform->plan->planTree);
	return run;
}

static List *
Evaluate(SrTransformRun *run, const SrRow *message)
{
	SrRow *row;

	ResetExprContext(run->context);
	if (!ExecQual(run->condition, run->context))
		return NIL;
	row = NewRow(run->desc->natts);
	for (int i = 0; i < run->desc->natts; i++)
	{
		if (run->values[i] == NULL)
		{
			row->values[i] = message->values[run->copied[i]];
			row->nulls[i] = message->nulls[run->copied[i]];
			continue;
		}
		row->values[i] = ExecEvalExprSwitchContext(run->values[i], run->context,
												   &row->nulls[i]);
		if (!row->nulls[i])
			row->values[i] =
				CopyValue(row->values[i], TupleDescAttr(run->desc, i));
	}
	return list_make1(row);
}

static List *
Execute(SrTransformRun *run)
{
	MemoryContext caller = CurrentMemoryContext;
	QueryDesc *query = CreateQueryDesc(run->transform->plan,
									   run->transform->pipeline->transform,
									   GetActiveSnapshot(), InvalidSnapshot,
									   &run->receiver, run->message, NULL, 0);

	run->result_context = caller;
	run->rows = NIL;
	run->bytes = 0;
	ExecutorStart(query, 0);
#if PG_VERSION_NUM >= 180000
	ExecutorRun(query, ForwardScanDirection, 0);
#else
	ExecutorRun(query, ForwardScanDirection, 0, true);
#endif
	ExecutorFinish(query);
	ExecutorEnd(query);
	FreeQueryDesc(query);
	return run->rows;
}

List *
SrTransformMessage(SrTransformRun *run, const SrRow *message)
{
	for (int i = 0; i < run->transform->message->natts; i++)
	{
		run->message->params[i].value = message->values[i];
		run->message->params[i].isnull = message->nulls[i];
	}
	return run->context != NULL ? Evaluate(run, message) : Execute(run);
}
