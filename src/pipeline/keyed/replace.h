/*
 * replace.h
 *		Replacing all the rows of a key, in a table where it may have several.
 */
#ifndef SR_PIPELINE_KEYED_REPLACE_H
#define SR_PIPELINE_KEYED_REPLACE_H

#include "pipeline/keyed/fold.h"

/* Write a list of SrFolds, in their order. */
extern void SrReplaceRows(const SrTargetTable *target, SrMerge *merge,
						  List *folds);

#endif
