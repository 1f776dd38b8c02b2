/*
 * sharded.h
 *		What a pipeline cannot do with a target whose rows are on other servers.
 */
#ifndef SR_PIPELINE_SINK_SHARDED_H
#define SR_PIPELINE_SINK_SHARDED_H

#include "pipeline/pipeline.h"

/* Refuses a sharded target that the pipeline, as far as known, cannot keep. */
extern void SrCheckShardedTarget(const SrPipeline *pipeline);

#endif
