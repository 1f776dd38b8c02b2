/*
 * early_filter.c
 *		A pipeline's filter, for rows that another role is inserting.
 *
 * The owner's code must not run in that role's session, where it could read
 * settings and temporary tables.  So only a filter that is made of PostgreSQL's
 * own immutable functions is tested here, and any other is left to the run.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "utils/acl.h"
#include "utils/inval.h"
#include "utils/memutils.h"
#include "utils/rel.h"
#include "utils/rls.h"

#include "pipeline/blame.h"
#include "pipeline/source/early_filter.h"

/* Past this many, the session starts its list of parsed filters afresh. */
#define MAX_PARSED 1000

/* Parsing costs more than a one-row INSERT, so a session keeps the results. */
typedef struct Parsed
{
	char *saved;
	SrFilter filter;
} Parsed;

static MemoryContext parsed_context = NULL;
static List *parsed_filters = NIL;
static bool outdated = false;

typedef struct Setup
{
	Relation table;
	Oid owner;
	const char *saved;
	SrRowTest *test;
} Setup;

/* Built-in objects never change, so only a table's columns can. */
static void
OnTableChange(Datum arg, Oid table)
{
	ListCell *cell;

	foreach(cell, parsed_filters)
		outdated |= !OidIsValid(table) ||
					((Parsed *) lfirst(cell))->filter.source == table;
}

static const SrFilter *
FindParsed(Oid table, const char *saved)
{
	ListCell *cell;

	if (parsed_context == NULL)
	{
		parsed_context = AllocSetContextCreate(
			TopMemoryContext, "pipeline filters", ALLOCSET_SMALL_SIZES);
		CacheRegisterRelcacheCallback(OnTableChange, 0);
	}
	if (outdated || list_length(parsed_filters) >= MAX_PARSED)
	{
		parsed_filters = NIL;
		outdated = false;
		MemoryContextReset(parsed_context);
	}
	foreach(cell, parsed_filters)
	{
		const Parsed *parsed = lfirst(cell);

		if (parsed->filter.source == table && strcmp(parsed->saved, saved) == 0)
			return &parsed->filter;
	}
	return NULL;
}

static void
KeepParsed(const SrFilter *filter, const char *saved)
{
	MemoryContext caller = MemoryContextSwitchTo(parsed_context);
	Parsed *parsed = palloc(sizeof(Parsed));
	ListCell *cell;

	*parsed = (Parsed){pstrdup(saved),
					   {filter->source, copyObject(filter->condition), NIL,
						copyObject(filter->vars)}};
	foreach(cell, filter->columns)
		parsed->filter.columns =
			lappend(parsed->filter.columns, pstrdup(lfirst(cell)));
	parsed_filters = lappend(parsed_filters, parsed);
	MemoryContextSwitchTo(caller);
}

/* After an error, the rollback restores the user. */
static void
SetUpAsOwner(void *arg)
{
	Setup *setup = arg;
	Oid table = RelationGetRelid(setup->table);
	const SrFilter *filter = FindParsed(table, setup->saved);
	Oid writer;
	int security;

	GetUserIdAndSecContext(&writer, &security);
	SetUserIdAndSecContext(setup->owner, security |
											 SECURITY_LOCAL_USERID_CHANGE |
											 SECURITY_RESTRICTED_OPERATION);
	if (filter == NULL)
	{
		filter = SrFilterRestore(table, setup->saved);
		if (SrFilterIsBuiltIn(filter))
			KeepParsed(filter, setup->saved);
		else
			filter = NULL;
	}
	if (filter != NULL)
		setup->test = SrRowTestCreate(filter, RelationGetDescr(setup->table));
	SetUserIdAndSecContext(writer, security);
}

SrRowTest *
SrEarlyFilter(Relation table, Oid source, Oid owner, const char *saved)
{
	Setup setup = {table, owner, saved};

	/* The length of the queue would tell the owner about rows it cannot see. */
	if (saved == NULL || check_enable_rls(source, owner, true) == RLS_ENABLED ||
		pg_class_aclcheck(source, owner, ACL_SELECT) != ACLCHECK_OK)
		return NULL;
	(void) SrAttempt(SetUpAsOwner, &setup, SrIsNoCancel);
	return setup.test;
}
