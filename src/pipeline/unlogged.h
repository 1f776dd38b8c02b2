/*
 * unlogged.h
 *		Noticing that a crash has emptied an unlogged target.
 *
 * The target itself does not tell, since a user may empty it too.  So such a
 * pipeline has a row in an unlogged table of ours, which a crash or a promotion
 * takes with it, and a flag in sr_pipeline that says so.  Both are dumped,
 * and a dump that leaves out the rows of unlogged tables leaves out ours.
 */
#ifndef SR_PIPELINE_UNLOGGED_H
#define SR_PIPELINE_UNLOGGED_H

#include "pipeline/pipeline.h"

/*
 * Start or stop watching, as the target now needs.  If loaded rows were lost,
 * this changes nothing and returns false.
 */
extern bool SrWatchUnlogged(const SrPipeline *pipeline);

/* For a restore: start watching, if the dump is of a release that did not. */
extern void SrWatchRestoredUnlogged(const SrPipeline *pipeline);

/* As SrWatchUnlogged, but a loss raises an error. */
extern void SrCheckUnlogged(const SrPipeline *pipeline);

/* Stop watching, and so accept any loss. */
extern void SrUnwatchUnlogged(int32 pipeline);

#endif
