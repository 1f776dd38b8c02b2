/*
 * settings.h
 *		Defining settings from tables.
 */
#ifndef SR_BASE_SETTINGS_H
#define SR_BASE_SETTINGS_H

#include "base/keyword.h"

#define SR_SETTING_PREFIX "schema_registry"

/* Credentials that are missing, misplaced or refused (28000) */
#define SR_ERRCODE_CREDENTIALS ERRCODE_INVALID_AUTHORIZATION_SPECIFICATION

/* A secret is given either literally or in a file. */
typedef struct SrSecret
{
	const char *name;
	char *literal;
	char *path;
	bool is_setting; /* so the literal may be where others can read it */
} SrSecret;

typedef enum SrSettingType
{
	SR_SETTING_TEXT,   /* char *, empty by default */
	SR_SETTING_SECRET, /* SrSecret; its path is named with "_file" added */
	SR_SETTING_INT,
	SR_SETTING_BOOL,
	SR_SETTING_KEYWORD /* int */
} SrSettingType;

/*
 * Describes one member of a struct of options.  A table of these ends with a
 * NULL name.  It holds no values, so it serves any number of such structs.
 */
typedef struct SrSetting
{
	const char *name; /* without the prefix */
	SrSettingType type;
	Size offset;
	const char *description;
	int initial;
	int min;
	int max;
	int flags; /* such as GUC_UNIT_KB */
	const char *detail;
	const SrKeyword *choices;
	GucStringCheckHook check;
	GucShowHook show;
	bool may_hold_secret;
	bool for_anyone;  /* or else only superusers may set it */
	bool server_wide; /* only the server's configuration may set it */
	bool watched;	  /* see SrSettingsWatch; not for an int or a secret */

	/* For the options of foreign servers */
	bool credential;  /* it belongs to the user mapping, as every secret does */
	bool privileged;  /* it names a file, or uses the host's identity */
	bool only_option; /* there is no such setting */
} SrSetting;

/* The start of an SrSetting that is named like its member */
#define SR_SETTING(options, member, type) \
#member, SR_SETTING_##type, offsetof(options, member)

/* Define settings whose values are kept in the given struct. */
extern void SrDefineSettings(const SrSetting *table, void *values);

/* PostgreSQL's parse_bool, whose header clashes with jansson's */
extern bool SrParseBool(const char *text, bool *value);

/* Call the function, which must not fail, when a watched setting is set. */
extern void SrSettingsWatch(void (*on_change)(void));

#endif
