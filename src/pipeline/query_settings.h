/*
 * query_settings.h
 *		Making a user's SQL and values mean the same in every session.
 */
#ifndef SR_PIPELINE_QUERY_SETTINGS_H
#define SR_PIPELINE_QUERY_SETTINGS_H

#include "nodes/pg_list.h"

/* Each is spelled "name=value", as in pg_proc.proconfig. */
extern List *SrCurrentQuerySettings(void);

/* Only those that decide how a value is converted, such as TimeZone */
extern List *SrCurrentValueSettings(void);

/* Takes on such settings.  Returns the level to end with AtEOXact_GUC. */
extern int SrUseQuerySettings(List *settings);

#endif
