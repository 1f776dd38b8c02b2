/*
 * server.c
 *		Finding a server, and checking the right to use it.
 *
 * Nothing about a server is kept here.  Each use reads the catalogs, and any
 * change to them makes the call sites that are running come back.
 */
#include "postgres.h"

#include "common/hashfn.h"
#include "nodes/nodes.h"
#include "storage/lmgr.h"
#include "utils/acl.h"
#include "utils/inval.h"
#include "utils/syscache.h"

#include "base/setting_trust.h"
#include "internals/postgres_version.h"
#include "net/foreign.h"
#include "registry/server.h"

#define WRAPPER_NAME "schema_registry"
#define SERVER_SETTING SR_SETTING_PREFIX ".server"

static char *server_setting;

static const SrSetting settings[] = {
	{"server", SR_SETTING_TEXT, 0,
	 "Foreign server of the registry to use where none is named.",
	 .for_anyone = true, .watched = true},
	{NULL},
};

static void
OnCatalogChange(Datum arg, int cache, uint32 hash)
{
	SrResolverInvalidate();
}

void
SrServerInit(void)
{
	static const int caches[] = {FOREIGNSERVEROID, USERMAPPINGOID, AUTHOID,
								 AUTHMEMROLEMEM};

	SrDefineSettings(settings, (void *) &server_setting);
	for (size_t i = 0; i < lengthof(caches); i++)
		CacheRegisterSyscacheCallback(caches[i], OnCatalogChange, (Datum) 0);
}

bool
SrIsRegistryServer(const ForeignServer *server)
{
	return strcmp(GetForeignDataWrapper(server->fdwid)->fdwname,
				  WRAPPER_NAME) == 0;
}

static bool
MayUse(const ForeignServer *server)
{
	return object_aclcheck(ForeignServerRelationId, server->serverid,
						   GetUserId(), ACL_USAGE) == ACLCHECK_OK;
}

/* The catalog's lookup would cut a long name short. */
static ForeignServer *
FindServer(const char *name)
{
	return strlen(name) < NAMEDATALEN ? GetForeignServerByName(name, true)
									  : NULL;
}

ForeignServer *
SrFindUsableServer(const char *name)
{
	ForeignServer *server = FindServer(name);

	return server != NULL && SrIsRegistryServer(server) && MayUse(server)
			   ? server
			   : NULL;
}

static ForeignServer *
RequireUsableServer(const char *name)
{
	ForeignServer *server = FindServer(name);

	if (server == NULL)
		ereport(ERROR, errcode(ERRCODE_UNDEFINED_OBJECT),
				errmsg("server \"%s\" does not exist", name));
	if (!SrIsRegistryServer(server))
		ereport(ERROR, errcode(ERRCODE_WRONG_OBJECT_TYPE),
				errmsg("server \"%s\" is not a schema registry", name),
				errhint("Name a server of the foreign-data wrapper %s.",
						WRAPPER_NAME));
	if (!MayUse(server))
		aclcheck_error(ACLCHECK_NO_PRIV, OBJECT_FOREIGN_SERVER, name);
	return server;
}

/*
 * Without the lock, a batch that has checked its pinned registry could go on
 * with another, and copies could be stored under a name that has just gone.
 */
static ForeignServer *
LockUsableServer(const char *name)
{
	Oid locked = InvalidOid;
	ForeignServer *server;

	/* While we wait, the name may pass to another server. */
	while ((server = RequireUsableServer(name))->serverid != locked)
	{
		locked = server->serverid;
		LockDatabaseObject(ForeignServerRelationId, locked, 0, AccessShareLock);
	}
	return server;
}

/* The options are part of it, so nothing that is cached survives a change. */
static char *
Holder(const ForeignServer *server, const UserMapping *mapping)
{
	const char *options = nodeToString(list_concat_copy(
		server->options, mapping != NULL ? mapping->options : NIL));

	return psprintf(
		"%s %u %u %llx", server->servername, server->serverid,
		mapping != NULL ? mapping->umid : InvalidOid,
		(unsigned long long) hash_bytes_extended(
			(const unsigned char *) options, (int) strlen(options), 0));
}

char *
SrServerHolder(const ForeignServer *server)
{
	return Holder(server, SrFindUserMapping(server->serverid, GetUserId()));
}

const SrRegistries *
SrRegistriesOf(const char *name)
{
	const ForeignServer *server;
	const UserMapping *mapping;

	if (name == NULL || name[0] == '\0')
		return NULL;
	server = LockUsableServer(name);
	mapping = SrFindUserMapping(server->serverid, GetUserId());
	return SrRegistriesFromOptions(server, mapping, Holder(server, mapping));
}

/* Else a caller would use a server with the rights of a function's owner. */
static void
CheckWhoChoseServer(void)
{
	if (GetUserId() != GetOuterUserId() &&
		!has_privs_of_role(SrSettingChooser(SERVER_SETTING), GetUserId()))
		ereport(
			ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
			errmsg(
				"code that runs as role \"%s\" cannot use another role's value of %s",
				GetUserNameFromId(GetUserId(), false), SERVER_SETTING),
			errhint(
				"Reset it, or have the function name its server, in its calls or with a SET clause."));
}

char *
SrChosenServer(const char *argument)
{
	const char *name = argument != NULL ? argument : server_setting;

	if (argument == NULL && name[0] != '\0')
		CheckWhoChoseServer();
	return name[0] != '\0' ? pstrdup(name) : NULL;
}

SrSubject
SrChosenSubject(const char *name, const char *embedded_registry,
				const char *server)
{
	if (embedded_registry == NULL)
		return SrSubjectNamed(SrRegistriesOf(SrChosenServer(server)), name,
							  NULL);
	if (server != NULL && server[0] != '\0')
		ereport(
			ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
			errmsg("give either \"server\" or \"registry\""),
			errdetail("The argument \"registry\" names an embedded registry."));
	return SrSubjectNamed(NULL, name, embedded_registry);
}
