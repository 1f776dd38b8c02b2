/*
 * arguments.h
 *		Reading the arguments of SQL functions that are not strict.
 */
#ifndef SR_ARGUMENTS_H
#define SR_ARGUMENTS_H

#include "fmgr.h"
#include "utils/builtins.h"
#include "utils/jsonb.h"

#include "base/member.h"

/*
 * Fill structs from the arguments that the function declares, by name.  A NULL
 * leaves its member alone, and is an error if the member is required.  An
 * argument that no table has is an error too.
 */
extern void SrReadArguments(FunctionCallInfo fcinfo, const SrStruct *structs);

/*
 * The same, but requires none.  Returns the names of those that are not NULL.
 */
extern List *SrReadGivenArguments(FunctionCallInfo fcinfo,
								  const SrStruct *structs);

/* Those that are not NULL or omitted, as SQL: name => 'p', widen => 'true' */
extern char *SrArgumentsText(FunctionCallInfo fcinfo, List *omitted);

extern int SrArgumentPosition(Oid function, const char *name);

/* An argument that must be the same in all of a call site's calls */
extern Jsonb *SrConstantJsonb(FunctionCallInfo fcinfo, const char *name);

extern void SrRefuseNullArgument(const char *name) __attribute__((noreturn));

/* The rest go by position, for functions with few arguments. */

/* SQL's NULL gives NULL. */
static inline char *
SrOptionalText(FunctionCallInfo fcinfo, int position)
{
	return PG_ARGISNULL(position)
			   ? NULL
			   : text_to_cstring(PG_GETARG_TEXT_PP(position));
}

static inline Datum
SrRequiredDatum(FunctionCallInfo fcinfo, int position, const char *name)
{
	if (PG_ARGISNULL(position))
		SrRefuseNullArgument(name);
	return PG_GETARG_DATUM(position);
}

static inline char *
SrRequiredText(FunctionCallInfo fcinfo, int position, const char *name)
{
	return TextDatumGetCString(SrRequiredDatum(fcinfo, position, name));
}

#endif
