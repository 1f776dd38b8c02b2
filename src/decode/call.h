/*
 * call.h
 *		Small things that the SQL functions which decode share.
 */
#ifndef SR_CALL_H
#define SR_CALL_H

#include "fmgr.h"

/* A detoasted bytea argument; NULL if it is null or the call has too few */
static inline const bytea *
SrOptionalBytea(FunctionCallInfo fcinfo, int arg)
{
	return arg < PG_NARGS() && !PG_ARGISNULL(arg) ? PG_GETARG_BYTEA_PP(arg)
												  : NULL;
}

#endif
