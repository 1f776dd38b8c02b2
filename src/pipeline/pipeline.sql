/*
 * Pipelines: their state, and the functions that make and run them.
 *
 * No role can read these tables' data; views.sql and state_dump.sql give each
 * role its part.  Tables and roles are kept as in name_types.sql, so that a dump
 * spells them by name.  There are no foreign keys, as they would make every write to
 * a source wait for a lock on its pipeline's row.
 */
CREATE TABLE @extschema@.sr_pipeline (
	id serial PRIMARY KEY,
	source @extschema@.sr_table_ref NOT NULL,
	name text NOT NULL UNIQUE,
	owner @extschema@.sr_role_ref NOT NULL,
	target @extschema@.sr_table_ref,	-- NULL until it exists
	target_schema text NOT NULL,
	target_name text NOT NULL,
	source_columns text[] NOT NULL,		-- those that a run reads
	source_types @extschema@.sr_type_ref[] NOT NULL,	-- theirs, at creation
	options jsonb NOT NULL,
	mode text NOT NULL,
	key_column text,
	key_format text NOT NULL,
	target_key text[],					-- NULL until a run has worked it out
	target_key_given boolean NOT NULL,
	order_by text[],
	batch_size integer NOT NULL,
	max_bad_share double precision NOT NULL,
	backfill_pending boolean NOT NULL,
	column_set jsonb,

	-- The status to start from.  A dump of version 0.1.0 puts its counts here.
	loaded bigint NOT NULL DEFAULT 0,
	skipped bigint NOT NULL DEFAULT 0,
	last_run timestamptz,

	more_options jsonb NOT NULL DEFAULT '{}',	-- those without a column

	-- Why rows may be missing, until somebody acknowledges it
	gap text,
	gap_since timestamptz,

	unlogged boolean NOT NULL DEFAULT false	-- it has a row in sr_pipeline_unlogged
) USING heap;

/* What a pipeline's runs have done; see pipeline/status.c */
CREATE TABLE @extschema@.sr_pipeline_status (
	pipeline integer PRIMARY KEY,
	loaded bigint NOT NULL,
	skipped bigint NOT NULL,
	last_run timestamptz NOT NULL,
	extra_rows bigint NOT NULL DEFAULT 0	-- appended beyond one for each that is loaded
) USING heap;

/* The pipelines that have not just come from a dump; see pipeline/restore.h */
CREATE TABLE @extschema@.sr_pipeline_local (
	pipeline integer PRIMARY KEY
) USING heap;

/* Loses its rows when unlogged targets do; see pipeline/unlogged.h */
CREATE UNLOGGED TABLE @extschema@.sr_pipeline_unlogged (
	pipeline integer PRIMARY KEY
) USING heap;

/* Copies of source rows that wait for a run, packed into page-sized chunks */
CREATE TABLE @extschema@.sr_pipeline_queue (
	pipeline integer NOT NULL,
	queued_at timestamptz NOT NULL,
	pid integer NOT NULL,
	row_count integer NOT NULL,
	column_names text[] NOT NULL,
	packed_rows bytea NOT NULL,
	version smallint NOT NULL DEFAULT 1,	-- of packed_rows
	PRIMARY KEY (pipeline, queued_at, pid)
) USING heap WITH (toast_tuple_target = 8160, vacuum_truncate = off);
ALTER TABLE @extschema@.sr_pipeline_queue ALTER packed_rows SET STORAGE EXTERNAL,
	ALTER column_names SET STORAGE MAIN;

CREATE TABLE @extschema@.sr_pipeline_dead_letter (
	pipeline integer NOT NULL,
	id bigserial,
	failed_at timestamptz NOT NULL,
	attempts integer NOT NULL,
	column_names text[] NOT NULL,
	packed_row bytea NOT NULL,
	sqlstate text NOT NULL,
	message text NOT NULL,
	detail text,
	hint text,
	version smallint NOT NULL DEFAULT 1,	-- of packed_row
	landed bigint NOT NULL DEFAULT 0,		-- see SrEvent
	PRIMARY KEY (pipeline, id)
) USING heap;

/* Those that are retried unasked; see pipeline/waiting.h */
CREATE INDEX sr_pipeline_dead_letter_waiting ON @extschema@.sr_pipeline_dead_letter (pipeline, id)
	WHERE sqlstate OPERATOR(pg_catalog.=) ANY ('{23503,42P18}');

/* How far each key of an upsert has come; see pipeline/history/history.h */
CREATE TABLE @extschema@.sr_pipeline_key (
	pipeline integer NOT NULL,
	key bytea NOT NULL,
	row_position bytea NOT NULL,
	column_positions bytea,
	version smallint NOT NULL DEFAULT 1,	-- of the three before
	PRIMARY KEY (pipeline, key)
) USING heap WITH (fillfactor = 90);

/* The same for many keys at once; see pipeline/history/history_store.h */
CREATE TABLE @extschema@.sr_pipeline_segment (
	pipeline integer NOT NULL,
	segment bigint NOT NULL,
	last_key bytea NOT NULL,
	entries bytea NOT NULL,
	version smallint NOT NULL,
	PRIMARY KEY (pipeline, segment, last_key)
) USING heap WITH (toast_tuple_target = 8160, vacuum_truncate = off);
ALTER TABLE @extschema@.sr_pipeline_segment ALTER entries SET STORAGE EXTERNAL,
	ALTER last_key SET STORAGE PLAIN;

SELECT pg_catalog.pg_extension_config_dump('@extschema@.sr_pipeline', '');
SELECT pg_catalog.pg_extension_config_dump('@extschema@.sr_pipeline_id_seq', '');
SELECT pg_catalog.pg_extension_config_dump('@extschema@.sr_pipeline_queue', '');
SELECT pg_catalog.pg_extension_config_dump('@extschema@.sr_pipeline_dead_letter', '');
SELECT pg_catalog.pg_extension_config_dump('@extschema@.sr_pipeline_dead_letter_id_seq', '');
SELECT pg_catalog.pg_extension_config_dump('@extschema@.sr_pipeline_key', '');
SELECT pg_catalog.pg_extension_config_dump('@extschema@.sr_pipeline_status', '');
SELECT pg_catalog.pg_extension_config_dump('@extschema@.sr_pipeline_segment', '');
SELECT pg_catalog.pg_extension_config_dump('@extschema@.sr_pipeline_unlogged', '');

/* Numbers the slices of upserts, which gives their order of landing */
CREATE SEQUENCE @extschema@.sr_pipeline_slice_seq;
SELECT pg_catalog.pg_extension_config_dump('@extschema@.sr_pipeline_slice_seq', '');

CREATE FUNCTION @extschema@.sr_pipeline_capture() RETURNS trigger
	AS 'MODULE_PATHNAME', 'sr_pipeline_capture_0_2' LANGUAGE C VOLATILE PARALLEL UNSAFE;
COMMENT ON FUNCTION @extschema@.sr_pipeline_capture IS
	'internal: the trigger that queues the new rows of a pipeline''s source';

CREATE FUNCTION @extschema@.sr_create_pipeline(
	name text, source regclass, target text,
	payload_column name DEFAULT 'payload', header_column name DEFAULT NULL,
	carry name[] DEFAULT NULL, fields text[] DEFAULT NULL,
	flatten boolean DEFAULT false, widen boolean DEFAULT false,
	subject text DEFAULT NULL, min_compatibility text DEFAULT 'none',
	message_type text DEFAULT NULL, protobuf_index text DEFAULT 'zigzag',
	id_bytes integer DEFAULT 4, invalid_text text DEFAULT 'error',
	mode text DEFAULT 'append', key_column name DEFAULT NULL,
	key_format text DEFAULT 'auto', target_key name[] DEFAULT NULL,
	order_by name[] DEFAULT NULL, backfill text DEFAULT 'now',
	batch_size integer DEFAULT 50000, max_bad_share double precision DEFAULT 0.5,
	partition_column name DEFAULT NULL, server text DEFAULT NULL,
	record_type text DEFAULT NULL, reader text DEFAULT NULL, reader_version integer DEFAULT NULL,
	transform text DEFAULT NULL,
	filter text DEFAULT NULL, append boolean DEFAULT false, if_not_exists boolean DEFAULT false,
	framing text DEFAULT 'auto')
	RETURNS void
	AS 'MODULE_PATHNAME', 'sr_create_pipeline_0_2' LANGUAGE C VOLATILE PARALLEL UNSAFE;
COMMENT ON FUNCTION @extschema@.sr_create_pipeline IS
	'set up an incremental load of a table''s old and new payloads';

CREATE FUNCTION @extschema@.sr_drop_pipeline(name text, if_exists boolean DEFAULT false)
	RETURNS void
	AS 'MODULE_PATHNAME' LANGUAGE C VOLATILE PARALLEL UNSAFE;
COMMENT ON FUNCTION @extschema@.sr_drop_pipeline IS
	'remove a pipeline with its pending rows and dead letters; the tables stay';

CREATE FUNCTION @extschema@.sr_set_pipeline_owner(name text, owner regrole) RETURNS void
	AS 'MODULE_PATHNAME' LANGUAGE C VOLATILE PARALLEL UNSAFE;
COMMENT ON FUNCTION @extschema@.sr_set_pipeline_owner IS
	'hand a pipeline to another role';

CREATE PROCEDURE @extschema@.sr_run(
	name text, batch_size integer DEFAULT NULL, max_bad_share double precision DEFAULT NULL)
	AS 'MODULE_PATHNAME', 'sr_run_0_2' LANGUAGE C;
COMMENT ON PROCEDURE @extschema@.sr_run IS
	'load a pipeline''s pending rows, in committed batches';

CREATE PROCEDURE @extschema@.sr_retry(name text, batch_size integer DEFAULT NULL)
	AS 'MODULE_PATHNAME', 'sr_retry_0_2' LANGUAGE C;
COMMENT ON PROCEDURE @extschema@.sr_retry IS
	'try a pipeline''s dead letters again';

CREATE FUNCTION @extschema@.sr_discard_dead_letters(name text, ids bigint[]) RETURNS bigint
	AS 'MODULE_PATHNAME' LANGUAGE C VOLATILE PARALLEL UNSAFE;
COMMENT ON FUNCTION @extschema@.sr_discard_dead_letters IS
	'delete some of a pipeline''s dead letters, and return how many';

/* It has the arguments of sr_create_pipeline that can change.  NULL leaves one as it is. */
CREATE FUNCTION @extschema@.sr_alter_pipeline(
	name text, payload_column name DEFAULT NULL, header_column name DEFAULT NULL,
	carry name[] DEFAULT NULL, fields text[] DEFAULT NULL, flatten boolean DEFAULT NULL,
	widen boolean DEFAULT NULL, subject text DEFAULT NULL,
	min_compatibility text DEFAULT NULL, message_type text DEFAULT NULL,
	protobuf_index text DEFAULT NULL, id_bytes integer DEFAULT NULL,
	invalid_text text DEFAULT NULL, mode text DEFAULT NULL, key_column name DEFAULT NULL,
	key_format text DEFAULT NULL, target_key name[] DEFAULT NULL,
	order_by name[] DEFAULT NULL, batch_size integer DEFAULT NULL,
	max_bad_share double precision DEFAULT NULL, partition_column name DEFAULT NULL,
	server text DEFAULT NULL, record_type text DEFAULT NULL, reader text DEFAULT NULL,
	reader_version integer DEFAULT NULL, transform text DEFAULT NULL,
	filter text DEFAULT NULL, reset text[] DEFAULT NULL,
	repin_registry boolean DEFAULT NULL, rebuild boolean DEFAULT NULL,
	force boolean DEFAULT NULL,
	framing text DEFAULT NULL)
	RETURNS void
	AS 'MODULE_PATHNAME' LANGUAGE C VOLATILE PARALLEL UNSAFE;
COMMENT ON FUNCTION @extschema@.sr_alter_pipeline IS
	'change a pipeline''s arguments in place';

CREATE PROCEDURE @extschema@.sr_rebuild(name text, force boolean DEFAULT false)
	AS 'MODULE_PATHNAME' LANGUAGE C;
COMMENT ON PROCEDURE @extschema@.sr_rebuild IS
	'fill a pipeline''s target afresh from its source, all or nothing';

CREATE FUNCTION @extschema@.sr_forget(name text, condition text) RETURNS bigint
	AS 'MODULE_PATHNAME' LANGUAGE C VOLATILE PARALLEL UNSAFE;
COMMENT ON FUNCTION @extschema@.sr_forget IS
	'erase the pending rows, dead letters and keys of some messages, and return how many';

CREATE FUNCTION @extschema@.sr_acknowledge_gap(name text) RETURNS void
	AS 'MODULE_PATHNAME' LANGUAGE C VOLATILE PARALLEL UNSAFE;
COMMENT ON FUNCTION @extschema@.sr_acknowledge_gap IS
	'let a pipeline go on although it may have missed rows';
