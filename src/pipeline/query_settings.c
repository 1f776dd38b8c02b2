/*
 * query_settings.c
 *		Making a user's SQL and values mean the same in every session.
 */
#include "postgres.h"

#include "catalog/namespace.h"
#include "utils/guc.h"
#include "utils/lsyscache.h"

#include "base/names.h"
#include "base/sql.h"
#include "pipeline/query_settings.h"

/* These change what becomes of a value that is given another type. */
static const char *const value_settings[] = {
	"TimeZone",			  "DateStyle",	  "IntervalStyle",
	"extra_float_digits", "bytea_output", NULL};

/* With those and search_path, these change what a query means or gives. */
static const char *const query_settings[] = {"standard_conforming_strings",
											 "array_nulls",
											 "transform_null_equals",
											 "default_text_search_config",
											 "lc_monetary",
											 "lc_numeric",
											 "lc_time",
											 "xmlbinary",
											 "xmloption",
											 NULL};

/* With "$user" spelled out, and so that no temporary table can hide another */
static char *
CurrentSearchPath(void)
{
	List *names = NIL;
	ListCell *cell;

	foreach(cell, fetch_search_path(false))
	{
		if (!isAnyTempNamespace(lfirst_oid(cell)))
			names = lappend(names, get_namespace_name(lfirst_oid(cell)));
	}
	return SrQuotedNames(lappend(names, "pg_temp"));
}

static List *
CurrentSettings(const char *const *names)
{
	List *settings = NIL;

	for (; *names != NULL; names++)
		settings =
			lappend(settings, psprintf("%s=%s", *names,
									   GetConfigOption(*names, false, false)));
	return settings;
}

List *
SrCurrentValueSettings(void)
{
	return CurrentSettings(value_settings);
}

List *
SrCurrentQuerySettings(void)
{
	return lcons(
		psprintf("search_path=%s", CurrentSearchPath()),
		list_concat(SrCurrentValueSettings(), CurrentSettings(query_settings)));
}

static void
UseSetting(const char *setting)
{
	size_t length = strcspn(setting, "=");
	char *name = pnstrdup(setting, length);
	const char *value = setting + length + (setting[length] != '\0');

	if (strcmp(GetConfigOption(name, false, true), value) != 0)
		SrSetLocally(name, value);
	pfree(name);
}

int
SrUseQuerySettings(List *settings)
{
	int guc_level = NewGUCNestLevel();
	ListCell *cell;

	foreach(cell, settings)
		UseSetting(lfirst(cell));
	return guc_level;
}
