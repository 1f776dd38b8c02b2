/*
 * role_settings.c
 *		Taking on the settings that are stored for a role.
 */
#include "postgres.h"

#include "access/genam.h"
#include "access/htup_details.h"
#include "access/table.h"
#include "catalog/pg_db_role_setting.h"
#include "miscadmin.h"
#include "utils/fmgroids.h"
#include "utils/guc.h"
#include "utils/rel.h"

#include "base/names.h"
#include "base/role_settings.h"

/* ApplySetting would do, but what it sets outlasts the nest level. */
static void
UseStoredSettings(Relation catalog, Oid database, Oid role)
{
	ScanKeyData keys[2];
	SysScanDesc scan;
	HeapTuple tuple;
	List *entries = NIL;
	ListCell *cell;

	ScanKeyInit(&keys[0], Anum_pg_db_role_setting_setdatabase,
				BTEqualStrategyNumber, F_OIDEQ, ObjectIdGetDatum(database));
	ScanKeyInit(&keys[1], Anum_pg_db_role_setting_setrole,
				BTEqualStrategyNumber, F_OIDEQ, ObjectIdGetDatum(role));
	scan = systable_beginscan(catalog, DbRoleSettingDatidRolidIndexId, true,
							  NULL, lengthof(keys), keys);
	if (HeapTupleIsValid(tuple = systable_getnext(scan)))
	{
		bool isnull;
		Datum stored = heap_getattr(tuple, Anum_pg_db_role_setting_setconfig,
									RelationGetDescr(catalog), &isnull);

		if (!isnull)
			entries = SrNameList(DatumGetArrayTypeP(stored));
	}
	systable_endscan(scan);

	/* The right to set each was checked when it was stored. */
	foreach(cell, entries)
	{
		char *name = lfirst(cell);
		char *value = strchr(name, '=');

		if (value == NULL)
			continue;
		*value++ = '\0';
		(void) set_config_option(name, value, PGC_SUSET, PGC_S_SESSION,
								 GUC_ACTION_SAVE, true, DEBUG1, false);
	}
}

void
SrUseSettingsOf(Oid role)
{
	Relation catalog = table_open(DbRoleSettingRelationId, AccessShareLock);

	Assert(InSecurityRestrictedOperation());
	UseStoredSettings(catalog, InvalidOid, InvalidOid);
	UseStoredSettings(catalog, MyDatabaseId, InvalidOid);
	UseStoredSettings(catalog, InvalidOid, role);
	UseStoredSettings(catalog, MyDatabaseId, role);
	table_close(catalog, AccessShareLock);
}
