/*
 * upsert.h
 *		Applying keyed events, so that their order of arrival does not matter.
 */
#ifndef SR_PIPELINE_KEYED_UPSERT_H
#define SR_PIPELINE_KEYED_UPSERT_H

#include "pipeline/history/position.h"
#include "pipeline/keyed/merge.h"

/*
 * Apply changes that are in the order of landing, and set their events'
 * outcomes.  While the target has no key, merge is NULL and all changes are
 * truncations.
 */
extern void SrUpsertChanges(const SrTargetTable *target, const SrOrder *order,
							SrMerge *merge, SrChange *changes, int count);

#endif
