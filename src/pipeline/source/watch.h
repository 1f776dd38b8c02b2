/*
 * watch.h
 *		Following DDL on a pipeline's source.
 */
#ifndef SR_PIPELINE_SOURCE_WATCH_H
#define SR_PIPELINE_SOURCE_WATCH_H

/* What to do with rows of which only the user knows whether they are new */
typedef enum SrAttachedRows
{
	SR_ATTACHED_ERROR,
	SR_ATTACHED_LOAD,
	SR_ATTACHED_SKIP
} SrAttachedRows;

/* Defines the setting attached_rows. */
extern void SrWatchInit(void);

extern SrAttachedRows SrAttachedRowsSetting(void);

#endif
