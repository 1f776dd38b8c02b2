/*
 * state_dump.c
 *		The part of the pipelines' tables that a role may dump.
 *
 * That is the pipelines that it owns, and those whose whole source it may read.
 * Queued rows, dead letters and keys are copies of the source's data, so even
 * an owner gets them only with the right to read all of the source.
 */
#include "postgres.h"

#include "access/table.h"
#include "access/tableam.h"
#include "executor/spi.h"
#include "funcapi.h"
#include "miscadmin.h"
#include "utils/acl.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/rls.h"
#include "utils/snapmgr.h"

#include "base/extension.h"
#include "internals/postgres_version.h"
#include "pipeline/pipeline.h"
#include "pipeline/restore.h"
#include "pipeline/state.h"
#include "pipeline/tables.h"

SR_DUMP_FUNCTION(sr_dumped_rows);

/* Lists of pipelines' ids */
typedef struct Rights
{
	List *owned;
	List *owned_names; /* in the same order, as C strings */
	List *readable;
	int others;
} Rights;

static Datum
ColumnOf(TupleTableSlot *slot, const char *name)
{
	int number = SPI_fnumber(slot->tts_tupleDescriptor, name);
	bool isnull = true;
	Datum value = number > 0 ? slot_getattr(slot, number, &isnull) : 0;

	if (isnull)
		elog(ERROR, "a pipeline has no value for column \"%s\"", name);
	return value;
}

/* The usual ways to read sr_pipeline would check the extension's version. */
static Rights
CallersRights(Oid schema)
{
	Relation table = table_open(get_relname_relid(SR_PIPELINE_TABLE, schema),
								AccessShareLock);
	TupleTableSlot *slot = table_slot_create(table, NULL);
	TableScanDesc scan = table_beginscan(table, GetActiveSnapshot(), 0, NULL);
	Rights rights = {0};

	while (table_scan_getnextslot(scan, ForwardScanDirection, slot))
	{
		int32 id = DatumGetInt32(ColumnOf(slot, "id"));
		Oid source = DatumGetObjectId(ColumnOf(slot, "source"));
		bool owned = has_privs_of_role(
			GetUserId(), DatumGetObjectId(ColumnOf(slot, "owner")));

		if (owned)
		{
			rights.owned = lappend_int(rights.owned, id);
			rights.owned_names =
				lappend(rights.owned_names,
						TextDatumGetCString(ColumnOf(slot, "name")));
		}
		if (SrMaySelectAll(source) &&
			check_enable_rls(source, InvalidOid, true) != RLS_ENABLED)
			rights.readable = lappend_int(rights.readable, id);
		else if (!owned)
			rights.others++;
	}
	table_endscan(scan);
	ExecDropSingleTupleTableSlot(slot);
	table_close(table, NoLock);
	return rights;
}

static const char *
OwnedName(const Rights *rights, int32 pipeline)
{
	int position = 0;

	while (list_nth_int(rights->owned, position) != pipeline)
		position++;
	return list_nth(rights->owned_names, position);
}

static bool
IsNamed(Relation table, const char *name)
{
	return strcmp(RelationGetRelationName(table), name) == 0;
}

static Relation
OpenDumpedTable(Oid row_type)
{
	Oid table = get_typ_typrelid(row_type);

	if (!SrExtensionDumps(table) ||
		strncmp(get_rel_name(table), SR_PIPELINE_TABLE,
				strlen(SR_PIPELINE_TABLE)) != 0)
		ereport(ERROR, errcode(ERRCODE_WRONG_OBJECT_TYPE),
				errmsg("%s is not the row type of a pipelines' table",
					   format_type_be(row_type)));
	return table_open(table, AccessShareLock);
}

/* Returns whether to dump the row, from which it may first take a value. */
static bool
CensorRow(Relation table, const Rights *rights, Datum *values, bool *nulls)
{
	int32 pipeline = DatumGetInt32(values[0]);
	bool owned = list_member_int(rights->owned, pipeline);

	if (!list_member_int(rights->readable, pipeline))
	{
		if (owned && !IsNamed(table, SR_PIPELINE_TABLE) &&
			!IsNamed(table, SR_STATUS_TABLE) &&
			!IsNamed(table, SR_UNLOGGED_TABLE) &&
			!IsNamed(table, SR_OFFSET_TABLE))
			ereport(
				ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
				errmsg("permission denied to dump pipeline \"%s\"",
					   OwnedName(rights, pipeline)),
				errdetail(
					"It holds copies of its source's rows, and you may not read all of the source."),
				errhint("Dump as a role that may, or drop the pipeline."));
		return owned;
	}

	/* As in sr_dead_letters: a refusal's detail may quote the target. */
	if (!owned && IsNamed(table, SR_DEAD_LETTER_TABLE))
	{
		int detail = SPI_fnumber(RelationGetDescr(table), "detail");

		if (detail > 0)
			nulls[detail - 1] = true;
	}
	return true;
}

static void
NoteSource(TupleTableSlot *slot)
{
	Jsonb *noted =
		SrNoteDumpedSource(DatumGetJsonbP(ColumnOf(slot, "more_options")),
						   DatumGetObjectId(ColumnOf(slot, "source")));

	slot->tts_values[SPI_fnumber(slot->tts_tupleDescriptor, "more_options") -
					 1] = JsonbPGetDatum(noted);
}

Datum
sr_dumped_rows(PG_FUNCTION_ARGS)
{
	ReturnSetInfo *result = (ReturnSetInfo *) fcinfo->resultinfo;
	Relation table = OpenDumpedTable(get_fn_expr_argtype(fcinfo->flinfo, 0));
	bool sees_all = pg_class_aclcheck(RelationGetRelid(table), GetUserId(),
									  ACL_SELECT) == ACLCHECK_OK;
	Rights rights =
		sees_all ? (Rights){0} : CallersRights(RelationGetNamespace(table));
	TupleTableSlot *slot = table_slot_create(table, NULL);
	TableScanDesc scan = table_beginscan(table, GetActiveSnapshot(), 0, NULL);

	if (rights.others > 0 && IsNamed(table, SR_PIPELINE_TABLE))
		ereport(
			WARNING,
			errmsg_plural("%d pipeline of another role is not dumped",
						  "%d pipelines of other roles are not dumped",
						  rights.others, rights.others),
			errhint("Dump as a role that may read all pipelines' sources."));

	InitMaterializedSRF(fcinfo, 0);
	while (table_scan_getnextslot(scan, ForwardScanDirection, slot))
	{
		CHECK_FOR_INTERRUPTS();
		slot_getallattrs(slot);
		if (IsNamed(table, SR_PIPELINE_TABLE))
			NoteSource(slot);
		if (sees_all ||
			CensorRow(table, &rights, slot->tts_values, slot->tts_isnull))
			tuplestore_putvalues(result->setResult, result->setDesc,
								 slot->tts_values, slot->tts_isnull);
	}
	table_endscan(scan);
	ExecDropSingleTupleTableSlot(slot);
	table_close(table, NoLock);
	return (Datum) 0;
}
