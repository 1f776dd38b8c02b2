/*
 * setting_trust.h
 *		Who chose a setting's value, and who else can read it.
 */
#ifndef SR_BASE_SETTING_TRUST_H
#define SR_BASE_SETTING_TRUST_H

#include "nodes/pg_list.h"
#include "utils/guc.h"

extern void SrSettingTrustInit(void);

/* The role that chose the setting's value; a superuser for a configured one */
extern Oid SrSettingChooser(const char *name);

/* Whether the setting's value came by a way that other roles cannot read */
extern bool SrSettingIsPrivate(const char *name);

/*
 * For a value that holds a secret.  The first is for the setting's check hook,
 * the second for when the value is about to be used.
 */
extern bool SrSecretCheckSource(GucSource source);
extern void SrSecretRequirePrivate(const char *name);

/*
 * End the session if the connection's options hold a value for a superuser's
 * setting that was refused.  Get the names from SrSettingsFromClient before our
 * settings are defined, and call this afterwards.
 */
extern void SrSettingsRequireAccepted(List *names);

#endif
