/*
 * shard_merge.c
 *		The merge's way of writing to a table whose rows are on other servers.
 *
 * Citus takes no MERGE from given rows.  So we ask which keys have a row, and
 * then delete, update and insert with a statement for each.
 */
#include "postgres.h"

#include "executor/executor.h"
#include "miscadmin.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"
#include "utils/rls.h"
#include "utils/tuplestore.h"

#include "base/names.h"
#include "base/sql_send.h"
#include "internals/descriptor.h"
#include "pipeline/keyed/merge_sql.h"
#include "pipeline/keyed/shard_merge.h"
#include "pipeline/sink/sharded.h"
#include "table/citus.h"
#include "table/inserter.h"
#include "table/lookup.h"

struct SrShardMerge
{
	const SrTargetTable *target;
	const SrTargetShape *shape;
	TupleDesc sent; /* of the changes, with the types that the table has */
	bool has_policies;
	char *find;
	char *delete;
	char *update[2]; /* by the flag keeps; NULL if there is nothing to set */
};

/* Changes that wait for their statement */
typedef struct Writes
{
	const SrShardMerge *merge;
	bool keeps;
	EphemeralNamedRelationData deletes;
	EphemeralNamedRelationData updates;
	EphemeralNamedRelationData inserts;
	TupleTableSlot *slot;
} Writes;

/* The copies of a reference table have a row at different addresses. */
static void
CheckRowsHaveNames(const SrTargetTable *target, const SrTargetShape *shape)
{
	Oid table = target->pipeline->target;
	List *filled = SrAttributeNames(target->desc);
	List *primary = SrPrimaryKeyOf(table);
	bool is_filled = primary != NIL;
	ListCell *cell;

	foreach(cell, primary)
		is_filled &= SrFindName(filled, lfirst(cell)) >= 0;
	if (shape->has_many_rows && !is_filled)
		ereport(
			ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
			errmsg(
				"target %s is managed by Citus, and has no primary key that tells one key's rows apart",
				SrRelationName(table)),
			errhint("Add a primary key on columns that the transform gives."));
}

SrShardMerge *
SrShardMergeCreate(const SrTargetTable *target, const SrTargetShape *shape)
{
	SrShardMerge *merge = palloc0(sizeof(SrShardMerge));
	Oid table = target->pipeline->target;
	char *name = SrRelationName(table);
	char *distribution = SrDistributionColumn(table);
	List *filled = SrAttributeNames(target->desc);
	List *updated = list_copy(shape->updated);
	List *attributes = NIL;
	char *match;
	ListCell *cell;

	SrCheckShardedTarget(target->pipeline);
	CheckRowsHaveNames(target, shape);
	SrAwaitShardCommits();
	SrUseTwoPhaseCommit(table);
	merge->target = target;
	merge->shape = shape;
	merge->has_policies =
		check_enable_rls(table, InvalidOid, false) == RLS_ENABLED;

	/* An UPDATE of shards may not cast, if that depends on a setting. */
	foreach(cell, filled)
		attributes = SrAddAttribute(
			attributes, psprintf("c%d", foreach_current_index(cell)),
			SrRequireColumn(table, lfirst(cell))->typid, -1);
	merge->sent = SrChangesDesc(attributes, shape);

	match = SrColumnsMatchSql(
		target, list_union_int(target->key_positions,
							   shape->has_many_rows ? shape->row_key : NIL));
	merge->find =
		psprintf("SELECT s.number FROM " SR_CHANGES " AS s JOIN %s AS t ON %s",
				 name, match);
	merge->delete = psprintf(
		"DELETE FROM %s AS t USING " SR_CHANGES " AS s WHERE %s", name, match);

	/* Nor may it set this column, even to another spelling of its value. */
	if (distribution != NULL)
		updated = list_delete_int(updated, SrFindName(filled, distribution));
	for (int keeps = false; updated != NIL && keeps <= true; keeps++)
		merge->update[keeps] =
			psprintf("UPDATE %s AS t SET %s FROM " SR_CHANGES " AS s WHERE %s",
					 name, SrAssignmentsSql(target, updated, keeps), match);
	return merge;
}

SrRows
SrShardMergeExecute(const SrShardMerge *merge, const SrStatement *statement)
{
	return SrSqlSend(statement, merge->sent);
}

static SrRows
Execute(const SrShardMerge *merge, const char *sql,
		EphemeralNamedRelation changes)
{
	return SrShardMergeExecute(merge,
							   &(SrStatement){.sql = sql, .relation = changes});
}

/* For each change, whether its key is known to have a row */
static bool *
FindStored(const SrShardMerge *merge, EphemeralNamedRelation changes)
{
	int64 count = tuplestore_tuple_count(changes->reldata);
	bool *stored = palloc0(count * sizeof(bool));
	SrRows rows;

	if (merge->shape->has_many_rows || count == 0)
		return stored;
	rows = Execute(merge, merge->find, changes);
	for (int64 i = 0; i < rows.count; i++)
		stored[SrRowsInt(&rows, i, 0)] = true;
	return stored;
}

static void
InsertRows(const Writes *writes)
{
	const SrTargetTable *target = writes->merge->target;
	SrInserter *inserter =
		SrInserterBegin(target->pipeline->target, target->desc);
	TupleTableSlot *slot = writes->slot;

	while (tuplestore_gettupleslot(writes->inserts.reldata, true, false, slot))
	{
		slot_getallattrs(slot);
		SrInserterAdd(inserter, &(SrRow){slot->tts_values, slot->tts_isnull});
	}
	SrInserterEnd(inserter);
}

/* UPDATE and DELETE pass over a row for which MERGE would raise an error. */
static void
ChangeRows(const SrShardMerge *merge, const char *sql,
		   EphemeralNamedRelation changes)
{
	int64 seen =
		merge->has_policies ? Execute(merge, merge->find, changes).count : 0;

	if (Execute(merge, sql, changes).count < seen)
		ereport(ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
				errmsg("row security keeps a row of %s from being changed",
					   SrRelationName(merge->target->pipeline->target)));
}

/* Write one kind of changes, if any are waiting. */
static void
Write(Writes *writes, EphemeralNamedRelation kind)
{
	const SrShardMerge *merge = writes->merge;
	const char *sql =
		kind == &writes->deletes ? merge->delete : merge->update[writes->keeps];

	if (kind->reldata == NULL)
		return;
	if (kind == &writes->inserts)
		InsertRows(writes);
	else if (sql != NULL)
		ChangeRows(merge, sql, kind);
	tuplestore_end(kind->reldata);
	kind->reldata = NULL;
}

static void
WriteAll(Writes *writes)
{
	Write(writes, &writes->deletes);
	Write(writes, &writes->updates);
	Write(writes, &writes->inserts);
}

/*
 * Where a unique value may pass between rows, a change must not overtake one
 * that came before it, and one UPDATE's rows have no order.
 */
static void
Add(Writes *writes, EphemeralNamedRelation kind, TupleTableSlot *change)
{
	if (writes->merge->shape->passes_values && kind != &writes->inserts &&
		(writes->updates.reldata != NULL || writes->inserts.reldata != NULL))
		WriteAll(writes);
	if (kind->reldata == NULL)
		kind->reldata = tuplestore_begin_heap(false, false, work_mem);
	tuplestore_puttupleslot(kind->reldata, change);
}

void
SrShardMergeApply(const SrShardMerge *merge, EphemeralNamedRelation changes,
				  bool keeps)
{
	TupleDesc desc = changes->md.tupdesc;
	Writes writes = {
		merge,		   keeps,
		{changes->md}, {changes->md},
		{changes->md}, MakeSingleTupleTableSlot(desc, &TTSOpsMinimalTuple)};
	TupleTableSlot *change =
		MakeSingleTupleTableSlot(desc, &TTSOpsMinimalTuple);
	int action_column = merge->target->desc->natts + SR_CHANGE_ACTION;
	bool *stored = FindStored(merge, changes);

	tuplestore_select_read_pointer(changes->reldata, 0);
	for (int i = 0;
		 tuplestore_gettupleslot(changes->reldata, true, false, change); i++)
	{
		SrMergeAction action;

		CHECK_FOR_INTERRUPTS();
		slot_getallattrs(change);
		action = DatumGetInt32(change->tts_values[action_column]);
		if (action == SR_MERGE_WRITE && !stored[i])
			Add(&writes, &writes.inserts, change);
		else if (stored[i] || merge->shape->has_many_rows)
			Add(&writes,
				action == SR_MERGE_DELETE ? &writes.deletes : &writes.updates,
				change);
	}
	WriteAll(&writes);
	ExecDropSingleTupleTableSlot(change);
	ExecDropSingleTupleTableSlot(writes.slot);
}
