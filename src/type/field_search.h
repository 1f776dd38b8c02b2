/*
 * field_search.h
 *		Finding the field that a column's name stands for.
 */
#ifndef SR_FIELD_SEARCH_H
#define SR_FIELD_SEARCH_H

#include "type/type.h"

/*
 * Find the field for each of the names; a NULL name is passed over.  Sets
 * paths[i] to a list of field names, or to NIL if no field matches.  Raises an
 * error if a name could mean either of two fields.  A name that finds nothing
 * else finds the only field that has it as an alias, or in camel case.
 */
extern void SrMatchColumns(const SrType *record, int count,
						   const char *const *names, List **paths);

/* The position of the only field with this name in some letter case, or -1 */
extern int SrFindInAnyCase(const SrType *record, const char *name, int length);

#endif
