/*
 * history_store.c
 *		Takes the place of a pipeline's histories, with one that the fuzzer
 *		writes.
 */
#include "postgres.h"

#include "../fuzz.h"
#include "pipeline/history/history.h"

SrStoredHistory sr_fuzz_history;

SrHistoryStore *
SrStoreOpen(int32 pipeline)
{
	return NULL;
}

SrStoredHistory
SrStoreRead(SrHistoryStore *store, bytea *key)
{
	return sr_fuzz_history;
}

static SrSpan
CopySpan(SrSpan span)
{
	return SrSpanOf(SrFuzzBytea(0, (SrFuzzPart){span.data, span.length}));
}

void
SrStoreWrite(SrHistoryStore *store, bytea *key, SrHistoryPlace place,
			 SrSpan positions, SrSpan columns)
{
	sr_fuzz_history.entry.positions = CopySpan(positions);
	sr_fuzz_history.entry.columns = CopySpan(columns);
	sr_fuzz_history.place.version = SR_HISTORY_VERSION;
}
