/*
 * packed_key.h
 *		The bytes by which a history knows its key.
 */
#ifndef SR_PIPELINE_HISTORY_PACKED_KEY_H
#define SR_PIPELINE_HISTORY_PACKED_KEY_H

#include "pipeline/packed.h"

/* Packs the key that is at these positions of a row. */
extern bytea *SrPackKey(const SrRow *row, List *positions, SrPackedType *types);

#endif
