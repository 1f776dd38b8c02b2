/*
 * carry.h
 *		The items of the argument "carry": columns, and fields within columns.
 *
 * An item such as "payload.source.lsn" names a field of the message in the
 * source's column "payload".  The path starts at the message's top, not at a
 * set's root.  Only a schema tells the field's type, so the set counts its
 * column among the decoded ones.  A field within any other column than the
 * payload's is a field of a key.
 */
#ifndef SR_TABLE_CARRY_H
#define SR_TABLE_CARRY_H

#include "table/options.h"

typedef struct SrCarriedField
{
	char *item;
	char *holder; /* the source's column */
	bool in_key;
	List *path; /* C strings */
	char *name; /* of its own column */
} SrCarriedField;

/* For "column.a.b", a and b.  NIL for other text, or a column's own name. */
extern List *SrPathInColumn(Oid source, const char *column, const char *item);

/* The items that name the source's columns, as C strings */
extern List *SrCarriedColumns(const SrSourceOptions *options);

/* The others, as SrCarriedFields */
extern List *SrCarriedFields(const SrSourceOptions *options);

/*
 * Raises an error for a field of any key but this column's, which may be NULL.
 */
extern void SrCheckCarriedKey(const SrSourceOptions *options,
							  const char *key_column);

#endif
