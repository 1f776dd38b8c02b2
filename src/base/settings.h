/*
 * settings.h
 *		Where the values of our settings come from.
 */
#ifndef SR_SETTINGS_H
#define SR_SETTINGS_H

#include "nodes/pg_list.h"
#include "utils/guc_tables.h"

#define SR_SETTING_PREFIX "schema_registry"

/* Returns NULL if there is none of that name. */
extern const struct config_generic *SrFindSetting(const char *name);

/*
 * Call the first before our settings are defined, and pass its result to the
 * second afterwards.  That ends the session if the connection's options hold a
 * value for a superuser's setting that was refused.
 */
extern List *SrSettingsFromClient(void);
extern void SrSettingsRequireAccepted(List *names);

#endif
