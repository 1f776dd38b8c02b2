/*
 * citus.c
 *		Following a target that Citus replaces with another table.
 */
#include "postgres.h"

#include "access/table.h"
#include "access/xact.h"
#include "utils/rel.h"

#include "base/catalog.h"
#include "pipeline/pipeline.h"

SR_FUNCTION(sr_pipeline_after_replace);

static bool
IsNewInTransaction(Oid table)
{
	Relation relation = table_open(table, AccessShareLock);
	bool is_new = relation->rd_createSubid != InvalidSubTransactionId;

	table_close(relation, AccessShareLock);
	return is_new;
}

Datum
sr_pipeline_after_replace(PG_FUNCTION_ARGS)
{
	Oid successor = PG_GETARG_OID(2);
	SrPipeline *pipeline;

	/* Anyone could have left a table with the name that Citus would choose. */
	if (!IsNewInTransaction(successor))
		PG_RETURN_VOID();

	pipeline = SrPipelineTakeOver(PG_GETARG_INT32(0));
	if (pipeline->target != PG_GETARG_OID(1))
		ereport(
			ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
			errmsg("Citus cannot replace the source of pipeline \"%s\"",
				   pipeline->name),
			errdetail("Rows inserted into the new table would not be queued."),
			errhint("Drop the pipeline first."));
	pipeline->target = successor;
	SrPipelineUpdate(pipeline);
	CommandCounterIncrement();
	PG_RETURN_VOID();
}
