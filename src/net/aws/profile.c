/*
 * profile.c
 *		Profiles in AWS's shared files, "config" and "credentials".
 */
#include "postgres.h"

#include <unistd.h>

#include "base/text.h"
#include "net/aws/sources.h"

/* A file that does not exist is as good as empty. */
static const char *
ReadSharedFile(const char *variable, const char *name)
{
	const char *path = SrEnvironment(variable);
	char home[MAXPGPATH];

	if (path == NULL && get_home_path(home))
		path = psprintf("%s/.aws/%s", home, name);
	return path != NULL && access(path, F_OK) == 0 ? SrSecretFileRead(path)
												   : "";
}

/* In "config", the heading of all but the default profile has a prefix. */
static bool
OpensProfile(const char *line, const char *name, bool in_config)
{
	const char *heading = SrTrim(line + 1, strcspn(line + 1, "]"));

	if (in_config && strncmp(heading, "profile ", 8) == 0)
		return strcmp(SrTrim(heading + 8, strlen(heading + 8)), name) == 0;
	return strcmp(heading, name) == 0 &&
		   (!in_config || strcmp(name, "default") == 0);
}

/* Comment lines are not skipped: their keys match no name that we look up. */
static void
AddValues(SrProfile *profile, const char *text, bool in_config)
{
	bool inside = false;

	while (*text != '\0')
	{
		size_t length = strcspn(text, "\n");
		const char *line = SrTrim(text, length);
		const char *equals = strchr(line, '=');

		if (line[0] == '[')
		{
			inside = OpensProfile(line, profile->name, in_config);
			profile->found |= inside;
		}
		else if (inside && equals != NULL)
		{
			profile->keys = lappend(profile->keys, SrTrim(line, equals - line));
			profile->values = lappend(profile->values,
									  SrTrim(equals + 1, strlen(equals + 1)));
		}
		text += length + (text[length] == '\n');
	}
}

SrProfile
SrProfileRead(const char *name)
{
	SrProfile profile = {.name = name};

	AddValues(&profile, ReadSharedFile("AWS_CONFIG_FILE", "config"), true);
	AddValues(&profile,
			  ReadSharedFile("AWS_SHARED_CREDENTIALS_FILE", "credentials"),
			  false);
	return profile;
}

const char *
SrProfileValue(const SrProfile *profile, const char *key)
{
	for (int i = list_length(profile->keys) - 1; i >= 0; i--)
	{
		const char *value = list_nth(profile->values, i);

		if (pg_strcasecmp(list_nth(profile->keys, i), key) == 0)
			return value[0] != '\0' ? value : NULL;
	}
	return NULL;
}
