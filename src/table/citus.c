/*
 * citus.c
 *		What we must know about the tables that Citus manages.
 */
#include "postgres.h"

#include "access/table.h"
#include "catalog/pg_trigger.h"
#include "commands/extension.h"
#include "miscadmin.h"
#include "storage/latch.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"
#include "utils/snapmgr.h"
#include "utils/wait_event.h"

#include "base/names.h"
#include "base/sql.h"
#include "table/citus.h"

#define RECOVERY_POLL_MS 200

bool
SrHasCitus(void)
{
	return OidIsValid(get_extension_oid("citus", true));
}

/*
 * Citus gives each of its tables this trigger.  The quick paths decline a table
 * with any trigger, and so never touch the empty heap.
 */
bool
SrIsSharded(Oid table)
{
	Relation relation = table_open(table, AccessShareLock);
	const TriggerDesc *triggers = relation->trigdesc;
	bool found = false;

	for (int i = 0; triggers != NULL && i < triggers->numtriggers; i++)
	{
		const Trigger *trigger = &triggers->triggers[i];

		found |= TRIGGER_FOR_TRUNCATE(trigger->tgtype) &&
				 strcmp(get_func_name(trigger->tgfoid),
						"citus_truncate_trigger") == 0;
	}
	table_close(relation, NoLock);
	return found;
}

char *
SrDistributionColumn(Oid table)
{
	SrRows rows = SrSqlRun(
		"SELECT pg_catalog.column_to_column_name(logicalrelid, partkey)"
		" FROM pg_catalog.pg_dist_partition WHERE partkey IS NOT NULL"
		" AND logicalrelid::pg_catalog.oid OPERATOR(pg_catalog.=) $1",
		SR_ARGS(SrOidArg(table)));

	return rows.count > 0 ? SrRowsText(&rows, 0, 0) : NULL;
}

bool
SrIsReadElsewhere(Oid table)
{
	return SrHasCitus() &&
		   SrSqlRun(
			   "SELECT FROM pg_catalog.pg_dist_shard s"
			   " WHERE logicalrelid::pg_catalog.oid OPERATOR(pg_catalog.=) $1"
			   " AND (shardminvalue IS NOT NULL OR NOT EXISTS (SELECT FROM pg_catalog.pg_dist_placement p"
			   " JOIN pg_catalog.pg_dist_local_group USING (groupid)"
			   " WHERE p.shardid OPERATOR(pg_catalog.=) s.shardid)) LIMIT 1",
			   SR_ARGS(SrOidArg(table)))
				   .count > 0;
}

/* Citus commits a prepared transaction if pg_dist_transaction lists it. */
static bool
HasUnfinishedCommit(void)
{
	SrRows nodes = SrSqlExecute(&(SrStatement){
		.sql =
			"SELECT success, result, EXISTS (SELECT FROM pg_catalog.pg_dist_transaction"
			" WHERE gid OPERATOR(pg_catalog.=) ANY (pg_catalog.string_to_array(result, ',')))"
			" FROM pg_catalog.run_command_on_all_nodes($$SELECT"
			" pg_catalog.string_agg(gid, ',') FROM pg_catalog.pg_prepared_xacts"
			" WHERE database OPERATOR(pg_catalog.=) pg_catalog.current_database()$$)",
		.access = SR_SQL_READ});
	bool found = false;

	for (int64 i = 0; i < nodes.count; i++)
	{
		if (!SrRowsBool(&nodes, i, 0))
			ereport(ERROR, errcode(ERRCODE_CONNECTION_FAILURE),
					errmsg("a Citus node does not answer: %s",
						   SrRowsText(&nodes, i, 1)));
		found |= SrRowsBool(&nodes, i, 2);
	}
	return found;
}

/* With one snapshot, later commits cannot prolong the wait. */
void
SrAwaitShardCommits(void)
{
	PushActiveSnapshot(GetTransactionSnapshot());
	while (HasUnfinishedCommit())
	{
		(void) WaitLatch(MyLatch,
						 WL_LATCH_SET | WL_TIMEOUT | WL_EXIT_ON_PM_DEATH,
						 RECOVERY_POLL_MS, PG_WAIT_EXTENSION);
		ResetLatch(MyLatch);
		CHECK_FOR_INTERRUPTS();
	}
	PopActiveSnapshot();
}

/* An INSERT of rows that are made here does so, even if there are none. */
void
SrUseTwoPhaseCommit(Oid table)
{
	char *column = SrDistributionColumn(table);

	SrSqlRun(psprintf("INSERT INTO %s %s FROM pg_catalog.generate_series(1, 0)",
					  SrRelationName(table),
					  column == NULL
						  ? "SELECT"
						  : psprintf("(%s) OVERRIDING SYSTEM VALUE SELECT NULL",
									 quote_identifier(column))),
			 NULL);
}
