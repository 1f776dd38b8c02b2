/*
 * erase.h
 *		Erasing the histories of keys, and finding rows that have none.
 */
#ifndef SR_PIPELINE_KEYED_ERASE_H
#define SR_PIPELINE_KEYED_ERASE_H

#include "pipeline/history/position.h"
#include "pipeline/sink/apply.h"

/* The keyed sinks' methods add_keys, forget and count_others; see sink.h. */
extern void SrAddKeysOfEvents(SrSink *sink, SrSlice *slice,
							  SrForgottenKeys *keys);
extern int64 SrForgetKeys(const SrPipeline *pipeline, SrForgottenKeys *keys,
						  const SrFilter *condition);
extern int64 SrCountUnknownKeys(const SrPipeline *pipeline);

/* If a user has truncated the target, forget the keys that had a row in it. */
extern void SrNoticeTruncation(const SrTargetTable *target,
							   const SrOrder *order);

#endif
