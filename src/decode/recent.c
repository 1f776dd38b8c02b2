/*
 * recent.c
 *		What a call site has compiled from arguments that vary by row.
 */
#include "postgres.h"

#include "utils/memutils.h"

#include "decode/recent.h"

MemoryContext
SrRecentBegin(void)
{
	return MemoryContextSwitchTo(
		AllocSetContextCreate(CurrentMemoryContext, "schema_registry call",
							  ALLOCSET_START_SMALL_SIZES));
}

void
SrRecentAdd(SrRecent *recent, void *item, MemoryContext caller)
{
	MemoryContextSetParent(MemoryContextSwitchTo(caller),
						   GetMemoryChunkContext(recent));
	if (recent->count == SR_MAX_RECENT)
		MemoryContextDelete(GetMemoryChunkContext(recent->items[recent->next]));
	else
		recent->count++;
	recent->items[recent->next] = item;
	recent->next = (recent->next + 1) % SR_MAX_RECENT;
}
