/*
 * procedures.c
 *		sr_run and sr_retry.
 */
#include "postgres.h"

#include "executor/spi.h"
#include "tcop/utility.h"

#include "base/arguments.h"
#include "base/extension.h"
#include "pipeline/definition.h"
#include "pipeline/run.h"
#include "registry/resolver.h"

SR_FUNCTION(sr_run_0_2);
SR_FUNCTION(sr_retry_0_2);

static const SrMember run_members[] = {
	{SR_MEMBER(SrPipeline, name, TEXT), .required = true},
	{SR_MEMBER(SrPipeline, batch_size, INT)},
	{SR_MEMBER(SrPipeline, max_bad_share, DOUBLE)},
	{NULL},
};

static void
Run(FunctionCallInfo fcinfo, bool retry)
{
	CallContext *call = (CallContext *) fcinfo->context;
	bool commits = call != NULL && IsA(call, CallContext) && !call->atomic;
	SrPipeline named = {0};
	SrPipeline *pipeline;
	SrRunner *runner;

	PreventCommandIfReadOnly(retry ? "sr_retry()" : "sr_run()");
	SPI_connect_ext(commits ? SPI_OPT_NONATOMIC : 0);
	SrReadArguments(fcinfo, SR_STRUCTS({run_members, &named}));
	pipeline = SrPipelineOpen(SrPipelineId(named.name, false), NoLock);

	/* For this run, the limits that are given replace the pipeline's. */
	SrReadArguments(fcinfo, SR_STRUCTS({run_members, pipeline}));
	if (retry)
		pipeline->max_bad_share = 1;
	SrCheckRunLimits(pipeline->batch_size, pipeline->max_bad_share);

	runner = SrRunStart(pipeline, retry,
						commits ? SR_RUN_IN_CALL : SR_RUN_IN_TRANSACTION);
	while (SrRunBatch(runner))
		continue;
	SPI_finish();
}

Datum
sr_run_0_2(PG_FUNCTION_ARGS)
{
	Run(fcinfo, false);
	PG_RETURN_VOID();
}

Datum
sr_retry_0_2(PG_FUNCTION_ARGS)
{
	/* The fix may have been to register an id that we remember as unknown. */
	SrResolverForgetFailures();
	Run(fcinfo, true);
	PG_RETURN_VOID();
}
