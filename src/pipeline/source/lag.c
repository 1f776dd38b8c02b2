/*
 * lag.c
 *		How far a pipeline is behind its topic, for the status views.
 *
 * They are read most when something is wrong.  So a broker gets little time,
 * and what it does not tell is NULL.
 */
#include "postgres.h"

#include "funcapi.h"
#include "miscadmin.h"

#include "base/catalog.h"
#include "pipeline/blame.h"
#include "pipeline/source/offsets.h"

SR_FUNCTION(sr_topic_partitions);

#define GLANCE_MS 2000

typedef struct Glance
{
	SrKafkaPool *pool;
	Oid source;
	Oid owner;
	const SrKafkaRange *held;
	int count;
} Glance;

static void
AskBrokers(void *arg)
{
	Glance *glance = arg;

	glance->held = SrKafka()->watermarks(
		SrKafka()->open(glance->pool, glance->source, glance->owner),
		&glance->count);
}

/* A cancel, a shutdown or a deadlock must still end the statement. */
static bool
LeavesLagUnknown(int sqlstate)
{
	return ERRCODE_TO_CATEGORY(sqlstate) != ERRCODE_OPERATOR_INTERVENTION &&
		   ERRCODE_TO_CATEGORY(sqlstate) != ERRCODE_TRANSACTION_ROLLBACK;
}

static SrArg
OffsetArg(bool is_known, int64 offset)
{
	return is_known ? SrBigintArg(offset) : SrNullArg(INT8OID);
}

static void
PutPartitions(ReturnSetInfo *result, int32 pipeline, const Glance *glance)
{
	int stored_count;
	const SrPlace *places = SrPlacesRead(pipeline, &stored_count);

	for (int i = 0; i < Max(stored_count, glance->count); i++)
	{
		bool is_held = i < glance->count;
		SrKafkaRange held = is_held ? glance->held[i] : (SrKafkaRange){0};
		int64 next = i < stored_count ? places[i].next : held.start;

		SrPutRow(result, SR_ARGS(SrIntArg(i), SrBigintArg(next),
								 OffsetArg(is_held, held.start),
								 OffsetArg(is_held, held.end),
								 OffsetArg(is_held, Max(held.end - next, 0))));
	}
}

/* Anybody can call this, so it checks who may see the pipeline as views do. */
Datum
sr_topic_partitions(PG_FUNCTION_ARGS)
{
	FmgrInfo *function = fcinfo->flinfo;
	int32 pipeline = PG_GETARG_INT32(0);
	SrRows found = SrCatalogRunOften(
		"SELECT source::oid, owner::oid FROM @extschema@.sr_pipeline "
		"WHERE id = $1 AND (pg_has_role($2, owner::oid, 'USAGE')"
		" OR has_table_privilege($2, source::oid, 'SELECT')"
		" OR pg_has_role($2, 'pg_monitor', 'USAGE'))",
		SR_ARGS(SrIntArg(pipeline), SrOidArg(GetUserId())), SR_SQL_READ);
	Glance glance = {0};

	InitMaterializedSRF(fcinfo, 0);
	if (found.count == 0 ||
		!SrIsTopic(DatumGetObjectId(SrRowsDatum(&found, 0, 0))))
		return (Datum) 0;

	/* The statement's other pipelines share the clients, and their failures. */
	if (function->fn_extra == NULL)
		function->fn_extra =
			SrKafka()->create_pool(function->fn_mcxt, GLANCE_MS);
	glance.pool = function->fn_extra;
	glance.source = DatumGetObjectId(SrRowsDatum(&found, 0, 0));
	glance.owner = DatumGetObjectId(SrRowsDatum(&found, 0, 1));
	(void) SrAttempt(AskBrokers, &glance, LeavesLagUnknown);
	PutPartitions((ReturnSetInfo *) fcinfo->resultinfo, pipeline, &glance);
	return (Datum) 0;
}
