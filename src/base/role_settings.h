/*
 * role_settings.h
 *		Taking on the settings that are stored for a role.
 */
#ifndef SR_BASE_ROLE_SETTINGS_H
#define SR_BASE_ROLE_SETTINGS_H

/*
 * Take on what ALTER DATABASE and ALTER ROLE have set for a role's sessions,
 * until the end of the caller's NewGUCNestLevel.  Call this only in a
 * security-restricted operation, where "role" cannot be among them.
 */
extern void SrUseSettingsOf(Oid role);

#endif
