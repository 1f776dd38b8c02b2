/*
 * restore.c
 *		Telling a restore from ordinary work.
 */
#include "postgres.h"

#include "access/table.h"
#include "access/tableam.h"
#include "catalog/namespace.h"
#include "catalog/pg_inherits.h"
#include "catalog/pg_partitioned_table.h"
#include "miscadmin.h"
#include "storage/lmgr.h"
#include "tcop/pquery.h"
#include "utils/fmgrprotos.h"
#include "utils/guc.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"
#include "utils/rls.h"
#include "utils/snapmgr.h"
#include "utils/syscache.h"

#include "base/catalog.h"
#include "base/saved.h"
#include "pipeline/restore.h"
#include "pipeline/source/watch.h"
#include "pipeline/state.h"
#include "pipeline/tables.h"
#include "table/lookup.h"

/* The last part of our advisory lock's tag, where SQL's locks have 1 or 2 */
#define RESTORE_LOCK_SPACE 0x5352

/* Nonzero once psql has brought pipelines in this session; see IsUnderWay */
static int64 next_id_at_arrival = 0;

/* The tables that this session is restoring with one INSERT after another */
static List *begun_tables = NIL;

/* The sources with hash partitions that it has found to lack dumped rows */
static List *begun_sources = NIL;

/* The members of SrPipeline that a dump sets */
static const SrMember note_members[] = {
	{SR_MEMBER(SrPipeline, empty_at_dump, TEXTS)},
	{SR_MEMBER(SrPipeline, rows_at_dump, TEXT)},
	{NULL},
};

static bool
IsLocal(int32 pipeline)
{
	static const SrStateColumn columns[] = {{"pipeline", INT4OID, SR_STATE_KEY},
											{NULL}};
	SrStateTable *table =
		SrStateOpen(SrExtensionTable(SR_LOCAL_TABLE), columns, AccessShareLock);
	SrStateScan scan = SrStateBeginScan(table, pipeline, 0, NULL);
	bool found = SrStateNext(&scan, ForwardScanDirection);

	SrStateEndScan(&scan);
	SrStateClose(table);
	return found;
}

void
SrMakeLocal(int32 pipeline)
{
	if (!IsLocal(pipeline))
		SrCatalogWrite("INSERT INTO @extschema@.sr_pipeline_local VALUES ($1) "
					   "ON CONFLICT DO NOTHING",
					   SR_ARGS(SrIntArg(pipeline)));
}

/* Every script of pg_dump, and every worker of pg_restore, sets these first. */
static bool
PlaysDump(void)
{
	return !check_function_bodies && client_min_messages == WARNING;
}

bool
SrIsBeingRestored(int32 pipeline)
{
	return PlaysDump() && !IsLocal(pipeline);
}

static int64
NextPipelineId(void)
{
	SrRows rows = SrCatalogReadLatest(
		"SELECT last_value + is_called::int FROM @extschema@.sr_pipeline_id_seq",
		NULL);

	return DatumGetInt64(SrRowsDatum(&rows, 0, 0));
}

static LOCKTAG
RestoreLock(void)
{
	LOCKTAG tag;

	SET_LOCKTAG_ADVISORY(tag, MyDatabaseId, 0, 0, RESTORE_LOCK_SPACE);
	return tag;
}

void
SrNotePipelineArrives(void)
{
	LOCKTAG tag = RestoreLock();

	if (!PlaysDump())
		return;
	if (strcmp(application_name, "psql") == 0)
		next_id_at_arrival = NextPipelineId();
	else
		(void) LockAcquire(&tag, RowExclusiveLock, true, false);
}

/* A pooler's DISCARD ALL releases the lock, so a flag would not do. */
static bool
IsHeldHere(const LOCKTAG *tag)
{
#if PG_VERSION_NUM >= 170000
	return LockHeldByMe(tag, RowExclusiveLock, false);
#else
	return LockHeldByMe(tag, RowExclusiveLock);
#endif
}

/*
 * Whether the restore that brought the pipelines is still filling tables.
 *
 * pg_restore keeps all its sessions until it is done, so the one that brought
 * them holds a lock for the others to see.  An unknown client may be pg_restore
 * under another name.  psql has one session, which may stay open or go on to
 * another script.  But a script sets its sequences after its last table.
 */
static bool
IsUnderWay(void)
{
	LOCKTAG tag = RestoreLock();

	if (next_id_at_arrival != 0)
		return next_id_at_arrival == NextPipelineId();
	if (IsHeldHere(&tag) ||
		LockAcquire(&tag, ShareLock, false, true) == LOCKACQUIRE_NOT_AVAIL)
		return true;
	LockRelease(&tag, ShareLock, false);
	return false;
}

static bool
HasHashPartitions(Oid table)
{
	HeapTuple tuple = SearchSysCache1(PARTRELID, ObjectIdGetDatum(table));
	bool by_hash;

	if (!HeapTupleIsValid(tuple))
		return false;
	by_hash = ((Form_pg_partitioned_table) GETSTRUCT(tuple))->partstrat ==
			  PARTITION_STRATEGY_HASH;
	ReleaseSysCache(tuple);
	return by_hash;
}

static int64
CountRows(List *tables)
{
	int64 count = 0;
	ListCell *cell;

	foreach(cell, tables)
	{
		Relation table;
		TupleTableSlot *slot;
		TableScanDesc scan;

		if (get_rel_relkind(lfirst_oid(cell)) != RELKIND_RELATION)
			continue;
		table = table_open(lfirst_oid(cell), AccessShareLock);
		slot = table_slot_create(table, NULL);
		scan = table_beginscan(table, GetActiveSnapshot(), 0, NULL);
		for (; table_scan_getnextslot(scan, ForwardScanDirection, slot);
			 count++)
			CHECK_FOR_INTERRUPTS();
		table_endscan(scan);
		ExecDropSingleTupleTableSlot(slot);
		table_close(table, NoLock);
	}
	return count;
}

Jsonb *
SrNoteDumpedSource(Jsonb *more_options, Oid source)
{
	Datum options = JsonbPGetDatum(more_options);
	List *tables = list_make1_oid(source);
	SrPipeline notes = {0};
	bool by_hash = false;
	ListCell *cell;

	for (const SrMember *note = note_members; note->name != NULL; note++)
		options = DirectFunctionCall2(jsonb_delete, options,
									  CStringGetTextDatum(note->name));
	if (!SrMaySelectAll(source) ||
		check_enable_rls(source, InvalidOid, true) == RLS_ENABLED)
		return DatumGetJsonbP(options);

	/* The list grows as we go. */
	foreach(cell, tables)
	{
		Oid table = lfirst_oid(cell);

		/*
		 * A worker of pg_dump must not wait behind DDL that waits for its
		 * leader.
		 */
		if (!ConditionalLockRelationOid(table, AccessShareLock))
			return DatumGetJsonbP(options);
		if (get_rel_relkind(table) == RELKIND_PARTITIONED_TABLE)
			tables =
				list_concat(tables, find_inheritance_children(table, NoLock));
		by_hash |= HasHashPartitions(table);
		if (get_rel_relkind(table) == RELKIND_RELATION &&
			!SrTableHasRows(table, GetActiveSnapshot()))
			notes.empty_at_dump =
				lappend(notes.empty_at_dump, SrRelationName(table));
	}
	if (by_hash)
		notes.rows_at_dump = psprintf(INT64_FORMAT, CountRows(tables));
	return DatumGetJsonbP(DirectFunctionCall2(
		jsonb_concat, options,
		JsonbPGetDatum(SrSave(SR_STRUCTS({note_members, &notes})))));
}

static void
Remember(List **tables, Oid table)
{
	MemoryContext caller = MemoryContextSwitchTo(TopMemoryContext);

	*tables = lappend_oid(*tables, table);
	MemoryContextSwitchTo(caller);
}

static bool
WasEmpty(const SrPipeline *pipeline, Oid table)
{
	return SrFindName(pipeline->empty_at_dump, SrRelationName(table)) >= 0;
}

static bool
LacksRehashedRows(const SrPipeline *pipeline)
{
	Oid source = pipeline->options->source;

	if (pipeline->rows_at_dump == NULL)
		return false;
	if (list_member_oid(begun_sources, source))
		return true;
	if (CountRows(SrLockFamily(source, AccessShareLock)) >=
		pg_strtoint64(pipeline->rows_at_dump))
		return false;
	Remember(&begun_sources, source);
	return true;
}

/*
 * A dump fills each table from empty.  The statement's snapshot does not see
 * the statement's own rows.
 */
static bool
FillsAsItsDumpWould(int32 id, Oid table)
{
	SrPipeline *pipeline;

	if (list_member_oid(begun_tables, table))
		return true;
	pipeline = SrPipelineRead(id);
	if (WasEmpty(pipeline, table) || SrTableHasRows(table, GetActiveSnapshot()))
		return LacksRehashedRows(pipeline);
	if (ActivePortal != NULL && ActivePortal->commandTag == CMDTAG_INSERT)
		Remember(&begun_tables, table);
	return true;
}

/* A dump also empties the search path. */
bool
SrIsRestoringRows(int32 id, Oid table)
{
	if (namespace_search_path[0] != '\0' || !SrIsBeingRestored(id) ||
		!FillsAsItsDumpWould(id, table))
		return false;
	if (IsUnderWay())
		return true;
	if (SrAttachedRowsSetting() == SR_ATTACHED_ERROR)
		ereport(
			ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
			errmsg(
				"pipeline \"%s\" does not know whether to load the rows that are restored into %s",
				SrPipelineRead(id)->name, SrRelationName(table)),
			errdetail(
				"The pipeline came from an earlier restore, and has not run since."),
			errhint(
				"Restore them with PGOPTIONS='-c schema_registry.attached_rows=skip' if they are from the same dump as the pipeline, or with PGOPTIONS='-c schema_registry.attached_rows=load' if they are new."));
	return SrAttachedRowsSetting() == SR_ATTACHED_SKIP;
}

bool
SrRestoresNewRows(const SrPipeline *pipeline, Oid table, bool is_filled)
{
	if (get_rel_relkind(table) != RELKIND_RELATION)
		return false;
	if (!IsUnderWay() && SrAttachedRowsSetting() != SR_ATTACHED_SKIP)
		return SrTableHasRows(table, NULL);

	/* Any hash partition may have got the rows of another. */
	if (pipeline->rows_at_dump != NULL &&
		pg_strtoint64(pipeline->rows_at_dump) > 0)
		return false;
	return (!is_filled || WasEmpty(pipeline, table)) &&
		   SrTableHasRows(table, NULL);
}
