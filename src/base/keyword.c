/*
 * keyword.c
 *		Arguments that name one of a few choices.
 */
#include "postgres.h"

#include "lib/stringinfo.h"

#include "base/keyword.h"

int
SrKeywordParse(const SrKeyword *choices, const char *word, const char *argument)
{
	StringInfoData names;

	for (const SrKeyword *choice = choices; choice->name != NULL; choice++)
	{
		if (pg_strcasecmp(choice->name, word) == 0)
			return choice->val;
	}

	initStringInfo(&names);
	for (const SrKeyword *choice = choices; choice->name != NULL; choice++)
	{
		if (!choice->hidden)
			appendStringInfo(&names, "%s%s", names.len > 0 ? ", " : "",
							 choice->name);
	}
	ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
			errmsg("invalid value for \"%s\": \"%s\"", argument, word),
			errhint("Available values: %s.", names.data));
}

const char *
SrKeywordName(const SrKeyword *choices, int value)
{
	for (const SrKeyword *choice = choices; choice->name != NULL; choice++)
	{
		if (choice->val == value)
			return choice->name;
	}
	elog(ERROR, "unrecognized keyword value: %d", value);
}
