/*
 * settings.c
 *		Defining settings from tables.
 *
 * Members of pg_monitor may read superuser-only settings, so a show hook masks
 * a secret, and it is kept out of pg_settings, whose reset_val bypasses the
 * hook.  Parallel workers still get the real value, and its source.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "utils/builtins.h"
#include "utils/memutils.h"

#include "base/setting_trust.h"
#include "base/settings.h"

static void (*report_change)(void);

static bool
CheckLiteral(char **value, void **extra, GucSource source)
{
	return **value == '\0' || SrSecretCheckSource(source);
}

static const char *
ShowMask(void)
{
	return "********";
}

void
SrSettingsWatch(void (*on_change)(void))
{
	report_change = on_change;
}

static void
AssignText(const char *value, void *extra)
{
	report_change();
}

static void
AssignBool(bool value, void *extra)
{
	report_change();
}

static void
AssignKeyword(int value, void *extra)
{
	report_change();
}

static void
DefineSecret(const char *name, const char *description, SrSecret *secret)
{
	*secret = (SrSecret){.name = name, .is_setting = true};
	DefineCustomStringVariable(name, description, NULL, &secret->literal, "",
							   PGC_SUSET, GUC_SUPERUSER_ONLY | GUC_NO_SHOW_ALL,
							   CheckLiteral, NULL, ShowMask);
	DefineCustomStringVariable(
		psprintf("%s_file", name),
		psprintf("File that holds the value of %s.", name), NULL, &secret->path,
		"", PGC_SUSET, GUC_SUPERUSER_ONLY, NULL, NULL, NULL);
}

static void
Define(const SrSetting *setting, void *value)
{
	const char *name = psprintf(SR_SETTING_PREFIX ".%s", setting->name);
	GucContext context = setting->server_wide  ? PGC_SIGHUP
						 : setting->for_anyone ? PGC_USERSET
											   : PGC_SUSET;
	int flags = setting->flags;

	/* Once preloaded, we accept a secret from the server's configuration. */
	if (setting->may_hold_secret &&
		process_shared_preload_libraries_in_progress)
		flags |= GUC_NO_SHOW_ALL;

	switch (setting->type)
	{
		case SR_SETTING_TEXT:
			DefineCustomStringVariable(
				name, setting->description, setting->detail, value, "", context,
				flags, setting->check, setting->watched ? AssignText : NULL,
				setting->show);
			break;
		case SR_SETTING_SECRET:
			DefineSecret(name, setting->description, value);
			break;
		case SR_SETTING_INT:
			DefineCustomIntVariable(name, setting->description, setting->detail,
									value, setting->initial, setting->min,
									setting->max, context, flags, NULL, NULL,
									NULL);
			break;
		case SR_SETTING_BOOL:
			DefineCustomBoolVariable(
				name, setting->description, setting->detail, value,
				setting->initial, context, flags, NULL,
				setting->watched ? AssignBool : NULL, NULL);
			break;
		case SR_SETTING_KEYWORD:
			*(int *) value = setting->initial;
			DefineCustomEnumVariable(
				name, setting->description, setting->detail, value,
				setting->initial, setting->choices, context, flags, NULL,
				setting->watched ? AssignKeyword : NULL, NULL);
			break;
	}
}

void
SrDefineSettings(const SrSetting *table, void *values)
{
	MemoryContext caller = MemoryContextSwitchTo(TopMemoryContext);

	for (; table->name != NULL; table++)
	{
		if (!table->only_option)
			Define(table, (char *) values + table->offset);
	}
	MemoryContextSwitchTo(caller);
}

bool
SrParseBool(const char *text, bool *value)
{
	return parse_bool(text, value);
}
