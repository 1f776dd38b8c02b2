/*
 * settings.c
 *		Where the values of our settings come from.
 */
#include "postgres.h"

#include "base/settings.h"

static struct config_generic **
AllSettings(int *count)
{
#if PG_VERSION_NUM >= 160000
	return get_guc_variables(count);
#else
	*count = GetNumConfigOptions();
	return get_guc_variables();
#endif
}

const struct config_generic *
SrFindSetting(const char *name)
{
	int count;
	struct config_generic **settings = AllSettings(&count);

	for (int i = 0; i < count; i++)
	{
		if (pg_strcasecmp(settings[i]->name, name) == 0)
			return settings[i];
	}
	return NULL;
}

List *
SrSettingsFromClient(void)
{
	int count;
	struct config_generic **settings = AllSettings(&count);
	List *names = NIL;

	for (int i = 0; i < count; i++)
	{
		if (settings[i]->reset_source == PGC_S_CLIENT &&
			pg_strncasecmp(settings[i]->name, SR_SETTING_PREFIX ".",
						   strlen(SR_SETTING_PREFIX ".")) == 0)
			names = lappend(names, pstrdup(settings[i]->name));
	}
	return names;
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
		const struct config_generic *setting = SrFindSetting(lfirst(cell));

		if (setting != NULL && setting->context == PGC_SUSET &&
			setting->reset_source != PGC_S_CLIENT)
			ereport(
				FATAL, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
				errmsg(
					"the connection's options set \"%s\" to a value that was refused",
					setting->name),
				errhint("Connect again without that option."));
	}
}
