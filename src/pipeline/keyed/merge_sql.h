/*
 * merge_sql.h
 *		The text of the statements that join changes to a target's rows.
 *
 * The target goes by the alias t, and the changes by s.
 */
#ifndef SR_PIPELINE_KEYED_MERGE_SQL_H
#define SR_PIPELINE_KEYED_MERGE_SQL_H

#include "pipeline/keyed/merge.h"

/* Has columns c0, c1 and so on, one for each of the target's descriptor. */
#define SR_CHANGES "sr_changes"

/* These columns follow. */
enum
{
	SR_CHANGE_ACTION,
	SR_CHANGE_KEEP,	  /* may be null */
	SR_CHANGE_NUMBER, /* only if sharded, or where a key may have many rows */
	SR_CHANGE_TABLE,  /* these two only for many rows that are not sharded */
	SR_CHANGE_TID
};

/* Takes the attributes that come first; see SrNumberedAttributes. */
extern TupleDesc SrChangesDesc(List *attributes, const SrTargetShape *shape);

/* The condition that t and s are equal at these positions */
extern char *SrColumnsMatchSql(const SrTargetTable *target, List *positions);

/* What follows SET.  The flag says whether any change keeps a column. */
extern char *SrAssignmentsSql(const SrTargetTable *target, List *positions,
							  bool keeps);

extern char *SrMergeSql(const SrTargetTable *target, const SrTargetShape *shape,
						const char *condition, bool keeps);

/* Gives the stored rows, with nulls in their carried columns. */
extern char *SrFetchSql(const SrTargetTable *target, const char *condition);

/* Returns a row if a write would change one of a stored row's identities. */
extern char *SrIdentityTestSql(const SrTargetTable *target,
							   const SrTargetShape *shape,
							   const char *condition);

/* Gives the stored rows, each with its table, address and change's number. */
extern char *SrLockSql(const SrTargetTable *target, const SrTargetShape *shape,
					   const char *condition);

#endif
