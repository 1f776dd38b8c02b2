/*
 * citus.h
 *		What we must know about the tables that Citus manages.
 *
 * Such a table's own heap is empty.  Its rows are in shards, which only SQL
 * reaches, and a statement on it cannot read a named tuplestore.
 */
#ifndef SR_TABLE_CITUS_H
#define SR_TABLE_CITUS_H

extern bool SrHasCitus(void);
extern bool SrIsSharded(Oid table);

/* The column that decides a row's shard, or NULL, as for a reference table */
extern char *SrDistributionColumn(Oid table);

/* Whether a query on the table would run on another server */
extern bool SrIsReadElsewhere(Oid table);

/*
 * A node that fails in the middle of a commit leaves its part prepared, and
 * unseen, until Citus recovers it.  This waits until all that is committed here
 * is committed on every node, and raises an error if one does not answer.
 */
extern void SrAwaitShardCommits(void);

/*
 * Citus commits a transaction that has only updated or deleted in one shard on
 * that shard's node first, whatever then becomes of it here.  This prevents it.
 */
extern void SrUseTwoPhaseCommit(Oid table);

#endif
