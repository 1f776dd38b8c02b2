/*
 * decode_rows.c
 *		sr_decode_rows: a typed row for each message in a source.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "catalog/pg_type.h"
#include "funcapi.h"
#include "miscadmin.h"
#include "nodes/supportnodes.h"
#include "optimizer/optimizer.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/tuplestore.h"
#include "utils/typcache.h"

#include "load/source.h"

#define BASE_ARG 0
#define SOURCE_ARG 1

typedef struct RowSet
{
	const SrSourceOptions *options;
	SrDecoder *decoder;
	const SrRow *base; /* may be NULL */
	SrRow row;
	TupleDesc desc;
	Tuplestorestate *rows;

	Oid domain; /* the row type, if it is a domain over a composite */
	void *domain_cache;
	MemoryContext context;
} RowSet;

static SrRow
AllocateRow(TupleDesc desc)
{
	return (SrRow){.values = palloc0(sizeof(Datum) * desc->natts),
				   .nulls = palloc0(sizeof(bool) * desc->natts)};
}

static const SrRow *
DeformBase(HeapTupleHeader header, TupleDesc desc)
{
	HeapTupleData tuple = {.t_len = HeapTupleHeaderGetDatumLength(header),
						   .t_data = header};
	SrRow *base = palloc(sizeof(SrRow));

	*base = AllocateRow(desc);
	heap_deform_tuple(&tuple, desc, base->values, base->nulls);
	return base;
}

static void
DecodeRow(const SrSourceRow *source_row, void *arg)
{
	RowSet *set = arg;
	SrRow *row = &set->row;
	SrError error;

	if (source_row->payload == NULL)
		return;
	if (!SrDecodeRow(set->decoder, source_row->payload, source_row->header,
					 set->base, row, &error))
		SrSourceRaise(set->options, source_row, &error);
	if (OidIsValid(set->domain))
		domain_check(HeapTupleGetDatum(
						 heap_form_tuple(set->desc, row->values, row->nulls)),
					 false, set->domain, &set->domain_cache, set->context);
	tuplestore_putvalues(set->rows, set->desc, row->values, row->nulls);
}

/* Rows go to a tuplestore, which spills to disk past work_mem. */
static void
StartResult(FunctionCallInfo fcinfo, RowSet *set)
{
	ReturnSetInfo *result = (ReturnSetInfo *) fcinfo->resultinfo;
	Oid type = get_fn_expr_argtype(fcinfo->flinfo, BASE_ARG);
	MemoryContext caller;

	if (!type_is_rowtype(type) || type == RECORDOID)
		ereport(
			ERROR, errcode(ERRCODE_DATATYPE_MISMATCH),
			errmsg(
				"first argument of sr_decode_rows must be of a named row type, not %s",
				format_type_be(type)),
			errhint("Pass NULL::my_table, or a composite type."));
	if (result == NULL || !(result->allowedModes & SFRM_Materialize))
		ereport(
			ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
			errmsg(
				"set-valued function called in context that cannot accept a set"));

	caller = MemoryContextSwitchTo(result->econtext->ecxt_per_query_memory);
	result->returnMode = SFRM_Materialize;
	result->setDesc = lookup_rowtype_tupdesc_copy(getBaseType(type), -1);
	result->setResult = tuplestore_begin_heap(
		(result->allowedModes & SFRM_Materialize_Random) != 0, false, work_mem);
	MemoryContextSwitchTo(caller);

	set->desc = result->setDesc;
	set->rows = result->setResult;
	set->domain = getBaseType(type) != type ? type : InvalidOid;
}

PG_FUNCTION_INFO_V1(sr_decode_rows);
Datum
sr_decode_rows(PG_FUNCTION_ARGS)
{
	RowSet set = {.options = SrSourceOptionsFromCall(fcinfo),
				  .context = CurrentMemoryContext};
	SrDecoderSpec spec = {.options = &set.options->decode};

	StartResult(fcinfo, &set);
	spec.desc = set.desc;
	set.decoder = SrDecoderCreate(&spec);
	set.row = AllocateRow(set.desc);
	if (!PG_ARGISNULL(BASE_ARG))
		set.base = DeformBase(PG_GETARG_HEAPTUPLEHEADER(BASE_ARG), set.desc);

	SrSourceScan(set.options, 0, DecodeRow, &set);
	return (Datum) 0;
}

/* Tells the planner that there are as many rows as the source has. */
PG_FUNCTION_INFO_V1(sr_decode_rows_support);
Datum
sr_decode_rows_support(PG_FUNCTION_ARGS)
{
	SupportRequestRows *request = (SupportRequestRows *) PG_GETARG_POINTER(0);
	Const *source;

	if (!IsA(request, SupportRequestRows) || request->root == NULL ||
		!IsA(request->node, FuncExpr))
		PG_RETURN_POINTER(NULL);
	source = (Const *) estimate_expression_value(
		request->root,
		list_nth(((FuncExpr *) request->node)->args, SOURCE_ARG));
	if (!IsA(source, Const) || source->constisnull)
		PG_RETURN_POINTER(NULL);

	request->rows = SrSourceEstimate(DatumGetObjectId(source->constvalue));
	PG_RETURN_POINTER(request);
}
