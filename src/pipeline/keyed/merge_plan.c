/*
 * merge_plan.c
 *		Planning the statements that find a target's rows by their keys.
 *
 * One plan serves a whole batch, during which the target may grow from nothing.
 * So the choice is made here, whatever the statistics say.  Planning ahead of
 * execution keeps the settings from the queries of the target's triggers.
 */
#include "postgres.h"

#include "access/genam.h"
#include "access/table.h"
#include "catalog/pg_trigger.h"
#include "optimizer/optimizer.h"
#include "optimizer/plancat.h"
#include "rewrite/rewriteHandler.h"
#include "storage/bufmgr.h"
#include "utils/guc.h"
#include "utils/lsyscache.h"
#include "utils/partcache.h"
#include "utils/rel.h"

#include "base/names.h"
#include "pipeline/history/equal_keys.h"
#include "pipeline/keyed/merge_plan.h"
#include "table/citus.h"
#include "table/lookup.h"

/* About how many partitions can be passed over in the time of one probe */
#define SKIPS_PER_PROBE 20

/* About how many probes take as long as joining the rows of one page */
#define PROBES_PER_PAGE 10

/* Below this many keys, planning again costs more than it can save. */
#define MIN_KEYS_TO_SCAN 100

static get_relation_info_hook_type next_hook;
static List *planned_key;

/* How many of the columns are the key's */
static int
CountKeyColumns(Oid table, const AttrNumber *columns, int count, List *key)
{
	Bitmapset *found = NULL;

	for (int i = 0; i < count; i++)
	{
		if (columns[i] > 0 &&
			SrFindName(key, get_attname(table, columns[i], false)) >= 0)
			found = bms_add_member(found, columns[i]);
	}
	return bms_num_members(found);
}

static bool
HasOtherUnique(Relation table, List *key)
{
	bool found = false;
	ListCell *cell;

	foreach(cell, RelationGetIndexList(table))
	{
		Relation index = index_open(lfirst_oid(cell), AccessShareLock);
		Form_pg_index form = index->rd_index;

		found |= form->indisexclusion ||
				 (form->indisunique &&
				  CountKeyColumns(form->indrelid, form->indkey.values,
								  form->indnkeyatts, key) < list_length(key));
		index_close(index, AccessShareLock);
	}
	return found;
}

bool
SrHasOtherUnique(Oid table, List *key)
{
	Relation relation = table_open(table, AccessShareLock);
	bool found = HasOtherUnique(relation, key);

	table_close(relation, NoLock);
	return found;
}

/* One for TRUNCATE alone, which every sharded table has, sees no write. */
static bool
HasWriteTriggers(Relation table)
{
	const TriggerDesc *triggers = table->trigdesc;

	for (int i = 0; triggers != NULL && i < triggers->numtriggers; i++)
	{
		if ((triggers->triggers[i].tgtype & TRIGGER_TYPE_EVENT_MASK) !=
			TRIGGER_TYPE_TRUNCATE)
			return true;
	}
	return false;
}

static List *
Identities(const SrTargetTable *target)
{
	Relation table = table_open(target->pipeline->target, RowExclusiveLock);
	TupleDesc desc = RelationGetDescr(table);
	List *positions = NIL;

	for (int i = 0; i < target->desc->natts; i++)
	{
		int number =
			SPI_fnumber(desc, NameStr(TupleDescAttr(target->desc, i)->attname));

		if (number > 0 && !list_member_int(target->key_positions, i) &&
			TupleDescAttr(desc, number - 1)->attidentity ==
				ATTRIBUTE_IDENTITY_ALWAYS)
			positions = lappend_int(positions, i);
	}
	table_close(table, NoLock);
	return positions;
}

/* Such as a serial column's, which numbers rows in the order of writing */
static bool
HasVolatileDefault(const SrTargetTable *target)
{
	Relation table = table_open(target->pipeline->target, NoLock);
	TupleDesc desc = RelationGetDescr(table);
	List *filled = SrAttributeNames(target->desc);
	bool found = false;

	for (int i = 0; i < desc->natts; i++)
	{
		Form_pg_attribute column = TupleDescAttr(desc, i);

		if (!column->attisdropped &&
			SrFindName(filled, NameStr(column->attname)) < 0)
			found |=
				contain_volatile_functions(build_column_default(table, i + 1));
	}
	table_close(table, NoLock);
	return found;
}

/* NIL unless the index makes columns that events fill unique in the table */
static List *
UniquePositions(Relation index, List *filled)
{
	Form_pg_index form = index->rd_index;
	List *positions = NIL;

	if (!form->indisunique || !form->indisvalid ||
		RelationGetIndexPredicate(index) != NIL)
		return NIL;
	for (int i = 0; i < form->indnkeyatts; i++)
	{
		char *name = get_attname(form->indrelid, form->indkey.values[i], true);

		if (name == NULL || SrFindName(filled, name) < 0)
			return NIL;
		positions = lappend_int(positions, SrFindName(filled, name));
	}
	return positions;
}

static void
FindRowKey(const SrTargetTable *target, SrTargetShape *shape)
{
	Relation table = table_open(target->pipeline->target, NoLock);
	int uniques = 0;
	ListCell *cell;

	shape->has_many_rows = true;
	foreach(cell, RelationGetIndexList(table))
	{
		Relation index = index_open(lfirst_oid(cell), AccessShareLock);
		List *unique = UniquePositions(index, SrAttributeNames(target->desc));

		if (unique != NIL &&
			list_difference_int(unique, target->key_positions) == NIL)
			shape->has_many_rows = false;
		else if (index->rd_index->indisunique)
			shape->has_other_unique = true; /* among one key's rows */
		uniques += index->rd_index->indisunique;
		if (unique != NIL &&
			(shape->row_key == NIL || index->rd_index->indisprimary))
			shape->row_key = unique;
		index_close(index, AccessShareLock);
	}

	/* Rows are paired by one index, so only another's values can move. */
	shape->passes_values |= uniques > 1 && shape->has_other_unique;
	table_close(table, NoLock);
}

SrTargetShape
SrTargetShapeOf(const SrTargetTable *target, bool gives_many_rows)
{
	Oid root = target->pipeline->target;
	List *members = SrLockFamily(root, RowExclusiveLock);
	List *key = target->pipeline->target_key;
	SrTargetShape shape = {.is_sharded = SrIsSharded(root),
						   .is_pruned = true,
						   .has_own_columns = list_length(SrColumnNamesOf(
												  root)) > target->desc->natts};
	ListCell *cell;

	foreach(cell, members)
	{
		Relation member = table_open(lfirst_oid(cell), NoLock);
		PartitionKey by = RelationGetPartitionKey(member);

		if (by != NULL)
		{
			shape.is_partitioned = true;
			shape.is_pruned &=
				CountKeyColumns(lfirst_oid(cell), by->partattrs, by->partnatts,
								key) == by->partnatts;
		}
		else if (member->rd_rel->relkind == RELKIND_RELATION)
			shape.leaves = lappend_oid(shape.leaves, lfirst_oid(cell));
		shape.has_other_unique |= HasOtherUnique(member, key);
		shape.has_triggers |= HasWriteTriggers(member);
		table_close(member, NoLock);
	}
	shape.identities = Identities(target);
	foreach(cell, target->key_positions)
	{
		Form_pg_attribute column =
			TupleDescAttr(target->desc, lfirst_int(cell));

		if (SrHasManySpellings(target->pipeline, NameStr(column->attname)))
			shape.respelled = lappend_int(shape.respelled, lfirst_int(cell));
	}
	for (int i = 0; i < target->desc->natts; i++)
	{
		if (list_member_int(target->key_positions, i)
				? list_member_int(shape.respelled, i)
				: !list_member_int(shape.identities, i))
			shape.updated = lappend_int(shape.updated, i);
	}
	shape.passes_values = shape.has_other_unique;
	if (gives_many_rows)
		FindRowKey(target, &shape);
	shape.sees_order = shape.passes_values || shape.has_triggers ||
					   (shape.has_own_columns && HasVolatileDefault(target));
	return shape;
}

/* In a small table, an index on a part of the key looks as good as any. */
static void
KeepKeyIndexes(PlannerInfo *root, Oid table, bool inherited, RelOptInfo *rel)
{
	List *kept = NIL;
	ListCell *cell;

	if (next_hook != NULL)
		next_hook(root, table, inherited, rel);
	foreach(cell, rel->indexlist)
	{
		IndexOptInfo *index = lfirst(cell);

		if (!index->hypothetical &&
			SrKeyCoverOf(index->indexoid, planned_key) == SR_COVERS_ALL)
			kept = lappend(kept, index);
	}
	if (kept != NIL)
		rel->indexlist = kept;
}

void
SrPlanToProbe(const SrTargetTable *target, SrStatement *statement)
{
	int level = NewGUCNestLevel();

	SrSetLocally("enable_seqscan", "off");
	SrSetLocally("enable_bitmapscan", "off");
	SrSetLocally("enable_hashjoin", "off");
	SrSetLocally("enable_mergejoin", "off");
	SrSetLocally("enable_nestloop", "on");
	SrSetLocally("jit", "off");
	planned_key = target->pipeline->target_key;
	next_hook = get_relation_info_hook;
	get_relation_info_hook = KeepKeyIndexes;
	PG_TRY();
	{
		SrSqlPrepare(statement);
	}
	PG_FINALLY();
	{
		get_relation_info_hook = next_hook;
	}
	PG_END_TRY();
	AtEOXact_GUC(true, level);
}

void
SrPlanToScan(SrStatement *statement)
{
	int level = NewGUCNestLevel();

	SrSetLocally("enable_seqscan", "on");
	SrSetLocally("enable_hashjoin", "on");
	SrSetLocally("enable_mergejoin", "on");
	SrSetLocally("enable_nestloop", "off");
	SrSetLocally("jit", "off");
	SrSqlPrepare(statement);
	AtEOXact_GUC(true, level);
}

/* Looking up a key visits every partition, if only to pass over it. */
bool
SrScanIsQuicker(const SrTargetShape *shape, int64 keys)
{
	int64 probes = keys * (list_length(shape->leaves) - 1) /
				   (shape->is_pruned ? SKIPS_PER_PROBE : 1);
	ListCell *cell;

	if (keys < MIN_KEYS_TO_SCAN)
		return false;
	foreach(cell, shape->leaves)
	{
		Relation leaf = table_open(lfirst_oid(cell), NoLock);

		probes -= (int64) RelationGetNumberOfBlocks(leaf) * PROBES_PER_PAGE;
		table_close(leaf, NoLock);
	}
	return probes > 0;
}
