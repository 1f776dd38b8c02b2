/*
 * pipeline.h
 *		A pipeline's definition: storing it, locking it and reading it.
 *
 * A run (run.h) is a series of batches (batch.h).  A batch claims rows from the
 * pipeline's source (source.h) and, in the same transaction, has the sink
 * (sink.h) write each to the target or keeps it as a dead letter.  So each row
 * is applied exactly once.  What runs have done is counted in status.h.
 */
#ifndef SR_PIPELINE_PIPELINE_H
#define SR_PIPELINE_PIPELINE_H

#include "storage/itemptr.h"
#include "storage/lockdefs.h"

#include "table/options.h"

typedef enum SrPipelineMode
{
	SR_PIPELINE_APPEND,
	SR_PIPELINE_UPSERT,
	SR_PIPELINE_DEBEZIUM,
	SR_PIPELINE_RAW
} SrPipelineMode;

typedef enum SrKeyFormat
{
	SR_KEY_PLAIN,
	SR_KEY_FRAMED,
	SR_KEY_JSON,
	SR_KEY_CONNECT_JSON,
	SR_KEY_INTEGER,
	SR_KEY_AUTO /* until the first keys have told which */
} SrKeyFormat;

/* Whether such a key is a message of its own, which may have several fields */
static inline bool
SrKeyIsDecoded(SrKeyFormat format)
{
	return format == SR_KEY_FRAMED || format == SR_KEY_JSON ||
		   format == SR_KEY_CONNECT_JSON;
}

typedef enum SrBackfillTime
{
	SR_BACKFILL_NOW,
	SR_BACKFILL_DEFERRED,
	SR_BACKFILL_NONE
} SrBackfillTime;

/* Keyed modes read these columns wherever the source has them. */
#define SR_PARTITION_COLUMN "kafka_partition"
#define SR_OFFSET_COLUMN "kafka_offset"
#define SR_TIMESTAMP_COLUMN "kafka_timestamp"

/* As declared for sr_create_pipeline */
#define SR_DEFAULT_BATCH_SIZE 50000
#define SR_DEFAULT_MAX_BAD_SHARE 0.5

/* Tells one version of a table's row from any other. */
typedef struct SrRowVersion
{
	ItemPointerData at;
	TransactionId writer;
} SrRowVersion;

/* A row of sr_pipeline.  Lists hold C strings. */
typedef struct SrPipeline
{
	int32 id;
	char *name;
	Oid owner;
	SrSourceOptions *options; /* has the source */
	List *source_columns;
	char *early_filter;	   /* the filter, if it is built in; else NULL */
	List *filter_settings; /* for any other filter; see query_settings.h */

	Oid target; /* InvalidOid until it exists */
	char *target_schema;
	char *target_name;
	Jsonb *column_set;	/* may be NULL */
	char *target_files; /* may be NULL; see SrNoticeTruncation */

	SrPipelineMode mode;
	char *key_column; /* may be NULL */
	SrKeyFormat key_format;
	List *target_key;
	bool target_key_given;
	List *order_by;
	char *partition_column; /* NULL for the default */

	/* For filling columns; see query_settings.h.  0.1.0 kept none. */
	List *value_settings;

	char *transform;		  /* may be NULL */
	List *transform_settings; /* "name=value", as they were at creation */

	/*
	 * For each time that its topic was made again, the number of the first
	 * slice after that, as text.  Offsets compare only within one era.
	 */
	List *eras;

	/*
	 * NULL unless sr_forget has matched rows of the source since the last
	 * rebuild.  Then how many of them are still counted as ours, as text.
	 */
	char *forgotten;

	/* How many dead letters were discarded since then, as text; or NULL */
	char *discarded;

	/* Why the source may have rows that no count includes; or NULL */
	char *passed_over;

	/* The types for which the histories' keys hold; see key_types.h */
	List *key_types;
	bool mixed_padding; /* those of a char(n) column may have several widths */

	/* The primary key that a run added, and the columns that became NOT NULL */
	List *made_primary_key;
	List *made_not_null;

	/* What a dump held of the source; see restore.h */
	List *empty_at_dump;
	char *rows_at_dump;

	int batch_size;
	double max_bad_share;
	SrBackfillTime backfill; /* set only at creation */
	bool backfill_pending;
	bool append;		/* set only at creation */
	bool if_not_exists; /* likewise */

	char *gap;		  /* why rows may be missing, until acknowledged; or NULL */
	bool target_lost; /* a restore brought the pipeline without it */

	int64 loaded;		  /* from the status, as the pipeline was opened */
	SrRowVersion version; /* that was read, or an older one */
} SrPipeline;

static inline bool
SrIsKeyed(const SrPipeline *pipeline)
{
	return pipeline->mode == SR_PIPELINE_UPSERT ||
		   pipeline->mode == SR_PIPELINE_DEBEZIUM;
}

/* The path to the record whose fields give the columns */
static inline List *
SrPipelineRoot(const SrPipeline *pipeline)
{
	return pipeline->mode == SR_PIPELINE_DEBEZIUM ? list_make1("after") : NIL;
}

/* Describes SrPipeline, for reading arguments into one. */
extern const SrMember sr_pipeline_members[];

/* The pipeline's id, or 0 with missing_ok */
extern int32 SrPipelineId(const char *name, bool missing_ok);

/*
 * Lock a pipeline until the end of the transaction, and read it.  The current
 * user must be able to act as its owner.  ShareLock allows claiming and loading
 * rows; any change to the definition or the target needs ExclusiveLock.
 */
extern SrPipeline *SrPipelineOpen(int32 id, LOCKMODE lock);

/* Locks it in the same way.  Is the stored one still the one that was read? */
extern bool SrPipelineIsCurrent(const SrPipeline *pipeline, LOCKMODE lock);

/* Read one without a lock, whoever the current user is. */
extern SrPipeline *SrPipelineRead(int32 id);

/*
 * SrPipelineOpen with ExclusiveLock, without waiting for a background worker's
 * batch, which may be stuck.  The launcher cancels the batch when it sees that
 * we hold a lock whose class is the extension and whose object is the id.
 */
extern SrPipeline *SrPipelineTakeOver(int32 id);

/* Store a new pipeline, and set its id.  Returns false if the name is taken. */
extern bool SrPipelineInsert(SrPipeline *pipeline);

/* Store a changed definition.  Needs ExclusiveLock. */
extern void SrPipelineUpdate(const SrPipeline *pipeline);

/* The same, if its source_columns may have changed */
extern void SrPipelineRedefine(const SrPipeline *pipeline);

/* Call after SQL that changes one row for the pipeline, with its row count. */
extern void SrPipelineCheckWritten(const SrPipeline *pipeline, int64 count);

#endif
