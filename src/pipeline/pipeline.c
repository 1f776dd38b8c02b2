/*
 * pipeline.c
 *		A pipeline's definition: storing it, locking it and reading it.
 */
#include "postgres.h"

#include "access/sysattr.h"
#include "storage/lmgr.h"
#include "utils/guc.h"

#include "base/catalog.h"
#include "base/saved.h"
#include "internals/postgres_version.h"
#include "pipeline/owner.h"
#include "pipeline/pipeline.h"
#include "pipeline/state.h"

static const SrKeyword mode_keywords[] = {
	{"append", SR_PIPELINE_APPEND, false},
	{"upsert", SR_PIPELINE_UPSERT, false},
	{"debezium", SR_PIPELINE_DEBEZIUM, false},
	{"raw", SR_PIPELINE_RAW, false},
	{NULL, 0, false},
};

static const SrKeyword key_format_keywords[] = {
	{"plain", SR_KEY_PLAIN, false},
	{"framed", SR_KEY_FRAMED, false},
	{"auto", SR_KEY_AUTO, false},
	{"json", SR_KEY_JSON, false},
	{"connect_json", SR_KEY_CONNECT_JSON, false},
	{"integer", SR_KEY_INTEGER, false},
	{NULL, 0, false},
};

static const SrKeyword backfill_keywords[] = {
	{"now", SR_BACKFILL_NOW, false},
	{"deferred", SR_BACKFILL_DEFERRED, false},
	{"none", SR_BACKFILL_NONE, false},
	{NULL, 0, false},
};

/*
 * A new option needs a line here, and a place in the declarations of
 * sr_create_pipeline and sr_alter_pipeline.  Pipelines that are older than it
 * get zero, so it must not be required.
 */
const SrMember sr_pipeline_members[] = {
	{SR_MEMBER(SrPipeline, name, TEXT), .required = true,
	 .change = SR_IS_WORKED_OUT},
	{"target", offsetof(SrPipeline, target_name), SR_MEMBER_TEXT,
	 .required = true, .unsaved = true},
	{SR_MEMBER(SrPipeline, mode, KEYWORD), .required = true,
	 .choices = mode_keywords},
	{SR_MEMBER(SrPipeline, key_column, TEXT)},
	{SR_MEMBER(SrPipeline, key_format, KEYWORD), .required = true,
	 .choices = key_format_keywords},
	{SR_MEMBER(SrPipeline, target_key, TEXTS)},
	{SR_MEMBER(SrPipeline, order_by, TEXTS)},
	{SR_MEMBER(SrPipeline, partition_column, TEXT)},
	{SR_MEMBER(SrPipeline, backfill, KEYWORD), .required = true,
	 .unsaved = true, .choices = backfill_keywords},
	{SR_MEMBER(SrPipeline, batch_size, INT), .required = true,
	 .change = SR_CHANGES_FREELY},
	{SR_MEMBER(SrPipeline, max_bad_share, DOUBLE), .required = true,
	 .change = SR_CHANGES_FREELY},
	{SR_MEMBER(SrPipeline, transform, TEXT)},
	{SR_MEMBER(SrPipeline, append, BOOL), .unsaved = true},
	{SR_MEMBER(SrPipeline, if_not_exists, BOOL), .unsaved = true},

	/* Worked out rather than given, and so not shown in sr_pipelines */
	{SR_MEMBER(SrPipeline, value_settings, TEXTS), .change = SR_IS_WORKED_OUT},
	{SR_MEMBER(SrPipeline, transform_settings, TEXTS),
	 .change = SR_IS_WORKED_OUT},
	{SR_MEMBER(SrPipeline, early_filter, TEXT), .change = SR_IS_WORKED_OUT},
	{SR_MEMBER(SrPipeline, filter_settings, TEXTS), .change = SR_IS_WORKED_OUT},
	{SR_MEMBER(SrPipeline, source_columns, TEXTS), .change = SR_IS_WORKED_OUT},
	{SR_MEMBER(SrPipeline, target_schema, TEXT), .change = SR_IS_WORKED_OUT},
	{SR_MEMBER(SrPipeline, target_name, TEXT), .change = SR_IS_WORKED_OUT},
	{SR_MEMBER(SrPipeline, target_key_given, BOOL), .change = SR_IS_WORKED_OUT},
	{SR_MEMBER(SrPipeline, backfill_pending, BOOL), .change = SR_IS_WORKED_OUT},
	{SR_MEMBER(SrPipeline, target_files, TEXT), .change = SR_IS_WORKED_OUT},
	{SR_MEMBER(SrPipeline, eras, TEXTS), .change = SR_IS_WORKED_OUT},
	{SR_MEMBER(SrPipeline, forgotten, TEXT), .change = SR_IS_WORKED_OUT},
	{SR_MEMBER(SrPipeline, discarded, TEXT), .change = SR_IS_WORKED_OUT},
	{SR_MEMBER(SrPipeline, key_types, TEXTS), .change = SR_IS_WORKED_OUT},
	{SR_MEMBER(SrPipeline, mixed_padding, BOOL), .change = SR_IS_WORKED_OUT},
	{SR_MEMBER(SrPipeline, made_primary_key, TEXTS),
	 .change = SR_IS_WORKED_OUT},
	{SR_MEMBER(SrPipeline, made_not_null, TEXTS), .change = SR_IS_WORKED_OUT},
	{SR_MEMBER(SrPipeline, empty_at_dump, TEXTS), .change = SR_IS_WORKED_OUT},
	{SR_MEMBER(SrPipeline, rows_at_dump, TEXT), .change = SR_IS_WORKED_OUT},
	{SR_MEMBER(SrPipeline, passed_over, TEXT), .change = SR_IS_WORKED_OUT},
	{NULL},
};

/*
 * The members go to and from SQL as one jsonb object.  These have a column of
 * their own in sr_pipeline.  Any other is kept in more_options, with a version.
 */
#define MEMBER_COLUMNS \
	"name,mode,key_column,key_format,target_key,order_by,batch_size," \
	"max_bad_share,source_columns,target_schema,target_name," \
	"target_key_given,backfill_pending"
#define MORE_OPTIONS_VERSION 1

/* What WritePipeline's arguments give.  An empty list is left out. */
#define WRITTEN_COLUMNS \
	MEMBER_COLUMNS ", more_options, owner, options, source, target, column_set"
#define WRITTEN_VALUES \
	MEMBER_COLUMNS \
	", given - '{" MEMBER_COLUMNS "}'::text[], $3, $4, $5," \
	" $6, $7 " \
	"FROM (SELECT jsonb_object_agg(key, value) FROM jsonb_each($2) WHERE value <> '[]') g (given)," \
	" jsonb_populate_record(NULL::@extschema@.sr_pipeline, given)"

#define SOURCE_TYPES \
	"ARRAY(SELECT atttypid FROM pg_attribute" \
	" WHERE attrelid = $5 AND attname::text = ANY (source_columns) ORDER BY" \
	" array_position(source_columns, attname::text COLLATE \"default\"))"

int32
SrPipelineId(const char *name, bool missing_ok)
{
	SrRows rows;

	/* A kept plan would wait for this lock only after taking its snapshot. */
	LockRelationOid(SrExtensionTable(SR_PIPELINE_TABLE), AccessShareLock);
	rows = SrCatalogRunOften(
		"SELECT id FROM @extschema@.sr_pipeline WHERE name = $1",
		SR_ARGS(SrTextArg(name)), SR_SQL_READ_LATEST);

	if (rows.count == 0 && !missing_ok)
		ereport(ERROR, errcode(ERRCODE_UNDEFINED_OBJECT),
				errmsg("pipeline \"%s\" does not exist", name));
	return rows.count == 0 ? 0 : SrRowsInt(&rows, 0, 0);
}

SrPipeline *
SrPipelineRead(int32 id)
{
	SrPipeline *pipeline = palloc0(sizeof(SrPipeline));
	int guc_level = NewGUCNestLevel();
	SrRows rows;
	Jsonb *members;
	int version;

	/* With fewer digits, to_jsonb would round. */
	SrSetLocally("extra_float_digits", "1");
	rows = SrCatalogRunOften(
		"SELECT more_options || jsonb_strip_nulls(to_jsonb(members)), owner,"
		" options, source, coalesce(target::oid, 0), column_set,"
		" coalesce((SELECT loaded FROM @extschema@.sr_pipeline_status"
		" WHERE pipeline = $1), loaded), gap, coalesce(target::oid = 0, false),"
		" NOT more_options ? 'version' "
		"FROM @extschema@.sr_pipeline, LATERAL (SELECT " MEMBER_COLUMNS
		") members "
		"WHERE id = $1",
		SR_ARGS(SrIntArg(id)), SR_SQL_READ_LATEST);
	AtEOXact_GUC(true, guc_level);
	if (rows.count == 0)
		ereport(ERROR, errcode(ERRCODE_UNDEFINED_OBJECT),
				errmsg("pipeline was dropped concurrently"));

	pipeline->id = id;
	members = DatumGetJsonbP(SrRowsDatum(&rows, 0, 0));
	version = SrSavedVersion(members, MORE_OPTIONS_VERSION);
	SrRestore(members, SR_STRUCTS({sr_pipeline_members, pipeline},
								  {sr_version_member, &version}));
	pipeline->owner = DatumGetObjectId(SrRowsDatum(&rows, 0, 1));
	pipeline->options =
		SrSourceOptionsFromJsonb(DatumGetJsonbP(SrRowsDatum(&rows, 0, 2)));
	pipeline->options->source = DatumGetObjectId(SrRowsDatum(&rows, 0, 3));
	pipeline->target = DatumGetObjectId(SrRowsDatum(&rows, 0, 4));
	if (!SrRowsIsNull(&rows, 0, 5))
		pipeline->column_set = DatumGetJsonbP(SrRowsDatum(&rows, 0, 5));
	pipeline->loaded = DatumGetInt64(SrRowsDatum(&rows, 0, 6));
	pipeline->gap = SrRowsText(&rows, 0, 7);
	pipeline->target_lost = SrRowsBool(&rows, 0, 8);

	/* Release 0.1.0 had no more_options, and kept no record of these things. */
	if (SrRowsBool(&rows, 0, 9))
	{
		pipeline->passed_over = "0.1.0";
		pipeline->mixed_padding = true;
	}
	return pipeline;
}

/*
 * Reads only what it needs, without SQL, since every batch pays for it.  The
 * version is zeroed if the pipeline is gone.
 */
static SrRowVersion
CheckOwner(Oid definitions, int32 id)
{
	static const SrStateColumn columns[] = {{"id", INT4OID, SR_STATE_KEY},
											{"owner", SR_STATE_REFERENCE},
											{"name", TEXTOID},
											{NULL}};
	SrStateTable *table = SrStateOpen(definitions, columns, AccessShareLock);
	SrStateScan scan = SrStateBeginScan(table, id, 0, NULL);
	SrRowVersion version = {0};

	if (SrStateNext(&scan, ForwardScanDirection))
	{
		bool isnull;

		if (!SrCanActAs(DatumGetObjectId(scan.row.values[1])))
			ereport(ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
					errmsg("must be owner of pipeline \"%s\"",
						   TextDatumGetCString(scan.row.values[2])));
		version.at = scan.at;
		version.writer = DatumGetTransactionId(slot_getsysattr(
			scan.slot, MinTransactionIdAttributeNumber, &isnull));
	}
	SrStateEndScan(&scan);
	SrStateClose(table);
	return version;
}

static SrRowVersion
LockPipeline(int32 id, LOCKMODE lock)
{
	Oid definitions = SrExtensionTable(SR_PIPELINE_TABLE);

	/* Check rights first: by waiting for the lock, anybody could block runs. */
	SrRowVersion version = CheckOwner(definitions, id);

	if (lock == NoLock)
		return version;
	LockDatabaseObject(definitions, id, 0, lock);
	return CheckOwner(definitions, id);
}

SrPipeline *
SrPipelineOpen(int32 id, LOCKMODE lock)
{
	SrRowVersion version = LockPipeline(id, lock);
	SrPipeline *pipeline = SrPipelineRead(id);

	pipeline->version = version;
	return pipeline;
}

bool
SrPipelineIsCurrent(const SrPipeline *pipeline, LOCKMODE lock)
{
	SrRowVersion read = pipeline->version;
	SrRowVersion stored = LockPipeline(pipeline->id, lock);

	return TransactionIdIsValid(stored.writer) &&
		   stored.writer == read.writer &&
		   ItemPointerEquals(&stored.at, &read.at);
}

SrPipeline *
SrPipelineTakeOver(int32 id)
{
	CheckOwner(SrExtensionTable(SR_PIPELINE_TABLE), id);
	LockDatabaseObject(SrExtensionLookup().oid, id, 0, AccessExclusiveLock);
	return SrPipelineOpen(id, ExclusiveLock);
}

static SrArg
JsonbArg(Jsonb *value)
{
	return (SrArg){PointerGetDatum(value), JSONBOID, .isnull = value == NULL};
}

static SrRows
WritePipeline(const char *sql, SrPipeline pipeline)
{
	int version = MORE_OPTIONS_VERSION;
	Jsonb *members = SrSave(SR_STRUCTS({sr_pipeline_members, &pipeline},
									   {sr_version_member, &version}));

	return SrCatalogRunOften(
		sql,
		SR_ARGS(SrIntArg(pipeline.id), JsonbArg(members),
				SrOidArg(pipeline.owner),
				JsonbArg(SrSourceOptionsToJsonb(pipeline.options)),
				SrOidArg(pipeline.options->source),
				(SrArg){ObjectIdGetDatum(pipeline.target), OIDOID,
						.isnull = !OidIsValid(pipeline.target) &&
								  !pipeline.target_lost},
				JsonbArg(pipeline.column_set)),
		SR_SQL_WRITE);
}

bool
SrPipelineInsert(SrPipeline *pipeline)
{
	SrRows rows = WritePipeline(
		"INSERT INTO @extschema@.sr_pipeline (source_types, " WRITTEN_COLUMNS
		") "
		"SELECT " SOURCE_TYPES ", " WRITTEN_VALUES
		" ON CONFLICT (name) DO NOTHING RETURNING id",
		*pipeline);

	if (rows.count > 0)
		pipeline->id = SrRowsInt(&rows, 0, 0);
	return rows.count > 0;
}

/*
 * Under REPEATABLE READ, a write fails if another runner has changed the row
 * since the snapshot, and misses a pipeline created since.  Either way, the
 * snapshot's view of the target is out of date.
 */
void
SrPipelineCheckWritten(const SrPipeline *pipeline, int64 count)
{
	if (count == 0)
		ereport(
			ERROR, errcode(ERRCODE_T_R_SERIALIZATION_FAILURE),
			errmsg("pipeline \"%s\" is newer than this transaction's snapshot",
				   pipeline->name));
}

void
SrPipelineUpdate(const SrPipeline *pipeline)
{
	SrRows rows =
		WritePipeline("UPDATE @extschema@.sr_pipeline SET (" WRITTEN_COLUMNS
					  ") = (SELECT " WRITTEN_VALUES ") WHERE id = $1",
					  *pipeline);

	SrPipelineCheckWritten(pipeline, rows.count);
}

void
SrPipelineRedefine(const SrPipeline *pipeline)
{
	SrRows rows = WritePipeline(
		"UPDATE @extschema@.sr_pipeline SET (source_types, " WRITTEN_COLUMNS
		") = (SELECT " SOURCE_TYPES ", " WRITTEN_VALUES ") WHERE id = $1",
		*pipeline);

	SrPipelineCheckWritten(pipeline, rows.count);
}
