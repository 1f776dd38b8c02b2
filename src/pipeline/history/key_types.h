/*
 * key_types.h
 *		Whether keys' histories still hold after a key column has changed type.
 *
 * A history is stored under its key's bytes, which depend on the column's type.
 * If a key now has other bytes, its history is not found, and a late event
 * would overwrite its row.  Converting the histories would be a guess: once
 * "a  " in char(3) has become "a" in text, nothing tells which of the two the
 * messages have.  So only a rebuild, which reads them again, can go on.
 */
#ifndef SR_PIPELINE_HISTORY_KEY_TYPES_H
#define SR_PIPELINE_HISTORY_KEY_TYPES_H

#include "pipeline/pipeline.h"

/* Whether a key column has another type than the one last noted */
extern bool SrKeyWasRetyped(const SrPipeline *pipeline);

/*
 * Call this when the target has its key, and when the run has widened that.
 * Raises 55000 if a new type has made other keys.  Returns whether it has
 * changed the pipeline.
 */
extern bool SrNoteKeyTypes(SrPipeline *pipeline, bool widened);

#endif
