/*
 * restore.h
 *		Telling a restore from ordinary work.
 *
 * A dump holds a source's rows and, beside them, what its pipelines had yet to
 * load.  So those rows must not be queued again if the restore passes them
 * through the trigger, and they leave no gap if it disables the trigger.  But
 * rows that are restored into a pipeline that lives here are new to it.
 *
 * So sr_pipeline_local, which is not dumped, lists the pipelines that were
 * created or have run in this database.  Any other has come from a dump.
 *
 * A second dump may feed the source before the pipeline's first run.  To tell
 * its rows from those of the first, a dump notes which of the source's tables
 * were empty.  Rows can hash to other partitions in a restore, so of a source
 * with hash partitions it also notes how many rows there were in all.
 *
 * That leaves a source whose rows were left out or removed.  Rows that fill it
 * while the pipeline's own restore is under way are that dump's.  Later ones
 * may be of either dump, and the user must say which.  Only a checksum of every
 * row could tell, and for that a dump would have to read a table that it was
 * told to leave out.
 */
#ifndef SR_PIPELINE_RESTORE_H
#define SR_PIPELINE_RESTORE_H

#include "pipeline/pipeline.h"

extern void SrMakeLocal(int32 pipeline);

/* For a dump: a pipeline's more_options, with those notes about its source */
extern Jsonb *SrNoteDumpedSource(Jsonb *more_options, Oid source);

/* Call when a row of sr_pipeline is read from text, as it is from a dump. */
extern void SrNotePipelineArrives(void);

/* Whether this session plays a dump, and the pipeline has come from one */
extern bool SrIsBeingRestored(int32 pipeline);

/*
 * For the trigger: whether this statement's rows came with the pipeline.
 * Raises 55000 if only the user knows, and has not said.
 */
extern bool SrIsRestoringRows(int32 id, Oid table);

/*
 * A restore with --disable-triggers switches a table's triggers off, fills it,
 * and switches them on.  At either switch: whether its rows are new all the
 * same.
 */
extern bool SrRestoresNewRows(const SrPipeline *pipeline, Oid table,
							  bool is_filled);

#endif
