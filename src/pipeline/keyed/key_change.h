/*
 * key_change.h
 *		Pairing the delete and the create that Debezium sends for a new key.
 *
 * The create has placeholders for values that only the deleted row has, and the
 * two may be in different partitions.  Their headers show that they are halves
 * of one change, and the create's names the key that the delete has.
 */
#ifndef SR_PIPELINE_KEYED_KEY_CHANGE_H
#define SR_PIPELINE_KEYED_KEY_CHANGE_H

#include "pipeline/sink/target.h"

/*
 * For either half, the same key in the history, under which the first half can
 * wait for the second.  NULL for any other change.
 */
extern bytea *SrKeyChangeLink(const SrTargetTable *target,
							  const SrChange *change);

#endif
