/*
 * stored_access.c
 *		Whose the stored copies are.
 *
 * They name their server, since its OID survives neither a dump nor pg_upgrade.
 * An event trigger keeps them with that server when names change hands.
 */
#include "postgres.h"

#include "access/table.h"
#include "access/tableam.h"
#include "commands/event_trigger.h"
#include "executor/spi.h"
#include "funcapi.h"
#include "storage/lmgr.h"
#include "utils/acl.h"
#include "utils/lsyscache.h"
#include "utils/snapmgr.h"
#include "utils/timestamp.h"

#include "base/catalog.h"
#include "base/names.h"
#include "net/foreign.h"
#include "registry/server.h"
#include "registry/stored_access.h"

#define IDENTITY_SETTING "schema_registry.registry_name"

static const char *const copy_tables[] = {"sr_stored_schema",
										  "sr_stored_version"};

/* Quotes are doubled, so that no server's prefix begins with another's. */
static char *
Prefix(const char *server)
{
	StringInfoData prefix;

	initStringInfo(&prefix);
	appendStringInfoString(&prefix, SR_SERVER_MARK);
	for (; *server != '\0'; server++)
	{
		if (*server == '"')
			appendStringInfoChar(&prefix, '"');
		appendStringInfoChar(&prefix, *server);
	}
	appendStringInfoString(&prefix, "\" ");
	return prefix.data;
}

/* NULL for the copies of an unnamed registry */
static char *
ServerIn(const char *stored_name)
{
	StringInfoData server;

	if (!SrHasServerMark(stored_name))
		return NULL;
	initStringInfo(&server);
	for (const char *at = stored_name + strlen(SR_SERVER_MARK);
		 *at != '\0' && (*at != '"' || *++at == '"'); at++)
		appendStringInfoChar(&server, *at);
	return server.data;
}

const char *
SrStoredName(const SrRegistry *registry)
{
	const char *server = SrServerName(registry);

	return psprintf("%s%s", server != NULL ? Prefix(server) : "",
					SrIdentity(registry));
}

static bool
MayRead(const char *stored_name)
{
	const char *server = ServerIn(stored_name);

	return server == NULL || superuser() || SrFindUsableServer(server) != NULL;
}

/*
 * Filing one registry's copies under another's name changes what ids mean, as
 * choosing the registry's identity does.  So it takes the same right.
 */
void
SrCheckMayManageCopies(const char *stored_name)
{
	const char *name = ServerIn(stored_name);
	const ForeignServer *server =
		name != NULL ? SrFindUsableServer(name) : NULL;

	if (superuser() ||
		(server != NULL && has_privs_of_role(GetUserId(), server->owner)) ||
		(name == NULL && pg_parameter_aclcheck(IDENTITY_SETTING, GetUserId(),
											   ACL_SET) == ACLCHECK_OK))
		return;
	ereport(
		ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
		errmsg("permission denied to move or drop stored schemas"),
		name != NULL
			? errdetail("Only the owner of server \"%s\" may.", name)
			: errdetail("This needs the right to set %s.", IDENTITY_SETTING));
}

SR_FUNCTION(sr_may_read_copies);
Datum
sr_may_read_copies(PG_FUNCTION_ARGS)
{
	PG_RETURN_BOOL(MayRead(text_to_cstring(PG_GETARG_TEXT_PP(0))));
}

/* Opens the table of copies that has this row type. */
static Relation
OpenCopyTable(Oid row_type)
{
	Oid table = get_typ_typrelid(row_type);

	for (size_t i = 0; i < lengthof(copy_tables); i++)
	{
		if (SrExtensionDumps(table) &&
			strcmp(get_rel_name(table), copy_tables[i]) == 0)
			return table_open(table, AccessShareLock);
	}
	ereport(ERROR, errcode(ERRCODE_WRONG_OBJECT_TYPE),
			errmsg("type %s is not that of a table of stored schemas",
				   format_type_be(row_type)));
}

SR_DUMP_FUNCTION(sr_dumped_copies);
Datum
sr_dumped_copies(PG_FUNCTION_ARGS)
{
	ReturnSetInfo *result = (ReturnSetInfo *) fcinfo->resultinfo;
	Relation table = OpenCopyTable(get_fn_expr_argtype(fcinfo->flinfo, 0));
	int registry = SPI_fnumber(RelationGetDescr(table), "registry") - 1;
	TupleTableSlot *slot = table_slot_create(table, NULL);
	TableScanDesc scan = table_beginscan(table, GetActiveSnapshot(), 0, NULL);

	/* A role that may read the table, such as a backup's, gets it all. */
	bool sees_all = pg_class_aclcheck(RelationGetRelid(table), GetUserId(),
									  ACL_SELECT) == ACLCHECK_OK;

	if (registry < 0)
		elog(ERROR, "stored schemas have no column \"registry\"");
	InitMaterializedSRF(fcinfo, 0);
	while (table_scan_getnextslot(scan, ForwardScanDirection, slot))
	{
		CHECK_FOR_INTERRUPTS();
		slot_getallattrs(slot);
		if (sees_all ||
			(!slot->tts_isnull[registry] &&
			 MayRead(TextDatumGetCString(slot->tts_values[registry]))))
			tuplestore_putvalues(result->setResult, result->setDesc,
								 slot->tts_values, slot->tts_isnull);
	}
	table_endscan(scan);
	ExecDropSingleTupleTableSlot(slot);
	table_close(table, NoLock);
	return (Datum) 0;
}

static void
ReplacePrefix(const char *old, const char *new)
{
	for (size_t i = 0; i < lengthof(copy_tables); i++)
	{
		char *find = psprintf(
			"SELECT FROM @extschema@.%s WHERE starts_with(registry, $1) LIMIT 1",
			copy_tables[i]);

		if (SrCatalogReadLatest(find, SR_ARGS(SrTextArg(old))).count == 0)
			continue;
		SrCatalogWrite(
			psprintf("UPDATE @extschema@.%s"
					 " SET registry = $2 || substr(registry, length($1) + 1)"
					 " WHERE starts_with(registry, $1)",
					 copy_tables[i]),
			SR_ARGS(SrTextArg(old), SrTextArg(new)));

		/*
		 * The update misses rows that are newer than a transaction's snapshot.
		 */
		if (SrCatalogReadLatest(find, SR_ARGS(SrTextArg(old))).count > 0)
			ereport(
				ERROR, errcode(ERRCODE_T_R_SERIALIZATION_FAILURE),
				errmsg(
					"could not serialize access due to concurrently stored schemas"));
	}
}

/*
 * A server that takes a dropped one's name must neither read its copies nor
 * trust them.  They may be the last ones, so they go to the empty name, which
 * no server can have.
 */
static void
SetAsideCopies(const char *server)
{
	ReplacePrefix(Prefix(server),
				  psprintf("%sdropped before %s: %s", Prefix(""),
						   timestamptz_to_str(GetCurrentTimestamp()),
						   Prefix(server)));
}

/*
 * Views and pipelines remember a server by its name.  Whoever takes a name that
 * they have lost decides what their messages mean.
 */
static void
CheckMayTakeName(Oid server)
{
	const ForeignServer *taker = GetForeignServer(server);
	SrRows users;

	if (superuser() || !SrIsRegistryServer(taker))
		return;
	users = SrCatalogReadLatest(
		"SELECT FROM @extschema@.sr_pipeline WHERE options->>'server' = $1"
		" AND NOT pg_has_role($2, owner::oid, 'USAGE') "
		"UNION ALL SELECT FROM pg_depend d"
		" JOIN pg_proc f ON f.oid = refobjid JOIN pg_rewrite r ON r.oid = objid"
		" JOIN pg_class c ON c.oid = ev_class "
		"WHERE classid = 'pg_rewrite'::regclass AND refclassid = 'pg_proc'::regclass"
		" AND CASE WHEN proname IN ('sr_view_row', 'sr_try_view_row', 'sr_decode_from')"
		" AND NOT pg_has_role($2, relowner, 'USAGE')"
		" THEN strpos(replace(pg_get_ruledef(r.oid), repeat(chr(39), 2), chr(39)),"
		" CASE proname WHEN 'sr_decode_from' THEN '(' || chr(39) || $1 || chr(39)"
		" ELSE '\"server\": ' || to_jsonb($1)::text END) > 0 END",
		SR_ARGS(SrTextArg(taker->servername), SrOidArg(GetUserId())));
	if (users.count > 0)
		ereport(
			ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
			errmsg("another role's view or pipeline remembers a server \"%s\"",
				   taker->servername),
			errhint(
				"Choose another name, or have a superuser give it this one."));
}

SR_FUNCTION(sr_on_server_ddl);
Datum
sr_on_server_ddl(PG_FUNCTION_ARGS)
{
	const Node *command;
	SrRows done;

	if (!CALLED_AS_EVENT_TRIGGER(fcinfo))
		elog(ERROR, "function must be called as an event trigger");
	command = ((EventTriggerData *) fcinfo->context)->parsetree;

	/* IF NOT EXISTS may have done nothing. */
	done = SrCatalogRead("SELECT objid FROM pg_event_trigger_ddl_commands()",
						 NULL);
	if (done.count == 0)
		PG_RETURN_VOID();

	if (IsA(command, CreateForeignServerStmt) || IsA(command, RenameStmt))
		CheckMayTakeName(DatumGetObjectId(SrRowsDatum(&done, 0, 0)));
	if (IsA(command, CreateForeignServerStmt))
		SetAsideCopies(((const CreateForeignServerStmt *) command)->servername);
	else if (IsA(command, RenameStmt))
	{
		const RenameStmt *rename = (const RenameStmt *) command;

		SetAsideCopies(rename->newname);
		ReplacePrefix(Prefix(strVal(rename->object)), Prefix(rename->newname));
	}
	else /* Wait for the server's users, as RENAME and DROP do by themselves. */
		LockDatabaseObject(ForeignServerRelationId,
						   DatumGetObjectId(SrRowsDatum(&done, 0, 0)), 0,
						   AccessExclusiveLock);
	PG_RETURN_VOID();
}
