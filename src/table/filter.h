/*
 * filter.h
 *		A user's condition on the columns of a source.
 *
 * The user's text is parsed as one expression, and never pasted into SQL.
 * Parsing can run the user's code, such as a domain's checks on a constant.  So
 * parse only as the role that the condition belongs to.
 */
#ifndef SR_TABLE_FILTER_H
#define SR_TABLE_FILTER_H

#include "access/tupdesc.h"
#include "nodes/pg_list.h"

#include "value/row.h"

typedef struct SrFilter
{
	Oid source;
	Node *condition;
	List *columns; /* C strings: those that it reads */
	List *vars;	   /* a Var for each of them */
} SrFilter;

/* Under the current settings.  The argument's name is for errors. */
extern SrFilter *SrFilterParse(Oid source, const char *text,
							   const char *argument);

/*
 * For a statement under the current settings.  The source's alias may be NULL.
 */
extern char *SrFilterSql(const SrFilter *filter, const char *alias);

/* A text to store, which means the same to SrFilterRestore in any session */
extern char *SrFilterSave(const SrFilter *filter);
extern SrFilter *SrFilterRestore(Oid source, const char *saved);

/*
 * Whether it uses only PostgreSQL's own types and immutable functions.  Then
 * its result depends on the row alone, and no user's code runs for it.
 */
extern bool SrFilterIsBuiltIn(const SrFilter *filter);

/* A descriptor of just the columns that it reads */
extern TupleDesc SrFilterDesc(const SrFilter *filter);

/* A filter that is ready for the rows of a descriptor with its columns */
typedef struct SrRowTest SrRowTest;

extern SrRowTest *SrRowTestCreate(const SrFilter *filter, TupleDesc desc);

/* NULL counts as false.  The condition's errors are raised. */
extern bool SrRowPasses(SrRowTest *test, const SrRow *row);

/* False if no row can make it raise an error */
extern bool SrRowTestCanFail(const SrRowTest *test);

#endif
