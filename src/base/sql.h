/*
 * sql.h
 *		Running SQL as the current user.
 *
 *		SrSqlRun("DELETE FROM public.t WHERE a OPERATOR(pg_catalog.=) $1",
 *				 SR_ARGS(SrIntArg(a)));
 *
 * Each call connects to SPI by itself, and leaves the memory context as it was.
 * The search path is the user's, so statements qualify every name and operator.
 * No plan is parallel.  For the extension's own tables, see catalog.h.
 */
#ifndef SR_SQL_H
#define SR_SQL_H

#include "catalog/pg_type.h"
#include "executor/spi.h"
#include "utils/builtins.h"

typedef struct SrArg
{
	Datum value;
	Oid type;
	bool isnull;
} SrArg;

/* The arguments $1, $2 and so on.  Pass NULL for none. */
#define SR_ARGS(...) ((const SrArg[]){__VA_ARGS__, {0}})

static inline SrArg
SrDatumArg(Oid type, Datum value)
{
	return (SrArg){.value = value, .type = type};
}

static inline SrArg
SrNullArg(Oid type)
{
	return (SrArg){.type = type, .isnull = true};
}

/* NULL gives SQL's NULL. */
static inline SrArg
SrTextArg(const char *value)
{
	return value == NULL ? SrNullArg(TEXTOID)
						 : SrDatumArg(TEXTOID, CStringGetTextDatum(value));
}

#define SrBoolArg(value) SrDatumArg(BOOLOID, BoolGetDatum(value))
#define SrIntArg(value) SrDatumArg(INT4OID, Int32GetDatum(value))
#define SrBigintArg(value) SrDatumArg(INT8OID, Int64GetDatum(value))
#define SrOidArg(value) SrDatumArg(OIDOID, ObjectIdGetDatum(value))

/* Add a row, given as SR_ARGS, to a result from InitMaterializedSRF. */
extern void SrPutRow(ReturnSetInfo *result, const SrArg *cells);

/* A result, detoasted, in the memory context that was current at the call */
typedef struct SrRows
{
	int64 count; /* rows returned or, without RETURNING, changed */
	int columns;
	NullableDatum *cells;
} SrRows;

typedef enum SrSqlAccess
{
	/* As in a volatile function.  Also for SELECT ... FOR UPDATE. */
	SR_SQL_WRITE,

	/*
	 * With the active snapshot.  This and the next work in read-only
	 * transactions, in parallel workers and on standbys.
	 */
	SR_SQL_READ,

	/*
	 * Sees, like a system catalog lookup, all that is committed or written by
	 * this transaction so far.  In a parallel plan it is SR_SQL_READ.
	 */
	SR_SQL_READ_LATEST
} SrSqlAccess;

/* Only sql is required. */
typedef struct SrStatement
{
	const char *sql;
	const SrArg *args;
	SrSqlAccess access;
	EphemeralNamedRelation relation; /* a tuplestore that it reads by name */

	/*
	 * Takes the rows one by one, in place of the result, until it returns
	 * false.  It runs in a memory context that is reset after each row, and
	 * may run SQL itself.
	 */
	bool (*receive)(TupleTableSlot *slot, void *arg);
	void *receive_arg;

	SPIPlanPtr plan; /* set by SrSqlPrepare */
} SrStatement;

extern SrRows SrSqlExecute(const SrStatement *statement);

/* The usual case: SR_SQL_WRITE, and possibly several commands */
extern SrRows SrSqlRun(const char *sql, const SrArg *args);

/*
 * Keep one command's plan, in the current memory context, for many executions
 * with arguments of the same types.  Without arguments it is planned at once,
 * under the current settings.  Nothing invalidates it, so prepare it again
 * after changing its tables, and in each transaction.
 */
extern void SrSqlPrepare(SrStatement *statement);

/* One generic plan for the rest of the session, which PostgreSQL keeps valid */
extern SPIPlanPtr SrSqlKeep(const SrStatement *statement);

/* Change a setting until the end of the caller's NewGUCNestLevel. */
extern void SrSetLocally(const char *name, const char *value);

/*
 * The same, so that floats, dates and intervals print as text that any session
 * reads back as the same value.
 */
extern void SrUseExactOutput(void);

/* The same, so that any array or XML value is read back from its text. */
extern void SrUseExactInput(void);

/*
 * Run statements that end in semicolons, each by itself.  Citus sends shards
 * the whole text that an ALTER TABLE came in.
 */
extern void SrSqlRunScript(const char *script);

/* Rows and columns count from 0. */
static inline NullableDatum
SrRowsCell(const SrRows *rows, int64 row, int column)
{
	Assert(row < rows->count && column < rows->columns);
	return rows->cells[row * rows->columns + column];
}

#define SrRowsIsNull(rows, row, column) (SrRowsCell(rows, row, column).isnull)
#define SrRowsDatum(rows, row, column) (SrRowsCell(rows, row, column).value)
#define SrRowsBool(rows, row, column) \
	DatumGetBool(SrRowsDatum(rows, row, column))
#define SrRowsInt(rows, row, column) \
	DatumGetInt32(SrRowsDatum(rows, row, column))

/* For a column of type text.  SQL's NULL gives NULL. */
extern char *SrRowsText(const SrRows *rows, int64 row, int column);

#endif
