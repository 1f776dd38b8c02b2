/*
 * ddl.h
 *		Tables for column sets.  Statements run as the caller.
 */
#ifndef SR_DDL_H
#define SR_DDL_H

#include "nodes/primnodes.h"

#include "load/column_set.h"

/* A target argument is spelled as in SQL: orders, or sales."Orders". */
extern RangeVar *SrTargetParse(text *target);

/* CREATE TABLE with the carried columns, then the decoded ones; and comments */
extern char *SrTableDdl(const SrColumnSet *set, const RangeVar *target);

/* Runs SrTableDdl, and marks the columns as in_table. */
extern Oid SrCreateTable(SrColumnSet *set, const RangeVar *target);

/*
 * Add the columns that are not in_table, and retype the widened ones.  Does
 * nothing, and takes no lock, if there are none.  The table must not be open.
 */
extern void SrAlterTable(SrColumnSet *set, Oid table);

#endif
