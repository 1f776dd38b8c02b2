/*
 * equal_keys.h
 *		Finding the histories of keys that are equal but spelled differently.
 *
 * A history is stored under its key's bytes, but "a" and "A" are one key in
 * citext, and so are "1 day" and "24:00:00" as intervals.  Such a key keeps its
 * history under the spelling that came first.  To find that from another, each
 * spelling that has a history is also listed under the hash of its value.
 *
 * The list may be erased at any time, and is then made again from the
 * histories.
 */
#ifndef SR_PIPELINE_HISTORY_EQUAL_KEYS_H
#define SR_PIPELINE_HISTORY_EQUAL_KEYS_H

#include "pipeline/history/histories.h"
#include "pipeline/pipeline.h"

typedef struct SrEqualKeys SrEqualKeys;

/* Whether equal values of one of the key's columns can be packed differently */
extern bool SrHasManySpellings(const SrPipeline *pipeline, const char *name);

/* Returns NULL if no column's can.  The target must have its key. */
extern SrEqualKeys *SrEqualKeysOpen(SrHistories *histories,
									const SrPipeline *pipeline);

/* The listed spellings of a key.  If equal is NULL, just the key itself. */
extern List *SrSpellingsOf(SrEqualKeys *equal, bytea *key);

/* The spelling under which a key has its history.  A new key is listed. */
extern bytea *SrHistoryKeyOf(SrEqualKeys *equal, bytea *key);

#endif
