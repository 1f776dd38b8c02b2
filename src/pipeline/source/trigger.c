/*
 * trigger.c
 *		Creating, checking and dropping the trigger on a source.
 */
#include "postgres.h"

#include "access/table.h"
#include "access/xact.h"
#include "catalog/dependency.h"
#include "catalog/pg_inherits.h"
#include "catalog/pg_trigger.h"
#include "commands/trigger.h"
#include "nodes/makefuncs.h"
#include "storage/lmgr.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"
#include "utils/syscache.h"

#include "base/catalog.h"
#include "base/names.h"
#include "pipeline/source/trigger.h"
#include "table/citus.h"
#include "table/lookup.h"

#define FUNCTION_NAME "sr_pipeline_capture"

char *
SrTriggerName(int32 pipeline)
{
	return psprintf(SR_TRIGGER_PREFIX "%d", pipeline);
}

void
SrTriggerCheckSource(Oid source)
{
	/* Citus sends rows to shards, past the table's own triggers. */
	if (SrIsSharded(source))
		ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
				errmsg("source %s of a pipeline is managed by Citus",
					   SrRelationName(source)),
				errdetail("Rows inserted into it would not be queued."),
				errhint("Load it with sr_materialize or INSERT ... SELECT."));
	if (get_rel_relkind(source) == RELKIND_RELATION &&
		find_inheritance_children(source, NoLock) != NIL)
		ereport(
			ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
			errmsg("source %s of a pipeline has inheritance children",
				   SrRelationName(source)),
			errhint("Use a partitioned table, or a pipeline for each child."));
}

/* Deletes tell which inserts only move a row between partitions. */
static int16
EventsOf(Oid source)
{
	if (get_rel_relkind(source) == RELKIND_PARTITIONED_TABLE)
		return TRIGGER_TYPE_INSERT | TRIGGER_TYPE_DELETE;
	return TRIGGER_TYPE_INSERT;
}

void
SrTriggerCreate(const SrPipeline *pipeline)
{
	CreateTrigStmt *statement = makeNode(CreateTrigStmt);
	Oid source = pipeline->options->source;

	statement->replace = true; /* a dump of the table may have brought one */
	statement->trigname = SrTriggerName(pipeline->id);
	statement->relation =
		makeRangeVar(get_namespace_name(get_rel_namespace(source)),
					 get_rel_name(source), -1);
	statement->funcname =
		list_make2(makeString(get_namespace_name(SrExtensionLookup().schema)),
				   makeString(FUNCTION_NAME));
	statement->row = true;
	statement->timing = TRIGGER_TYPE_AFTER;
	statement->events = EventsOf(source);
	CreateTriggerFiringOn(statement, NULL, source, InvalidOid, InvalidOid,
						  InvalidOid, InvalidOid, InvalidOid, NULL, false,
						  false, TRIGGER_FIRES_ALWAYS);
	CommandCounterIncrement();
}

void
SrTriggerDrop(const SrPipeline *pipeline)
{
	Oid source = pipeline->options->source;
	ObjectAddress trigger;

	/* Wait for open inserts, so that none queues a row after the purge. */
	LockRelationOid(source, AccessExclusiveLock);
	ObjectAddressSet(
		trigger, TriggerRelationId,
		get_trigger_oid(source, SrTriggerName(pipeline->id), true));
	if (OidIsValid(trigger.objectId))
		performDeletion(&trigger, DROP_RESTRICT, PERFORM_DELETION_INTERNAL);
}

/* A copy of the trigger's fixed members, or zeroes if the table has none */
static Trigger
FindTrigger(Oid member, const char *name)
{
	Relation table = table_open(member, AccessShareLock);
	TriggerDesc *triggers = table->trigdesc;
	Trigger found = {0};

	for (int i = 0; triggers != NULL && i < triggers->numtriggers; i++)
	{
		if (strcmp(triggers->triggers[i].tgname, name) == 0)
			found = triggers->triggers[i];
	}
	table_close(table, AccessShareLock);
	return found;
}

/* CREATE OR REPLACE TRIGGER can put anything under our name. */
static bool
Captures(const Trigger *trigger, Oid schema)
{
	return TRIGGER_TYPE_MATCHES(trigger->tgtype, TRIGGER_TYPE_ROW,
								TRIGGER_TYPE_AFTER, TRIGGER_TYPE_INSERT) &&
		   trigger->tgqual == NULL &&
		   get_func_namespace(trigger->tgfoid) == schema &&
		   strcmp(get_func_name(trigger->tgfoid), FUNCTION_NAME) == 0;
}

/* Whether it could be locked at once, and has not been dropped meanwhile */
static bool
TryLock(Oid table)
{
	if (!ConditionalLockRelationOid(table, AccessShareLock))
		return false;
	if (SearchSysCacheExists1(RELOID, ObjectIdGetDatum(table)))
		return true;
	UnlockRelationOid(table, AccessShareLock);
	return false;
}

char *
SrTriggerFault(const SrPipeline *pipeline, bool in_ddl)
{
	Oid schema = SrExtensionLookup().schema;
	Oid source = pipeline->options->source;
	char *name = SrTriggerName(pipeline->id);
	ListCell *cell;

	foreach(cell, in_ddl ? find_all_inheritors(source, NoLock, NULL)
						 : SrLockFamily(source, AccessShareLock))
	{
		Oid member = lfirst_oid(cell);
		Trigger trigger;

		/* DDL has locked what it changed, and could deadlock on the rest. */
		if (in_ddl && !TryLock(member))
			continue;
		trigger = FindTrigger(member, name);
		if (in_ddl)
			UnlockRelationOid(member, AccessShareLock);

		/* The event trigger is about to turn a plain ENABLE into ALWAYS. */
		if (in_ddl && trigger.tgenabled == TRIGGER_FIRES_ON_ORIGIN)
			trigger.tgenabled = TRIGGER_FIRES_ALWAYS;
		if (trigger.tgenabled != TRIGGER_FIRES_ALWAYS ||
			!Captures(&trigger, schema))
			return psprintf("trigger \"%s\" was missing or disabled on %s",
							name, SrRelationName(member));
	}
	return NULL;
}
