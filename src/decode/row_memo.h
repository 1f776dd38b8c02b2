/*
 * row_memo.h
 *		The last row decoded, for the calls that (f(x)).* expands to.
 *
 * The parser makes one call for each column.  The first decodes, and the rest
 * find its result here.  A result is kept only until the memory context that
 * it was returned in is reset, so it lives just as long as any other.
 */
#ifndef SR_ROW_MEMO_H
#define SR_ROW_MEMO_H

#include "fmgr.h"

/*
 * Look for the result of a call like this one.  If the last call had these
 * arguments but kept no result, set its "repeated" flag for the rows to come.
 */
extern bool SrRowMemoFind(FunctionCallInfo fcinfo, Datum *result);

/*
 * Note a call whose arguments are all of variable length.  The result, which
 * must be read-only, is kept only if *repeated is set: comparing later calls
 * needs a copy of the arguments, which a lone call should not pay for.
 */
extern void SrRowMemoNote(FunctionCallInfo fcinfo, Datum result,
						  bool *repeated);

/* Call this before a flag that was passed in goes away. */
extern void SrRowMemoClear(void);

#endif
