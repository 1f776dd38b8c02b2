/*
 * setting_trust.c
 *		Who chose a setting's value, and who else can read it.
 *
 * Masking a secret does not help where the value is public before it reaches
 * us: in pg_db_role_setting, in pg_proc, or in the configuration of a server
 * that loads this library on demand.  Such a value is refused.
 */
#include "postgres.h"

#include "miscadmin.h"

#include "base/setting_trust.h"
#include "base/settings.h"
#include "internals/setting_origin.h"

#define PUBLIC_MESSAGE "a secret cannot be set where other roles can read it"
#define PUBLIC_DETAIL \
	"A secret is accepted from SET, or from the server's configuration if schema_registry is in shared_preload_libraries."
#define PUBLIC_HINT \
	"Keep the secret in a file, and name it in a setting such as schema_registry.password_file or schema_registry.token_file."

static bool preloaded;

void
SrSettingTrustInit(void)
{
	preloaded = process_shared_preload_libraries_in_progress;
}

/*
 * PGC_S_TEST means that the value is about to be stored in a catalog.  Values
 * that are there already are let in, and refused on use: a refusal here would
 * be a mere warning, followed by a puzzling failure to log in.
 */
bool
SrSecretCheckSource(GucSource source)
{
	if (source != PGC_S_TEST)
		return true;
	GUC_check_errcode(SR_ERRCODE_CREDENTIALS);
	GUC_check_errmsg(PUBLIC_MESSAGE);
	GUC_check_errdetail(PUBLIC_DETAIL);
	GUC_check_errhint(PUBLIC_HINT);
	return false;
}

bool
SrSettingIsPrivate(const char *name)
{
	SrSettingOrigin origin = SrOriginOfSetting(name);

	switch (origin.source)
	{
		case PGC_S_SESSION:
			return !origin.in_function;
		case PGC_S_CLIENT:
			return true;
		case PGC_S_FILE:
		case PGC_S_ARGV:
			return preloaded;
		default:
			return false;
	}
}

/* PostgreSQL counts a role's own defaults as a superuser's. */
Oid
SrSettingChooser(const char *name)
{
	SrSettingOrigin origin = SrOriginOfSetting(name);

	return origin.source == PGC_S_USER || origin.source == PGC_S_DATABASE_USER
			   ? GetSessionUserId()
			   : origin.role;
}

void
SrSecretRequirePrivate(const char *name)
{
	if (!SrSettingIsPrivate(name))
		ereport(ERROR, errcode(SR_ERRCODE_CREDENTIALS),
				errmsg("refusing \"%s\": " PUBLIC_MESSAGE, name),
				errdetail(PUBLIC_DETAIL), errhint(PUBLIC_HINT));
}

/*
 * Until the library loads, any role's connection options can displace what the
 * server, database or role configures.  PostgreSQL then drops such a value, but
 * falls back to the built-in default, which would turn fetch on again or lift
 * a limit.  With the library preloaded it would have refused the connection.
 */
void
SrSettingsRequireAccepted(List *names)
{
	ListCell *cell;

	foreach(cell, names)
	{
		const char *name = lfirst(cell);
		SrSettingOrigin origin = SrOriginOfSetting(name);

		if (origin.context == PGC_SUSET && origin.reset_source != PGC_S_CLIENT)
			ereport(
				FATAL, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
				errmsg(
					"the connection's options set \"%s\" to a value that was refused",
					name),
				errhint("Connect again without that option."));
	}
}
