/*
 * arguments.h
 *		Text arguments of SQL functions that are not strict.
 */
#ifndef SR_ARGUMENTS_H
#define SR_ARGUMENTS_H

#include "fmgr.h"
#include "utils/builtins.h"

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
		ereport(ERROR, errcode(ERRCODE_NULL_VALUE_NOT_ALLOWED),
				errmsg("argument \"%s\" must not be null", name));
	return PG_GETARG_DATUM(position);
}

static inline char *
SrRequiredText(FunctionCallInfo fcinfo, int position, const char *name)
{
	return TextDatumGetCString(SrRequiredDatum(fcinfo, position, name));
}

#endif
