/*
 * sql.c
 *		Running SQL as the current user.
 */
#include "postgres.h"

#include "access/xact.h"
#include "parser/parser.h"
#include "utils/datum.h"
#include "utils/guc.h"
#include "utils/memutils.h"
#include "utils/snapmgr.h"
#include "utils/tuplestore.h"

#include "base/sql.h"
#include "internals/postgres_version.h"

typedef struct Receiver
{
	DestReceiver dest;
	const SrStatement *statement;
	MemoryContext row_context;
} Receiver;

static bool
ReceiveRow(TupleTableSlot *slot, DestReceiver *dest)
{
	Receiver *receiver = (Receiver *) dest;
	const SrStatement *statement = receiver->statement;
	MemoryContext caller = MemoryContextSwitchTo(receiver->row_context);
	bool more = statement->receive(slot, statement->receive_arg);

	MemoryContextSwitchTo(caller);
	MemoryContextReset(receiver->row_context);
	return more;
}

static DestReceiver *
CreateReceiver(const SrStatement *statement)
{
	Receiver *receiver = palloc(sizeof(Receiver));

	receiver->dest = *None_Receiver;
	receiver->dest.receiveSlot = ReceiveRow;
	receiver->statement = statement;
	receiver->row_context = AllocSetContextCreate(
		CurrentMemoryContext, "schema_registry row", ALLOCSET_DEFAULT_SIZES);
	return &receiver->dest;
}

static ParamListInfo
Parameters(const SrArg *args)
{
	int count = 0;
	ParamListInfo list;

	if (args == NULL)
		return NULL;
	while (OidIsValid(args[count].type))
		count++;
	list = makeParamList(count);
	for (int i = 0; i < count; i++)
		list->params[i] = (ParamExternData){args[i].value, args[i].isnull,
											PARAM_FLAG_CONST, args[i].type};
	return list;
}

static void
Connect(const SrStatement *statement)
{
	SPI_connect();
	if (statement->relation != NULL)
		SPI_register_relation(statement->relation);
}

static SPIPlanPtr
Parse(const char *sql, ParamListInfo parameters, int cursor_options)
{
	int count = parameters != NULL ? parameters->numParams : 0;
	Oid *types = palloc(count * sizeof(Oid));
	SPIPlanPtr plan;

	for (int i = 0; i < count; i++)
		types[i] = parameters->params[i].ptype;
	plan = SPI_prepare_cursor(sql, count, types, cursor_options);
	if (plan == NULL)
		elog(ERROR, "could not prepare \"%s\": %s", sql,
			 SPI_result_code_string(SPI_result));
	return plan;
}

void
SrSqlPrepare(SrStatement *statement)
{
	MemoryContext caller = CurrentMemoryContext;
	SPIPlanPtr plan;

	Connect(statement);
	plan = Parse(statement->sql, Parameters(statement->args), 0);
	if (statement->args == NULL)
		ReleaseCachedPlan(SPI_plan_get_cached_plan(plan), NULL);

	/* After SPI_keepplan, an ANALYZE would have it planned again. */
	MemoryContextSetParent(GetMemoryChunkContext(plan), caller);
	CachedPlanSetParentContext(linitial(SPI_plan_get_plan_sources(plan)),
							   caller);
	SPI_finish();
	statement->plan = plan;
}

SPIPlanPtr
SrSqlKeep(const SrStatement *statement)
{
	SPIPlanPtr plan;

	Connect(statement);
	plan = Parse(statement->sql, Parameters(statement->args),
				 CURSOR_OPT_GENERIC_PLAN);
	SPI_keepplan(plan);
	SPI_finish();
	return plan;
}

static NullableDatum
CopyCell(HeapTuple tuple, TupleDesc desc, int column)
{
	Form_pg_attribute attribute = TupleDescAttr(desc, column);
	NullableDatum cell;

	cell.value = heap_getattr(tuple, column + 1, desc, &cell.isnull);
	if (cell.isnull)
		return cell;
	if (attribute->attlen == -1)
		cell.value = PointerGetDatum(PG_DETOAST_DATUM_COPY(cell.value));
	else
		cell.value =
			datumCopy(cell.value, attribute->attbyval, attribute->attlen);
	return cell;
}

static SrRows
CopyResult(MemoryContext context)
{
	SrRows rows = {.count = (int64) SPI_processed};
	const SPITupleTable *table = SPI_tuptable;
	MemoryContext previous;
	bool needs_snapshot = !ActiveSnapshotSet();

	if (table == NULL)
		return rows;

	/* Detoasting needs one, and a procedure has none after a commit. */
	if (needs_snapshot)
		PushActiveSnapshot(GetTransactionSnapshot());
	previous = MemoryContextSwitchTo(context);
	rows.columns = table->tupdesc->natts;
	rows.cells = palloc(sizeof(NullableDatum) * rows.count * rows.columns);
	for (int64 row = 0; row < rows.count; row++)
		for (int column = 0; column < rows.columns; column++)
			rows.cells[row * rows.columns + column] =
				CopyCell(table->vals[row], table->tupdesc, column);
	MemoryContextSwitchTo(previous);
	if (needs_snapshot)
		PopActiveSnapshot();
	return rows;
}

/* The one that a read needs in place of the active snapshot, if any */
static Snapshot
ReadSnapshot(SrSqlAccess access)
{
	if (access == SR_SQL_READ_LATEST && !IsInParallelMode())
		return GetLatestSnapshot();
	if (access != SR_SQL_WRITE && !ActiveSnapshotSet())
		return GetTransactionSnapshot();
	return InvalidSnapshot;
}

SrRows
SrSqlExecute(const SrStatement *statement)
{
	MemoryContext caller = CurrentMemoryContext;
	SPIExecuteOptions options = {.read_only =
									 statement->access != SR_SQL_WRITE};
	SPIPlanPtr plan = statement->plan;
	Snapshot snapshot;
	SrRows rows;
	int status;

	Connect(statement);
	options.params = Parameters(statement->args);
	if (statement->receive != NULL)
		options.dest = CreateReceiver(statement);
	if (plan == NULL)
		plan = Parse(statement->sql, options.params, 0);

	/* Parsing takes the locks, so the snapshot sees what we waited for. */
	snapshot = ReadSnapshot(statement->access);
	if (snapshot != InvalidSnapshot)
		PushActiveSnapshot(snapshot);
	status = SPI_execute_plan_extended(plan, &options);
	if (status < 0)
		elog(ERROR, "could not run \"%s\": %s", statement->sql,
			 SPI_result_code_string(status));
	rows = CopyResult(caller);
	if (snapshot != InvalidSnapshot)
		PopActiveSnapshot();
	SPI_finish();
	return rows;
}

SrRows
SrSqlRun(const char *sql, const SrArg *args)
{
	return SrSqlExecute(&(SrStatement){.sql = sql, .args = args});
}

void
SrSetLocally(const char *name, const char *value)
{
	(void) set_config_option(name, value, PGC_USERSET, PGC_S_SESSION,
							 GUC_ACTION_SAVE, true, 0, false);
}

void
SrUseExactOutput(void)
{
	SrSetLocally("extra_float_digits", "1");
	SrSetLocally("DateStyle", "ISO");
	SrSetLocally("IntervalStyle", "postgres");
}

void
SrUseExactInput(void)
{
	SrSetLocally("array_nulls", "on");
	SrSetLocally("xmloption", "content");
}

void
SrSqlRunScript(const char *script)
{
	ListCell *cell;

	foreach(cell, raw_parser(script, RAW_PARSE_DEFAULT))
	{
		RawStmt *statement = lfirst(cell);

		Assert(statement->stmt_len > 0);
		SrSqlRun(
			pnstrdup(script + statement->stmt_location, statement->stmt_len),
			NULL);
	}
}

char *
SrRowsText(const SrRows *rows, int64 row, int column)
{
	NullableDatum cell = SrRowsCell(rows, row, column);

	return cell.isnull ? NULL : TextDatumGetCString(cell.value);
}

void
SrPutRow(ReturnSetInfo *result, const SrArg *cells)
{
	int count = result->setDesc->natts;
	Datum *values = palloc(count * sizeof(Datum));
	bool *nulls = palloc(count * sizeof(bool));

	for (int i = 0; i < count; i++)
	{
		if (cells[i].type != TupleDescAttr(result->setDesc, i)->atttypid)
			elog(ERROR,
				 "function is declared with other columns than it returns");
		values[i] = cells[i].value;
		nulls[i] = cells[i].isnull;
	}
	tuplestore_putvalues(result->setResult, result->setDesc, values, nulls);
	pfree(values);
	pfree(nulls);
}
