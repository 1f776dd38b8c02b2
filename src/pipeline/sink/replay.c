/*
 * replay.c
 *		Finding the rows that an append's target has already.
 *
 * Values are compared as bytes, since a type may lack an equality operator.
 */
#include "postgres.h"

#include "access/genam.h"
#include "access/sysattr.h"
#include "access/table.h"
#include "common/hashfn.h"
#include "miscadmin.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "utils/acl.h"
#include "utils/datum.h"
#include "utils/guc.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"
#include "utils/ruleutils.h"
#include "utils/tuplestore.h"

#include "base/hash.h"
#include "base/names.h"
#include "base/sql_send.h"
#include "internals/descriptor.h"
#include "pipeline/sink/replay.h"
#include "table/citus.h"
#include "table/lookup.h"

/* Has columns c0, c1 and so on, then n: the position in the list of changes */
#define GIVEN "sr_given"

/*
 * Its statement gives n, the stored row, and the given row in the same types.
 */
typedef struct Probe
{
	int count; /* of the target's descriptor */
	EphemeralNamedRelationData given;
	SrStatement statement; /* has no plan if the table is sharded */
	List *changes;
} Probe;

static TupleDesc
GivenDesc(TupleDesc columns)
{
	return SrBuildDesc(
		SrAddAttribute(SrNumberedAttributes(columns), "n", INT4OID, -1));
}

/* An expression for each of an index's keys, plain columns too */
static List *
KeysOf(Relation index, Relation table)
{
	List *expressions = RelationGetIndexExpressions(index);
	List *keys = NIL;
	int next = 0;

	for (int i = 0; i < index->rd_index->indnkeyatts; i++)
	{
		AttrNumber number = index->rd_index->indkey.values[i];
		Form_pg_attribute column;

		if (number == 0)
		{
			keys = lappend(keys, list_nth(expressions, next++));
			continue;
		}
		column = TupleDescAttr(RelationGetDescr(table), number - 1);
		keys =
			lappend(keys, makeVar(1, number, column->atttypid,
								  column->atttypmod, column->attcollation, 0));
	}
	return keys;
}

static bool
ReadsOnly(List *expressions, Oid table, List *names)
{
	Bitmapset *read = NULL;

	pull_varattnos((Node *) expressions, 1, &read);
	for (int bit = -1; (bit = bms_next_member(read, bit)) >= 0;)
	{
		AttrNumber number =
			(AttrNumber) (bit + FirstLowInvalidHeapAttributeNumber);

		if (number <= 0 ||
			SrFindName(names, get_attname(table, number, false)) < 0)
			return false;
	}
	return true;
}

/* Its columns are not qualified, so it serves for a stored or a given row. */
static char *
ExpressionText(void *expression, Oid table)
{
	return psprintf("(%s)", deparse_expression(expression,
											   deparse_context_for("t", table),
											   false, false));
}

static void
AppendKeyMatch(StringInfo sql, Relation index, int position, Node *key)
{
	char *stored = ExpressionText(key, index->rd_index->indrelid);
	char *given = psprintf("k.k%d", position);
	Oid type = index->rd_opcintype[position];
	Oid collation = index->rd_indcollation[position];

	if (OidIsValid(collation))
		given = psprintf("(%s COLLATE %s)", given,
						 generate_collation_name(collation));
	appendStringInfoString(sql, " AND (");
	generate_operator_clause(sql, stored, exprType(key),
							 get_opfamily_member(index->rd_opfamily[position],
												 type, type,
												 BTEqualStrategyNumber),
							 given, exprType(key));
	if (index->rd_index->indnullsnotdistinct)
		appendStringInfo(sql, " OR %s IS NULL AND %s IS NULL", stored, given);
	appendStringInfoChar(sql, ')');
}

/* The given row, under the table's names and types */
static void
AppendGivenRow(StringInfo sql, Oid table, List *names)
{
	for (int i = 0; i < list_length(names); i++)
	{
		SrColumn *column = SrRequireColumn(table, list_nth(names, i));

		appendStringInfo(
			sql, "%ss.c%d::%s AS %s", i > 0 ? ", " : "", i,
			format_type_with_typemod(column->typid, column->typmod),
			quote_identifier(column->name));
	}
}

static char *
ProbeStatement(Relation index, List *keys, List *names)
{
	Oid table = index->rd_index->indrelid;
	char *predicate = ExpressionText(
		make_ands_explicit(RelationGetIndexPredicate(index)), table);
	StringInfoData sql;

	initStringInfo(&sql);
	appendStringInfoString(&sql, "SELECT s.n, t.*, g.* FROM " GIVEN
								 " s, LATERAL (SELECT ");
	AppendGivenRow(&sql, table, names);
	appendStringInfoString(&sql, ") g, LATERAL (SELECT ");
	for (int i = 0; i < list_length(keys); i++)
		appendStringInfo(&sql, "%s%s AS k%d", i > 0 ? ", " : "",
						 ExpressionText(list_nth(keys, i), table), i);
	appendStringInfo(
		&sql,
		" FROM (SELECT g.*) t WHERE %s) k, LATERAL (SELECT %s FROM %s t WHERE %s",
		predicate, SrQuotedNames(names), SrRelationName(table), predicate);
	for (int i = 0; i < list_length(keys); i++)
		AppendKeyMatch(&sql, index, i, list_nth(keys, i));

	/* This keeps the join a lookup for each row, which shards cannot do. */
	appendStringInfoString(&sql, SrIsSharded(table) ? ") t" : " OFFSET 0) t");
	return sql.data;
}

static bool
CompareRows(TupleTableSlot *slot, void *arg)
{
	Probe *probe = arg;
	const SrChange *change;

	slot_getallattrs(slot);
	change = list_nth(probe->changes, DatumGetInt32(slot->tts_values[0]));
	for (int i = 0; i < probe->count; i++)
	{
		int stored = 1 + i;
		int given = stored + probe->count;
		Form_pg_attribute column =
			TupleDescAttr(slot->tts_tupleDescriptor, stored);

		if (bms_is_member(i, change->defaulted))
			continue;
		if (slot->tts_isnull[stored] != slot->tts_isnull[given] ||
			(!slot->tts_isnull[stored] &&
			 !datum_image_eq(slot->tts_values[stored], slot->tts_values[given],
							 column->attbyval, column->attlen)))
			return true;
	}
	change->event->outcome = SR_SKIPPED;
	return true;
}

/* The table may grow from nothing while the plan lasts, so it must probe. */
static Probe *
CreateProbe(const SrTargetTable *target, const char *sql)
{
	TupleDesc desc = target->desc;
	Probe *probe = palloc0(sizeof(Probe));
	int level = NewGUCNestLevel();

	probe->count = desc->natts;
	probe->given.md =
		(EphemeralNamedRelationMetadataData){.name = GIVEN,
											 .tupdesc = GivenDesc(desc),
											 .enrtype = ENR_NAMED_TUPLESTORE,
											 .enrtuples = 1};
	probe->statement = (SrStatement){.sql = sql,
									 .relation = &probe->given,
									 .receive = CompareRows,
									 .receive_arg = probe};
	SrSetLocally("enable_seqscan", "off");
	SrSetLocally("jit", "off");
	if (!SrIsSharded(target->pipeline->target))
		SrSqlPrepare(&probe->statement);
	AtEOXact_GUC(true, level);
	return probe;
}

static List *
AddProbes(List *probes, const SrTargetTable *target, Oid member)
{
	Relation table = table_open(member, NoLock);
	List *names = SrAttributeNames(target->desc);
	ListCell *cell;

	foreach(cell, RelationGetIndexList(table))
	{
		Relation index = index_open(lfirst_oid(cell), AccessShareLock);
		List *keys = KeysOf(index, table);

		/*
		 * The index of a partitioned target stands for its partitions' parts.
		 */
		if (index->rd_index->indisunique && index->rd_index->indisvalid &&
			(member == target->pipeline->target ||
			 !index->rd_rel->relispartition) &&
			ReadsOnly(list_concat_copy(keys, RelationGetIndexPredicate(index)),
					  member, names))
			probes = lappend(
				probes,
				CreateProbe(target, ProbeStatement(index, keys, names)));
		index_close(index, NoLock);
	}
	table_close(table, NoLock);
	return probes;
}

List *
SrReplayProbes(const SrTargetTable *target)
{
	Oid table = target->pipeline->target;
	List *members = list_make1_oid(table);
	List *probes = NIL;
	ListCell *cell;

	if (get_rel_relkind(table) == RELKIND_PARTITIONED_TABLE)
		members = SrLockFamily(table, AccessShareLock);
	foreach(cell, members)
	{
		if (pg_class_aclcheck(lfirst_oid(cell), GetUserId(), ACL_SELECT) ==
			ACLCHECK_OK)
			probes = AddProbes(probes, target, lfirst_oid(cell));
	}
	return probes;
}

static void
RunProbe(Probe *probe, List *changes)
{
	SrRow row = SrNullRow(probe->count + 1);
	ListCell *cell;

	probe->changes = changes;
	probe->given.reldata = tuplestore_begin_heap(false, false, work_mem);
	row.nulls[probe->count] = false;
	foreach(cell, changes)
	{
		const SrChange *change = lfirst(cell);

		memcpy(row.values, change->row.values, probe->count * sizeof(Datum));
		memcpy(row.nulls, change->row.nulls, probe->count * sizeof(bool));
		row.values[probe->count] = Int32GetDatum(foreach_current_index(cell));
		tuplestore_putvalues(probe->given.reldata, probe->given.md.tupdesc,
							 row.values, row.nulls);
	}
	if (probe->statement.plan != NULL)
		SrSqlExecute(&probe->statement);
	else
		SrSqlSend(&probe->statement, probe->given.md.tupdesc);
	tuplestore_end(probe->given.reldata);
}

List *
SrSkipReplays(List *probes, List *changes)
{
	for (int i = 0; changes != NIL && i < list_length(probes); i++)
	{
		List *rest = NIL;
		ListCell *cell;

		RunProbe(list_nth(probes, i), changes);
		foreach(cell, changes)
		{
			if (((SrChange *) lfirst(cell))->event->outcome != SR_SKIPPED)
				rest = lappend(rest, lfirst(cell));
		}
		changes = rest;
	}
	return changes;
}

static uint64
HashRow(TupleDesc desc, const SrChange *change)
{
	uint64 hash = 0;

	for (int i = 0; i < desc->natts; i++)
	{
		Form_pg_attribute column = TupleDescAttr(desc, i);
		bool given =
			!change->row.nulls[i] && !bms_is_member(i, change->defaulted);

		hash = hash_combine64(
			hash, given ? datum_image_hash(change->row.values[i],
										   column->attbyval, column->attlen)
						: 0);
	}
	return hash;
}

List *
SrTakeRepeats(TupleDesc desc, List **changes)
{
	HTAB *seen = SrHashCreate("appended rows", sizeof(uint64), sizeof(uint64));
	List *all = *changes;
	List *repeats = NIL;
	ListCell *cell;

	*changes = NIL;
	foreach(cell, all)
	{
		uint64 hash = HashRow(desc, lfirst(cell));
		bool found;

		hash_search(seen, &hash, HASH_ENTER, &found);
		if (found)
			repeats = lappend(repeats, lfirst(cell));
		else
			*changes = lappend(*changes, lfirst(cell));
	}
	hash_destroy(seen);
	return repeats;
}
