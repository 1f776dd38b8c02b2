/*
 * merge.c
 *		Writing keyed rows to the target, with the current user's rights.
 *
 * MERGE, unlike ON CONFLICT, needs no unique index and can move a row to
 * another partition.  It is safe because one runner at a time writes the keys.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "utils/builtins.h"
#include "utils/tuplestore.h"

#include "base/quick.h"
#include "base/sql.h"
#include "internals/descriptor.h"
#include "pipeline/keyed/fold.h"
#include "pipeline/keyed/heap_merge.h"
#include "pipeline/keyed/merge_sql.h"
#include "pipeline/keyed/shard_merge.h"
#include "table/source.h"

struct SrMerge
{
	const SrTargetTable *target;
	EphemeralNamedRelationData changes;
	SrRow row; /* room for one of its rows */
	char *keys_match;
	SrTargetShape shape;
	int64 count; /* of statements that have written */
	bool has_plans;
	SrShardMerge *shards; /* NULL unless the shape is sharded */

	/* Of the rows that are being added */
	SrHeapMerge *heap; /* takes them first; may be NULL */
	bool keeps;		   /* any of them keeps a column */

	/* Each is planned when it is first needed.  The index is the flag keeps. */
	SrStatement probing[2];
	SrStatement scanning[2];
	SrStatement fetch;
	SrStatement identity_test;
	SrStatement lock;
	SrStatement by_address;
};

static void
AddStatementsForManyRows(SrMerge *merge)
{
	const SrTargetTable *target = merge->target;

	merge->lock = (SrStatement){
		.sql = SrLockSql(target, &merge->shape, merge->keys_match),
		.relation = &merge->changes};
	merge->by_address = (SrStatement){
		.sql = SrMergeSql(
			target, &merge->shape,
			psprintf("%s AND t.tableoid OPERATOR(pg_catalog.=) s.relid"
					 " AND t.ctid OPERATOR(pg_catalog.=) s.tid",
					 merge->keys_match),
			true),
		.relation = &merge->changes};
}

SrMerge *
SrMergeCreate(const SrTargetTable *target, bool gives_many_rows)
{
	SrMerge *merge = palloc0(sizeof(SrMerge));

	merge->target = target;
	merge->shape = SrTargetShapeOf(target, gives_many_rows);
	merge->changes.md = (EphemeralNamedRelationMetadataData){
		.name = SR_CHANGES,
		.tupdesc =
			SrChangesDesc(SrNumberedAttributes(target->desc), &merge->shape),
		.enrtype = ENR_NAMED_TUPLESTORE,
		.enrtuples = 1};
	merge->row = SrNullRow(merge->changes.md.tupdesc->natts);
	merge->keys_match = SrColumnsMatchSql(target, target->key_positions);
	for (int keeps = false; keeps <= true; keeps++)
		merge->probing[keeps] = merge->scanning[keeps] = (SrStatement){
			.sql = SrMergeSql(target, &merge->shape, merge->keys_match, keeps),
			.relation = &merge->changes};
	merge->fetch = (SrStatement){.sql = SrFetchSql(target, merge->keys_match),
								 .relation = &merge->changes};
	merge->identity_test = (SrStatement){
		.sql = SrIdentityTestSql(target, &merge->shape, merge->keys_match),
		.relation = &merge->changes};
	if (merge->shape.has_many_rows)
		AddStatementsForManyRows(merge);
	if (merge->shape.is_sharded)
		merge->shards = SrShardMergeCreate(target, &merge->shape);
	return merge;
}

const SrTargetShape *
SrMergeShape(const SrMerge *merge)
{
	return &merge->shape;
}

bool
SrMergeHasPlans(const SrMerge *merge)
{
	return merge->has_plans;
}

int64
SrMergeCount(const SrMerge *merge)
{
	return merge->count;
}

void
SrMergeBegin(SrMerge *merge)
{
	merge->changes.reldata = tuplestore_begin_heap(false, false, work_mem);
	merge->heap = NULL;
	merge->keeps = false;
}

void
SrMergeBeginWrites(SrMerge *merge)
{
	SrMergeBegin(merge);
	if (SR_QUICK_PATHS)
		merge->heap = SrHeapMergeBegin(merge->target, &merge->shape);
}

static void
AddChange(SrMerge *merge, SrMergeAction action, const SrRow *row,
		  const bool *keep)
{
	int count = merge->target->desc->natts;
	bytea *flags = NULL;

	if (keep != NULL)
		flags = cstring_to_text_with_len((const char *) keep, count);
	merge->keeps |= keep != NULL;
	memcpy(merge->row.values, row->values, count * sizeof(Datum));
	memcpy(merge->row.nulls, row->nulls, count * sizeof(bool));
	merge->row.values[count + SR_CHANGE_ACTION] = Int32GetDatum(action);
	merge->row.values[count + SR_CHANGE_KEEP] = PointerGetDatum(flags);
	merge->row.nulls[count + SR_CHANGE_ACTION] = false;
	merge->row.nulls[count + SR_CHANGE_KEEP] = flags == NULL;
	if (merge->shape.has_many_rows || merge->shape.is_sharded)
	{
		merge->row.values[count + SR_CHANGE_NUMBER] = Int32GetDatum(
			(int32) tuplestore_tuple_count(merge->changes.reldata));
		merge->row.nulls[count + SR_CHANGE_NUMBER] = false;
	}
	tuplestore_putvalues(merge->changes.reldata, merge->changes.md.tupdesc,
						 merge->row.values, merge->row.nulls);
	if (flags != NULL)
		pfree(flags);
}

void
SrMergeAdd(SrMerge *merge, SrMergeAction action, const SrRow *row,
		   const bool *keep)
{
	if (merge->heap == NULL || !SrHeapMergeAdd(merge->heap, action, row, keep))
		AddChange(merge, action, row, keep);
}

/* Run one of the merge's statements on the rows that have been added. */
static SrRows
Execute(SrMerge *merge, SrStatement *statement)
{
	if (merge->shards != NULL)
		return SrShardMergeExecute(merge->shards, statement);
	if (statement->plan == NULL)
	{
		MemoryContext caller = MemoryContextSwitchTo(merge->target->context);

		merge->has_plans = true;
		merge->changes.md.enrtuples = 1;
		if (statement == &merge->scanning[merge->keeps])
		{
			merge->changes.md.enrtuples =
				(double) tuplestore_tuple_count(merge->changes.reldata);
			SrPlanToScan(statement);
		}
		else
			SrPlanToProbe(merge->target, statement);
		MemoryContextSwitchTo(caller);
	}
	return SrSqlExecute(statement);
}

/*
 * Only probing keeps the order, in which a unique value may pass between rows.
 */
void
SrMergeApply(SrMerge *merge)
{
	int64 count = tuplestore_tuple_count(merge->changes.reldata);

	if (merge->heap != NULL)
		SrHeapMergeEnd(merge->heap);

	/* No UPDATE can set these columns, so MERGE leaves them as they are. */
	if (merge->shape.identities != NIL &&
		Execute(merge, &merge->identity_test).count > 0)
		ereport(
			ERROR, errcode(ERRCODE_INTEGRITY_CONSTRAINT_VIOLATION),
			errmsg(
				"message changes a column of %s that is GENERATED ALWAYS AS IDENTITY",
				SrRelationName(merge->target->pipeline->target)),
			errhint(
				"Use ALTER COLUMN ... SET GENERATED BY DEFAULT, and call sr_retry."));

	if (merge->shards != NULL)
		SrShardMergeApply(merge->shards, &merge->changes, merge->keeps);
	else if (!merge->shape.has_other_unique &&
			 SrScanIsQuicker(&merge->shape, count))
		Execute(merge, &merge->scanning[merge->keeps]);
	else if (count > 0)
		Execute(merge, &merge->probing[merge->keeps]);
	merge->count++;
	tuplestore_end(merge->changes.reldata);
}

static SrRow
RowOf(const SrRows *rows, int64 number)
{
	SrRow row = SrNullRow(rows->columns);

	for (int i = 0; i < rows->columns; i++)
	{
		row.values[i] = SrRowsDatum(rows, number, i);
		row.nulls[i] = SrRowsIsNull(rows, number, i);
	}
	return row;
}

bool
SrMergeFetch(SrMerge *merge, const SrRow *key, SrRow *stored)
{
	SrRows rows;

	SrMergeBegin(merge);
	SrMergeAdd(merge, SR_MERGE_NONE, key, NULL);
	rows = Execute(merge, &merge->fetch);
	tuplestore_end(merge->changes.reldata);
	if (rows.count == 0)
		return false;
	*stored = RowOf(&rows, 0);
	return true;
}

void
SrMergeDeleteOthers(SrMerge *merge)
{
	SrStatement statement = {
		.sql = psprintf("DELETE FROM %s AS t WHERE NOT EXISTS "
						"(SELECT FROM " SR_CHANGES " AS s WHERE %s)",
						SrRelationName(merge->target->pipeline->target),
						merge->keys_match),
		.relation = &merge->changes};

	merge->changes.md.enrtuples =
		(double) tuplestore_tuple_count(merge->changes.reldata);
	if (merge->shards != NULL)
		SrShardMergeExecute(merge->shards, &statement);
	else
		SrSqlExecute(&statement);
	tuplestore_end(merge->changes.reldata);
}

void
SrMergeLockRows(SrMerge *merge, List **stored)
{
	int count = merge->target->desc->natts;
	SrRows rows = Execute(merge, &merge->lock);

	tuplestore_end(merge->changes.reldata);
	for (int64 i = 0; i < rows.count; i++)
	{
		SrStoredRow *row = palloc(sizeof(SrStoredRow));
		int number = SrRowsInt(&rows, i, count + 2);

		*row = (SrStoredRow){
			RowOf(&rows, i), DatumGetObjectId(SrRowsDatum(&rows, i, count)),
			*(ItemPointer) DatumGetPointer(SrRowsDatum(&rows, i, count + 1))};
		stored[number] = lappend(stored[number], row);
	}
}

/* A row in a shard is found by the values of its row key. */
static void
AddChangeByRowKey(SrMerge *merge, SrMergeAction action, const SrRow *row,
				  const bool *keep, const SrStoredRow *stored)
{
	SrRow named = SrCopyRow(row, merge->target->desc->natts);
	ListCell *cell;

	foreach(cell, stored != NULL ? merge->shape.row_key : NIL)
	{
		named.values[lfirst_int(cell)] = stored->row.values[lfirst_int(cell)];
		named.nulls[lfirst_int(cell)] = stored->row.nulls[lfirst_int(cell)];
	}
	if (stored != NULL && action == SR_MERGE_WRITE)
		action = SR_MERGE_PATCH;
	AddChange(merge, action, &named, keep);
}

void
SrMergeAddAt(SrMerge *merge, SrMergeAction action, const SrRow *row,
			 const bool *keep, SrStoredRow *stored)
{
	Datum *values = merge->row.values + merge->target->desc->natts;
	bool *nulls = merge->row.nulls + merge->target->desc->natts;

	if (merge->heap != NULL &&
		SrHeapMergeAddAt(merge->heap, action, row, keep,
						 stored != NULL ? &stored->at : NULL))
		return;
	if (merge->shards != NULL)
	{
		AddChangeByRowKey(merge, action, row, keep, stored);
		return;
	}
	if (stored != NULL)
	{
		values[SR_CHANGE_TABLE] = ObjectIdGetDatum(stored->table);
		values[SR_CHANGE_TID] = PointerGetDatum(&stored->at);
		nulls[SR_CHANGE_TABLE] = nulls[SR_CHANGE_TID] = false;
	}
	AddChange(merge, action, row, keep);
	nulls[SR_CHANGE_TABLE] = nulls[SR_CHANGE_TID] = true;
}

void
SrMergeApplyAt(SrMerge *merge)
{
	if (merge->heap != NULL)
		SrHeapMergeEnd(merge->heap);
	if (merge->shards != NULL)
		SrShardMergeApply(merge->shards, &merge->changes, merge->keeps);
	else if (tuplestore_tuple_count(merge->changes.reldata) > 0)
		Execute(merge, &merge->by_address);
	tuplestore_end(merge->changes.reldata);
}
