/*
 * recent.h
 *		What a call site has compiled from arguments that vary by row.
 */
#ifndef SR_RECENT_H
#define SR_RECENT_H

#include "fmgr.h"

#define SR_MAX_RECENT 64

/* Each item has a memory context of its own.  The oldest makes room. */
typedef struct SrRecent
{
	int count;
	int next; /* the place for the next item */
	void *items[SR_MAX_RECENT];
} SrRecent;

/*
 * Make an item between these two calls.  The first switches to a new memory
 * context, which an error takes with it, and returns the caller's.
 */
extern MemoryContext SrRecentBegin(void);
extern void SrRecentAdd(SrRecent *recent, void *item, MemoryContext caller);

/* Takes over fn_extra. */
static inline SrRecent *
SrRecentAt(FmgrInfo *flinfo)
{
	if (unlikely(flinfo->fn_extra == NULL))
		flinfo->fn_extra =
			MemoryContextAllocZero(flinfo->fn_mcxt, sizeof(SrRecent));
	return flinfo->fn_extra;
}

#endif
