/*
 * heap_merge.c
 *		The merge's quick path: probing the key's index, and writing the heap.
 *
 * New rows go to the inserter's quick path, which also declines every table
 * with triggers, rules, row security, partitions or generated columns.
 */
#include "postgres.h"

#include "access/table.h"
#include "access/tableam.h"
#include "access/xact.h"
#include "catalog/pg_am.h"
#include "executor/executor.h"
#include "miscadmin.h"
#include "parser/parse_relation.h"
#include "utils/acl.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"
#include "utils/snapmgr.h"
#include "utils/typcache.h"

#include "internals/index_scan.h"
#include "internals/result_relation.h"
#include "pipeline/keyed/heap_merge.h"
#include "table/heap_inserter.h"
#include "value/tuple.h"

struct SrHeapMerge
{
	Relation table;
	SrHeapInserter *inserter;
	EState *estate;
	CommandId command;

	/* Finding a row.  Where a key may have many, there is no index or scan. */
	Relation index;
	IndexScanDesc scan;
	ScanKeyData conditions[INDEX_MAX_KEYS];
	int key_positions[INDEX_MAX_KEYS]; /* in a given row, one for each */
	TupleTableSlot *found;

	/* Updating it */
	int *positions; /* in a given row, of each attribute; -1 if it stays */
	bool has_updates;
	ResultRelInfo *result;
	SrTupleLayout *layout;
	SrRow row;
	TupleTableSlot *updated;
};

static int
AttributeNumberOf(Relation table, TupleDesc given, int position)
{
	return attnameAttNum(
		table, NameStr(TupleDescAttr(given, position)->attname), false);
}

/* Fails unless the index's column is the key's, and has the same equality. */
static bool
SetCondition(SrHeapMerge *heap, const SrTargetTable *target, int column)
{
	Relation index = heap->index;
	AttrNumber number = index->rd_index->indkey.values[column];
	Form_pg_attribute attribute;
	Oid equals;
	ListCell *cell;

	heap->key_positions[column] = -1;
	foreach(cell, target->key_positions)
	{
		if (number > 0 && AttributeNumberOf(heap->table, target->desc,
											lfirst_int(cell)) == number)
			heap->key_positions[column] = lfirst_int(cell);
	}
	if (heap->key_positions[column] < 0)
		return false;

	attribute = TupleDescAttr(RelationGetDescr(heap->table), number - 1);
	equals = lookup_type_cache(attribute->atttypid, TYPECACHE_EQ_OPR)->eq_opr;
	if (index->rd_indcollation[column] != attribute->attcollation ||
		get_op_opfamily_strategy(equals, index->rd_opfamily[column]) !=
			BTEqualStrategyNumber)
		return false;
	ScanKeyEntryInitialize(&heap->conditions[column], 0,
						   (AttrNumber) (column + 1), BTEqualStrategyNumber,
						   InvalidOid, attribute->attcollation,
						   get_opcode(equals), 0);
	return true;
}

/*
 * No unique index lacks a column of the key, so one with as many columns has
 * just those.  An old snapshot may see rows that a new index does not have.
 */
static bool
IsKeyIndex(SrHeapMerge *heap, const SrTargetTable *target)
{
	Form_pg_index form = heap->index->rd_index;

	if (!form->indisunique || !form->indisvalid ||
		heap->index->rd_rel->relam != BTREE_AM_OID ||
		form->indnkeyatts != list_length(target->key_positions) ||
		RelationGetIndexPredicate(heap->index) != NIL ||
		(form->indcheckxmin && IsolationUsesXactSnapshot()))
		return false;
	for (int column = 0; column < form->indnkeyatts; column++)
	{
		if (!SetCondition(heap, target, column))
			return false;
	}
	return true;
}

static bool
OpenKeyIndex(SrHeapMerge *heap, const SrTargetTable *target)
{
	ListCell *cell;

	foreach(cell, RelationGetIndexList(heap->table))
	{
		heap->index = index_open(lfirst_oid(cell), RowExclusiveLock);
		if (IsKeyIndex(heap, target))
			return true;
		index_close(heap->index, RowExclusiveLock);
		heap->index = NULL;
	}
	return false;
}

static bool
IsPlainTarget(Oid table, const SrTargetShape *shape)
{
	AclMode rights = ACL_SELECT | ACL_UPDATE | ACL_DELETE;

	return list_length(shape->leaves) == 1 && !shape->passes_values &&
		   !shape->has_triggers && shape->identities == NIL &&
		   pg_class_aclmask(table, GetUserId(), rights, ACLMASK_ALL) == rights;
}

static void
PrepareUpdates(SrHeapMerge *heap, const SrTargetTable *target,
			   const SrTargetShape *shape)
{
	TupleDesc desc = RelationGetDescr(heap->table);
	ListCell *cell;

	heap->positions = palloc(desc->natts * sizeof(int));
	for (int i = 0; i < desc->natts; i++)
		heap->positions[i] = -1;
	foreach(cell, shape->updated)
		heap->positions[AttributeNumberOf(heap->table, target->desc,
										  lfirst_int(cell)) -
						1] = lfirst_int(cell);
	heap->has_updates = shape->updated != NIL;
	heap->result = SrOpenResultRelation(heap->table);
	heap->layout = SrTupleLayoutCreate(desc);
	heap->row = SrNullRow(desc->natts);
	heap->updated =
		ExecInitExtraTupleSlot(heap->estate, desc, &TTSOpsHeapTuple);
}

SrHeapMerge *
SrHeapMergeBegin(const SrTargetTable *target, const SrTargetShape *shape)
{
	EState *estate;
	MemoryContext caller;
	SrHeapMerge *heap;

	if (!IsPlainTarget(target->pipeline->target, shape))
		return NULL;
	estate = CreateExecutorState();
	caller = MemoryContextSwitchTo(estate->es_query_cxt);
	heap = palloc0(sizeof(SrHeapMerge));
	heap->estate = estate;
	heap->table = table_open(target->pipeline->target, RowExclusiveLock);

	CommandCounterIncrement();
	if (shape->has_many_rows || OpenKeyIndex(heap, target))
		heap->inserter = SrHeapInserterBeginCached(heap->table, target->desc);
	if (heap->inserter == NULL)
	{
		if (heap->index != NULL)
			index_close(heap->index, NoLock);
		table_close(heap->table, NoLock);
		MemoryContextSwitchTo(caller);
		FreeExecutorState(estate);
		return NULL;
	}

	heap->command = GetCurrentCommandId(true);
	estate->es_snapshot = RegisterSnapshot(GetTransactionSnapshot());
	if (heap->index != NULL)
		heap->scan =
			SrBeginIndexScan(heap->table, heap->index, estate->es_snapshot,
							 list_length(target->key_positions));
	heap->found = table_slot_create(heap->table, &estate->es_tupleTable);
	PrepareUpdates(heap, target, shape);
	MemoryContextSwitchTo(caller);
	return heap;
}

static bool
FindRow(SrHeapMerge *heap, const SrRow *row)
{
	int count = heap->scan->numberOfKeys;

	for (int i = 0; i < count; i++)
		heap->conditions[i].sk_argument = row->values[heap->key_positions[i]];
	index_rescan(heap->scan, heap->conditions, count, NULL, 0);
	return index_getnext_slot(heap->scan, ForwardScanDirection, heap->found);
}

static void
FormUpdatedRow(SrHeapMerge *heap, const SrRow *given, const bool *keep)
{
	TupleDesc desc = RelationGetDescr(heap->table);
	HeapTuple tuple;

	for (int i = 0; i < desc->natts; i++)
	{
		int position = heap->positions[i];

		if (position >= 0 && (keep == NULL || !keep[position]))
		{
			heap->row.values[i] = given->values[position];
			heap->row.nulls[i] = given->nulls[position];
		}
		else if (!TupleDescAttr(desc, i)->attisdropped)
			heap->row.values[i] =
				slot_getattr(heap->found, i + 1, &heap->row.nulls[i]);
	}
	tuple = SrFormTuple(heap->layout, &heap->row);
	tuple->t_tableOid = RelationGetRelid(heap->table);

	/* A slot that did not own its tuple would copy it before the update. */
	ExecStoreHeapTuple(tuple, heap->updated, true);
	if (desc->constr != NULL)
		ExecConstraints(heap->result, heap->updated, heap->estate);
}

static TM_Result
UpdateRow(SrHeapMerge *heap, const SrRow *given, const bool *keep)
{
	MemoryContext caller =
		MemoryContextSwitchTo(GetPerTupleMemoryContext(heap->estate));
	TM_FailureData failure;
	LockTupleMode lock;
	TU_UpdateIndexes indexes;
	TM_Result result;

	CheckCmdReplicaIdentity(heap->table, CMD_UPDATE);
	FormUpdatedRow(heap, given, keep);
	result =
		table_tuple_update(heap->table, &heap->found->tts_tid, heap->updated,
						   heap->command, heap->estate->es_snapshot,
						   InvalidSnapshot, true, &failure, &lock, &indexes);
	if (result == TM_Ok && indexes != TU_None)
		(void) SrIndexRow(heap->result, heap->updated, heap->estate,
						  indexes != TU_All);
	ExecClearTuple(heap->updated);
	MemoryContextSwitchTo(caller);
	ResetPerTupleExprContext(heap->estate);
	return result;
}

static TM_Result
DeleteRow(SrHeapMerge *heap)
{
	TM_FailureData failure;

	CheckCmdReplicaIdentity(heap->table, CMD_DELETE);
	return table_tuple_delete(heap->table, &heap->found->tts_tid, heap->command,
							  heap->estate->es_snapshot, InvalidSnapshot, true,
							  &failure, false);
}

static bool
WriteRow(SrHeapMerge *heap, bool found, SrMergeAction action, const SrRow *row,
		 const bool *keep)
{
	TM_Result result = TM_Ok;

	CHECK_FOR_INTERRUPTS();
	if (!found)
	{
		if (action == SR_MERGE_WRITE)
			(void) SrHeapInserterAdd(heap->inserter, row);
	}
	else if (action == SR_MERGE_DELETE)
		result = DeleteRow(heap);
	else if (heap->has_updates)
		result = UpdateRow(heap, row, keep);

	/* As with MERGE, the events are then tried again apart. */
	if (result == TM_SelfModified)
		ereport(ERROR, errcode(ERRCODE_CARDINALITY_VIOLATION),
				errmsg("two keys of a pipeline have the same row"));
	return result == TM_Ok;
}

bool
SrHeapMergeAdd(SrHeapMerge *heap, SrMergeAction action, const SrRow *row,
			   const bool *keep)
{
	return WriteRow(heap, FindRow(heap, row), action, row, keep);
}

bool
SrHeapMergeAddAt(SrHeapMerge *heap, SrMergeAction action, const SrRow *row,
				 const bool *keep, ItemPointer at)
{
	return (at == NULL ||
			table_tuple_fetch_row_version(
				heap->table, at, heap->estate->es_snapshot, heap->found)) &&
		   WriteRow(heap, at != NULL, action, row, keep);
}

void
SrHeapMergeEnd(SrHeapMerge *heap)
{
	EState *estate = heap->estate;

	if (heap->index != NULL)
	{
		index_endscan(heap->scan);
		index_close(heap->index, NoLock);
	}
	ExecResetTupleTable(estate->es_tupleTable, false);
	ExecCloseIndices(heap->result);
	UnregisterSnapshot(estate->es_snapshot);
	(void) SrHeapInserterEnd(heap->inserter);
	table_close(heap->table, NoLock);
	FreeExecutorState(estate);
}
