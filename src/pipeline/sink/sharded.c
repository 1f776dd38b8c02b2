/*
 * sharded.c
 *		What a pipeline cannot do with a target whose rows are on other servers.
 */
#include "postgres.h"

#include "access/table.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"

#include "base/names.h"
#include "pipeline/sink/sharded.h"
#include "table/citus.h"
#include "table/lookup.h"

/* SET CONSTRAINTS does not reach the shards. */
static void
CheckNothingIsDeferred(Oid target)
{
	Relation table = table_open(target, NoLock);
	const TriggerDesc *triggers = table->trigdesc;

	for (int i = 0; triggers != NULL && i < triggers->numtriggers; i++)
	{
		const Trigger *trigger = &triggers->triggers[i];

		if (trigger->tginitdeferred)
			ereport(
				ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
				errmsg(
					"target %s is managed by Citus, and has the deferred constraint \"%s\"",
					SrRelationName(target),
					get_constraint_name(trigger->tgconstraint)),
				errdetail(
					"A check at the commit cannot tell which message it refuses."),
				errhint("Make the constraint INITIALLY IMMEDIATE."));
	}
	table_close(table, NoLock);
}

/* See pipeline/unlogged.c, which can only notice a crash of this server. */
static void
CheckIsLogged(Oid target)
{
	if (get_rel_persistence(target) == RELPERSISTENCE_UNLOGGED)
		ereport(
			ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
			errmsg("target %s is managed by Citus, and is unlogged",
				   SrRelationName(target)),
			errdetail(
				"A crash of another node would empty its shards unnoticed."),
			errhint("Use ALTER TABLE ... SET LOGGED."));
}

static void
CheckKeyDecidesShard(const SrPipeline *pipeline)
{
	char *column = SrDistributionColumn(pipeline->target);

	if (column != NULL && SrFindName(pipeline->target_key, column) < 0)
		ereport(
			ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
			errmsg(
				"key of pipeline \"%s\" lacks \"%s\", the distribution column of %s",
				pipeline->name, column, SrRelationName(pipeline->target)),
			errdetail("Citus cannot move a row to another shard."),
			errhint(
				"Add the column to target_key, or distribute the table by one of: %s.",
				SrQuotedNames(pipeline->target_key)));
}

void
SrCheckShardedTarget(const SrPipeline *pipeline)
{
	ListCell *cell;

	if (!OidIsValid(pipeline->target) || !SrIsSharded(pipeline->target))
		return;
	foreach(cell, SrLockFamily(pipeline->target, AccessShareLock))
	{
		CheckNothingIsDeferred(lfirst_oid(cell));
		CheckIsLogged(lfirst_oid(cell));
	}
	if (pipeline->target_key != NIL)
		CheckKeyDecidesShard(pipeline);
}
