/*
 * name_types.c
 *		References to tables, roles and types that survive a partial restore.
 *
 * Each is an OID that is spelled by name.  One that names nothing is zero, and
 * is spelled "-".  A bare number is never believed: it was dumped for an object
 * that had been dropped, and could be another object's where it is restored.
 */
#include "postgres.h"

#include "utils/builtins.h"
#include "utils/syscache.h"

#include "base/extension.h"
#include "pipeline/restore.h"

static Datum
Input(PGFunction look_up, const char *name)
{
	LOCAL_FCINFO(call, 1);
	Datum found;

	if (name[strspn(name, "-0123456789")] == '\0')
		return ObjectIdGetDatum(InvalidOid);
	InitFunctionCallInfoData(*call, NULL, 1, InvalidOid, NULL, NULL);
	call->args[0] = (NullableDatum){CStringGetTextDatum(name), false};
	found = look_up(call);
	return call->isnull ? ObjectIdGetDatum(InvalidOid) : found;
}

static Datum
Output(PGFunction spell, int cache, Datum oid)
{
	return DirectFunctionCall1(spell, SearchSysCacheExists1(cache, oid)
										  ? oid
										  : ObjectIdGetDatum(InvalidOid));
}

SR_FUNCTION(sr_table_ref_in);
SR_DUMP_FUNCTION(sr_table_ref_out);

Datum
sr_table_ref_in(PG_FUNCTION_ARGS)
{
	/* A restore runs this for each pipeline, even with triggers disabled. */
	SrNotePipelineArrives();
	return Input(to_regclass, PG_GETARG_CSTRING(0));
}

Datum
sr_table_ref_out(PG_FUNCTION_ARGS)
{
	return Output(regclassout, RELOID, PG_GETARG_DATUM(0));
}

SR_FUNCTION(sr_role_ref_in);
SR_DUMP_FUNCTION(sr_role_ref_out);

Datum
sr_role_ref_in(PG_FUNCTION_ARGS)
{
	return Input(to_regrole, PG_GETARG_CSTRING(0));
}

Datum
sr_role_ref_out(PG_FUNCTION_ARGS)
{
	return Output(regroleout, AUTHOID, PG_GETARG_DATUM(0));
}

SR_FUNCTION(sr_type_ref_in);
SR_DUMP_FUNCTION(sr_type_ref_out);

Datum
sr_type_ref_in(PG_FUNCTION_ARGS)
{
	return Input(to_regtype, PG_GETARG_CSTRING(0));
}

Datum
sr_type_ref_out(PG_FUNCTION_ARGS)
{
	return Output(regtypeout, TYPEOID, PG_GETARG_DATUM(0));
}
