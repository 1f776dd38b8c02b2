/*
 * column.h
 *		The column that stands for a field: its type and its name.
 */
#ifndef SR_COLUMN_H
#define SR_COLUMN_H

#include "type/type.h"

/* The column of a schema that is not a record */
#define SR_VALUE_COLUMN "value"

/* A suffix is an underscore and eight hex digits. */
#define SR_MAX_NAME_LENGTH (NAMEDATALEN - 1)
#define SR_MAX_STEM_LENGTH (SR_MAX_NAME_LENGTH - 9)

extern void SrColumnType(const SrType *type, Oid *typid, int32 *typmod);

/*
 * Whether that is the column's type once the type, or its items, are made bare
 */
extern bool SrIsBareColumnType(const SrType *type, Oid typid);

/*
 * The derived name for a path, which is a list of field names: in lower
 * case, joined by underscores.  The name gets a suffix, computed from the path
 * alone, if the caller says that it collides or if it would not be legal.
 * So it finds its field again whatever other fields a version has.
 */
extern char *SrColumnName(List *path, bool collides);

/* The steps of that rule, for those who go from a name back to its path */
extern char *SrJoinPath(List *path);
extern char *SrClipName(const char *name, int limit);
extern bool SrNameHasSuffix(const char *name);

extern bool SrPathsEqual(List *a, List *b);

/* For messages: "address.city" */
extern char *SrPathText(List *path);

/* Whether a column of this name takes a value that is not a record */
extern bool SrNamesWholeValue(const char *name);

#endif
