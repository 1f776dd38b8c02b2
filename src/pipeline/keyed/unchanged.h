/*
 * unchanged.h
 *		Finding the values for which a change has placeholders.
 *
 * Where a value cannot be had, these raise an error that fails the event.
 */
#ifndef SR_PIPELINE_KEYED_UNCHANGED_H
#define SR_PIPELINE_KEYED_UNCHANGED_H

#include "pipeline/keyed/pending.h"

/* Call it before the event is added to its key's history. */
extern void SrCheckRowWasNotRefused(SrPending *pending, const SrChange *change);

/*
 * Call it after that, with the position that was newest before.  Old is the row
 * that the change replaces, under this key or another, and may be NULL.
 */
extern void SrFillUnchanged(const SrPending *pending, SrChange *change,
							const SrPosition *previous, const SrRow *old);

#endif
