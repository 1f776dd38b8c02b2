/*
 * Backends that have the old library must not touch the new tables.  An insert
 * that waits for this lock looks its trigger's function up afterwards, and a
 * run that is under way refuses the new options at its next batch.
 */
DO $$
DECLARE
	source regclass;
BEGIN
	FOR source IN
		SELECT DISTINCT p.source FROM @extschema@.sr_pipeline p
			JOIN pg_catalog.pg_class c ON c.oid = p.source::pg_catalog.oid
	LOOP
		EXECUTE pg_catalog.format('LOCK TABLE %s IN SHARE MODE', source);
	END LOOP;
END
$$;
LOCK TABLE @extschema@.sr_pipeline;

DROP EVENT TRIGGER sr_pipeline_on_drop;
DROP EVENT TRIGGER sr_pipeline_on_alter;
DROP EVENT TRIGGER sr_pipeline_on_attach;
DROP FUNCTION @extschema@.sr_pipeline_on_drop, @extschema@.sr_pipeline_on_alter,
	@extschema@.sr_pipeline_on_attach, @extschema@.sr_attached_partition;

UPDATE @extschema@.sr_pipeline SET options = (options - 'registries')
	|| pg_catalog.jsonb_build_object('version', 2, 'pinned_registries', options -> 'registries');

CREATE OR REPLACE FUNCTION @extschema@.sr_pipeline_capture() RETURNS trigger
	AS 'MODULE_PATHNAME', 'sr_pipeline_capture_0_2' LANGUAGE C VOLATILE PARALLEL UNSAFE;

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
SELECT @extschema@.sr_adopt_new_arguments('sr_create_pipeline');

CREATE OR REPLACE PROCEDURE @extschema@.sr_run(
	name text, batch_size integer DEFAULT NULL, max_bad_share double precision DEFAULT NULL)
	AS 'MODULE_PATHNAME', 'sr_run_0_2' LANGUAGE C;

CREATE OR REPLACE PROCEDURE @extschema@.sr_retry(name text, batch_size integer DEFAULT NULL)
	AS 'MODULE_PATHNAME', 'sr_retry_0_2' LANGUAGE C;

ALTER TABLE @extschema@.sr_pipeline SET ACCESS METHOD heap;
ALTER TABLE @extschema@.sr_pipeline_queue SET ACCESS METHOD heap;
ALTER TABLE @extschema@.sr_pipeline_dead_letter SET ACCESS METHOD heap;
ALTER TABLE @extschema@.sr_pipeline_key SET ACCESS METHOD heap;

ALTER TABLE @extschema@.sr_pipeline ADD COLUMN more_options jsonb NOT NULL DEFAULT '{}';
ALTER TABLE @extschema@.sr_pipeline_queue ADD COLUMN version smallint NOT NULL DEFAULT 1;
ALTER TABLE @extschema@.sr_pipeline_dead_letter ADD COLUMN version smallint NOT NULL DEFAULT 1;
ALTER TABLE @extschema@.sr_pipeline_dead_letter ADD COLUMN landed bigint NOT NULL DEFAULT 0;
ALTER TABLE @extschema@.sr_pipeline_key ADD COLUMN version smallint NOT NULL DEFAULT 1;

CREATE TYPE @extschema@.sr_table_ref;
CREATE FUNCTION @extschema@.sr_table_ref_in(cstring) RETURNS @extschema@.sr_table_ref
	AS 'MODULE_PATHNAME' LANGUAGE C STABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION @extschema@.sr_table_ref_in IS 'internal: input';
CREATE FUNCTION @extschema@.sr_table_ref_out(@extschema@.sr_table_ref) RETURNS cstring
	AS 'MODULE_PATHNAME' LANGUAGE C STABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION @extschema@.sr_table_ref_out IS 'internal: output';
CREATE TYPE @extschema@.sr_table_ref (LIKE = pg_catalog.oid,
	INPUT = @extschema@.sr_table_ref_in, OUTPUT = @extschema@.sr_table_ref_out);
COMMENT ON TYPE @extschema@.sr_table_ref IS 'internal: a table that a restore may lack';
CREATE CAST (@extschema@.sr_table_ref AS pg_catalog.oid) WITHOUT FUNCTION AS IMPLICIT;
CREATE CAST (pg_catalog.oid AS @extschema@.sr_table_ref) WITHOUT FUNCTION AS ASSIGNMENT;

CREATE TYPE @extschema@.sr_role_ref;
CREATE FUNCTION @extschema@.sr_role_ref_in(cstring) RETURNS @extschema@.sr_role_ref
	AS 'MODULE_PATHNAME' LANGUAGE C STABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION @extschema@.sr_role_ref_in IS 'internal: input';
CREATE FUNCTION @extschema@.sr_role_ref_out(@extschema@.sr_role_ref) RETURNS cstring
	AS 'MODULE_PATHNAME' LANGUAGE C STABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION @extschema@.sr_role_ref_out IS 'internal: output';
CREATE TYPE @extschema@.sr_role_ref (LIKE = pg_catalog.oid,
	INPUT = @extschema@.sr_role_ref_in, OUTPUT = @extschema@.sr_role_ref_out);
COMMENT ON TYPE @extschema@.sr_role_ref IS 'internal: a role that a restore may lack';
CREATE CAST (@extschema@.sr_role_ref AS pg_catalog.oid) WITHOUT FUNCTION AS IMPLICIT;
CREATE CAST (pg_catalog.oid AS @extschema@.sr_role_ref) WITHOUT FUNCTION AS ASSIGNMENT;

CREATE TYPE @extschema@.sr_type_ref;
CREATE FUNCTION @extschema@.sr_type_ref_in(cstring) RETURNS @extschema@.sr_type_ref
	AS 'MODULE_PATHNAME' LANGUAGE C STABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION @extschema@.sr_type_ref_in IS 'internal: input';
CREATE FUNCTION @extschema@.sr_type_ref_out(@extschema@.sr_type_ref) RETURNS cstring
	AS 'MODULE_PATHNAME' LANGUAGE C STABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION @extschema@.sr_type_ref_out IS 'internal: output';
CREATE TYPE @extschema@.sr_type_ref (LIKE = pg_catalog.oid,
	INPUT = @extschema@.sr_type_ref_in, OUTPUT = @extschema@.sr_type_ref_out);
COMMENT ON TYPE @extschema@.sr_type_ref IS 'internal: a type that a restore may lack';
CREATE CAST (@extschema@.sr_type_ref AS pg_catalog.oid) WITHOUT FUNCTION AS IMPLICIT;
CREATE CAST (pg_catalog.oid AS @extschema@.sr_type_ref) WITHOUT FUNCTION AS ASSIGNMENT;

/* Users' views may depend on ours, so ours only let go of the columns for now. */
DO $$
DECLARE
	ours regclass;
BEGIN
	FOREACH ours IN ARRAY ARRAY['@extschema@.sr_pipelines', '@extschema@.sr_dead_letters']
	LOOP
		EXECUTE pg_catalog.format('CREATE OR REPLACE VIEW %s AS SELECT %s', ours,
			(SELECT pg_catalog.string_agg(pg_catalog.format('NULL::%s AS %I',
				pg_catalog.format_type(atttypid, atttypmod), attname), ', ' ORDER BY attnum)
			 FROM pg_catalog.pg_attribute WHERE attrelid = ours::pg_catalog.oid AND attnum > 0));
	END LOOP;
END
$$;
ALTER TABLE @extschema@.sr_pipeline
	ALTER source TYPE @extschema@.sr_table_ref USING source::pg_catalog.oid,
	ALTER target TYPE @extschema@.sr_table_ref USING target::pg_catalog.oid,
	ALTER owner TYPE @extschema@.sr_role_ref USING owner::pg_catalog.oid,
	ALTER source_types TYPE @extschema@.sr_type_ref[] USING source_types::pg_catalog.oid[],
	ADD COLUMN gap text,
	ADD COLUMN gap_since timestamptz,
	ADD COLUMN unlogged boolean NOT NULL DEFAULT false;

/* Those that are retried unasked; see pipeline/waiting.h */
CREATE INDEX sr_pipeline_dead_letter_waiting ON @extschema@.sr_pipeline_dead_letter (pipeline, id)
	WHERE sqlstate OPERATOR(pg_catalog.=) ANY ('{23503,42P18}');

CREATE TABLE @extschema@.sr_pipeline_local (
	pipeline integer PRIMARY KEY
) USING heap;

/* Loses its rows when unlogged targets do; see pipeline/unlogged.h */
CREATE UNLOGGED TABLE @extschema@.sr_pipeline_unlogged (
	pipeline integer PRIMARY KEY
) USING heap;
INSERT INTO @extschema@.sr_pipeline_local SELECT id FROM @extschema@.sr_pipeline;

ALTER FUNCTION @extschema@.sr_packed_is_visible PARALLEL UNSAFE;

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

CREATE TABLE @extschema@.sr_pipeline_status (
	pipeline integer PRIMARY KEY,
	loaded bigint NOT NULL,
	skipped bigint NOT NULL,
	last_run timestamptz NOT NULL,
	extra_rows bigint NOT NULL DEFAULT 0	-- appended beyond one for each that is loaded
) USING heap;
SELECT pg_catalog.pg_extension_config_dump('@extschema@.sr_pipeline_status', '');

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
SELECT pg_catalog.pg_extension_config_dump('@extschema@.sr_pipeline_segment', '');
SELECT pg_catalog.pg_extension_config_dump('@extschema@.sr_pipeline_unlogged', '');

CREATE SEQUENCE @extschema@.sr_pipeline_slice_seq;
SELECT pg_catalog.pg_extension_config_dump('@extschema@.sr_pipeline_slice_seq', '');

CREATE FUNCTION @extschema@.sr_packed_row(stored bytea, version smallint) RETURNS bytea
	AS 'MODULE_PATHNAME' LANGUAGE C STABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION @extschema@.sr_packed_row IS
	'internal: a stored row as the other sr_packed functions read it; checks its version';

/*
 * Whether a pipeline is started, and its last error.  It is not dumped, so that
 * a restored copy does not begin to load by itself.
 */
CREATE TABLE @extschema@.sr_pipeline_offset (
	pipeline integer NOT NULL,
	kafka_partition integer NOT NULL,
	topic text NOT NULL,
	next_offset bigint NOT NULL,
	read_from bigint NOT NULL,
	newest_time bigint NOT NULL,
	last_offset bigint NOT NULL,
	last_checksum bigint NOT NULL,
	advanced_at timestamptz NOT NULL,
	topic_id text NOT NULL,
	PRIMARY KEY (pipeline, kafka_partition)
) USING heap WITH (fillfactor = 50);
SELECT pg_catalog.pg_extension_config_dump('@extschema@.sr_pipeline_offset', '');

CREATE FUNCTION @extschema@.sr_seek(name text, "position" text) RETURNS void
	AS 'MODULE_PATHNAME' LANGUAGE C VOLATILE PARALLEL UNSAFE;
COMMENT ON FUNCTION @extschema@.sr_seek(text, text) IS
	'choose where a pipeline goes on in its topic: earliest, latest, a time, or offsets';

CREATE FUNCTION @extschema@.sr_seek(name text, "position" timestamptz) RETURNS void
	AS 'MODULE_PATHNAME' LANGUAGE C VOLATILE PARALLEL UNSAFE;
COMMENT ON FUNCTION @extschema@.sr_seek(text, timestamptz) IS
	'have a pipeline go on with its topic''s first messages from a time on';

CREATE FUNCTION @extschema@.sr_seek(name text, "position" jsonb) RETURNS void
	AS 'MODULE_PATHNAME' LANGUAGE C VOLATILE PARALLEL UNSAFE;
COMMENT ON FUNCTION @extschema@.sr_seek(text, jsonb) IS
	'have a pipeline go on at the given offset of each partition that is named';

CREATE FUNCTION @extschema@.sr_topic_partitions(pipeline integer)
	RETURNS TABLE (kafka_partition integer, next_offset bigint, start_offset bigint,
		end_offset bigint, pending bigint)
	AS 'MODULE_PATHNAME' LANGUAGE C STABLE STRICT PARALLEL UNSAFE ROWS 10;
COMMENT ON FUNCTION @extschema@.sr_topic_partitions IS
	'internal: a pipeline''s place in each partition of its topic';

CREATE TABLE @extschema@.sr_pipeline_health (
	pipeline integer PRIMARY KEY,
	started boolean NOT NULL DEFAULT false,
	failures bigint NOT NULL DEFAULT 0,		-- since the last batch that succeeded
	last_sqlstate text,
	last_error text,
	last_hint text,
	last_error_at timestamptz
) USING heap;

CREATE FUNCTION @extschema@.sr_start_pipeline(name text) RETURNS void
	AS 'MODULE_PATHNAME' LANGUAGE C VOLATILE PARALLEL UNSAFE;
COMMENT ON FUNCTION @extschema@.sr_start_pipeline IS
	'run a pipeline continuously, in a background worker';

CREATE FUNCTION @extschema@.sr_stop_pipeline(name text) RETURNS void
	AS 'MODULE_PATHNAME' LANGUAGE C VOLATILE PARALLEL UNSAFE;
COMMENT ON FUNCTION @extschema@.sr_stop_pipeline IS
	'stop running a pipeline in the background';

CREATE FUNCTION @extschema@.sr_has_workers() RETURNS boolean
	AS 'MODULE_PATHNAME' LANGUAGE C STABLE PARALLEL SAFE;
COMMENT ON FUNCTION @extschema@.sr_has_workers IS
	'internal: whether background workers serve this database';

CREATE FUNCTION @extschema@.sr_given_options(more_options jsonb) RETURNS jsonb
	AS 'MODULE_PATHNAME' LANGUAGE C STABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION @extschema@.sr_given_options IS
	'internal: a pipeline''s stored options, without those that the extension works out';

CREATE OR REPLACE VIEW @extschema@.sr_pipelines WITH (security_barrier) AS
SELECT p.name, p.source::pg_catalog.oid::pg_catalog.regclass AS source,
	nullif(p.target::pg_catalog.oid, 0)::pg_catalog.regclass AS target, p.mode,
	p.owner::pg_catalog.oid::pg_catalog.regrole AS owner,
	CASE WHEN EXISTS (SELECT FROM pg_catalog.pg_foreign_table WHERE ftrelid = p.source::pg_catalog.oid) THEN
		(SELECT pg_catalog.sum(t.pending)::bigint FROM @extschema@.sr_topic_partitions(p.id) t)
	/* A count would tell of rows that the source's policies hide. */
	WHEN NOT p.backfill_pending AND NOT pg_catalog.row_security_active(p.source) THEN
		(SELECT coalesce(pg_catalog.sum(q.row_count), 0)
		 FROM @extschema@.sr_pipeline_queue q WHERE q.pipeline = p.id)
	END AS pending,
	(SELECT pg_catalog.min(q.queued_at)
	 FROM @extschema@.sr_pipeline_queue q WHERE q.pipeline = p.id) AS pending_since,
	coalesce(s.loaded, p.loaded) AS loaded, coalesce(s.skipped, p.skipped) AS skipped,
	(SELECT pg_catalog.count(*)
	 FROM @extschema@.sr_pipeline_dead_letter d WHERE d.pipeline = p.id) AS dead_letters,
	coalesce(s.last_run, p.last_run) AS last_run,
	p.key_column, p.key_format, p.target_key, p.order_by,
	p.batch_size, p.max_bad_share,
	p.options || @extschema@.sr_given_options(p.more_options) AS options,
	CASE WHEN p.source::pg_catalog.oid = 0 THEN 'restored without its source'
		WHEN p.target::pg_catalog.oid = 0 THEN 'restored without its target'
		ELSE p.gap END AS gap,
	p.gap_since,
	CASE WHEN h.started IS NOT TRUE OR NOT @extschema@.sr_has_workers() THEN 'stopped'
		WHEN h.failures > 0 THEN 'failing' ELSE 'running' END AS state,
	h.last_sqlstate,
	/* Other errors may quote a message, which a mere monitor must not see. */
	CASE WHEN r.reads_all OR h.last_sqlstate ~ '^(08|28|53)' THEN h.last_error END AS last_error,
	CASE WHEN r.reads_all OR h.last_sqlstate ~ '^(08|28|53)' THEN h.last_hint END AS last_hint,
	h.last_error_at
FROM @extschema@.sr_pipeline p
	LEFT JOIN @extschema@.sr_pipeline_status s ON s.pipeline = p.id
	LEFT JOIN @extschema@.sr_pipeline_health h ON h.pipeline = p.id,
	LATERAL (SELECT pg_catalog.pg_has_role(p.owner, 'USAGE')
		OR (pg_catalog.has_table_privilege(p.source, 'SELECT')
			AND NOT pg_catalog.row_security_active(p.source))) r (reads_all)
WHERE r.reads_all OR pg_catalog.pg_has_role('pg_monitor', 'USAGE');

/* The function gives rows only to those who may see the pipeline. */
CREATE VIEW @extschema@.sr_pipeline_partitions WITH (security_barrier) AS
SELECT p.name AS pipeline, o.topic, t.kafka_partition, t.next_offset, t.start_offset,
	t.end_offset, t.pending, o.advanced_at
FROM @extschema@.sr_pipeline p
	CROSS JOIN LATERAL @extschema@.sr_topic_partitions(p.id) t
	LEFT JOIN @extschema@.sr_pipeline_offset o
		ON o.pipeline = p.id AND o.kafka_partition = t.kafka_partition;
COMMENT ON VIEW @extschema@.sr_pipeline_partitions IS
	'how far pipelines have come in each partition of their topics';
GRANT SELECT ON @extschema@.sr_pipeline_partitions TO PUBLIC;

CREATE OR REPLACE VIEW @extschema@.sr_dead_letters WITH (security_barrier) AS
SELECT p.name AS pipeline, d.id,
	@extschema@.sr_packed_bytes(d.column_names, r.packed,
		p.options ->> 'payload_column') AS payload,
	d.sqlstate, d.message,
	/* A refusal's detail may quote the target, which others may not read. */
	CASE WHEN pg_catalog.pg_has_role(p.owner, 'USAGE') THEN d.detail END AS detail,
	d.hint,
	@extschema@.sr_packed_jsonb(d.column_names, r.packed,
		p.options ->> 'payload_column') AS source_row,
	d.failed_at, d.attempts
FROM @extschema@.sr_pipeline p
	JOIN pg_catalog.pg_class c ON c.oid = p.source::pg_catalog.oid
	JOIN @extschema@.sr_pipeline_dead_letter d ON d.pipeline = p.id,
	LATERAL (SELECT @extschema@.sr_packed_row(d.packed_row, d.version)) r (packed)
WHERE CASE
	WHEN NOT pg_catalog.has_schema_privilege(c.relnamespace, 'USAGE')
		OR NOT pg_catalog.has_table_privilege(c.oid, 'SELECT') THEN false
	WHEN pg_catalog.row_security_active(c.oid) THEN
		@extschema@.sr_packed_is_visible(d.column_names, r.packed, c.oid)
	ELSE true
END;

-- From here on, as in pipeline/state_dump.sql and pipeline/watch.sql

CREATE FUNCTION @extschema@.sr_dumped_rows(row_of anyelement) RETURNS SETOF anyelement
	AS 'MODULE_PATHNAME' LANGUAGE C STABLE PARALLEL UNSAFE;
COMMENT ON FUNCTION @extschema@.sr_dumped_rows IS
	'internal: the rows of a pipelines'' table that the caller may dump';

/* A condition spells the schema and counts the columns, and either may change. */
CREATE FUNCTION @extschema@.sr_set_dump_conditions() RETURNS void
	LANGUAGE sql VOLATILE PARALLEL UNSAFE SET search_path = pg_catalog, pg_temp
AS $$
	UPDATE pg_extension e SET extcondition = ARRAY(
		SELECT CASE WHEN c.relkind = 'r' AND c.relname ~ '^sr_(pipeline|stored)' THEN
			format('hidden (%s) RIGHT JOIN %s.%s(NULL::%s) dumped ON false',
				(SELECT string_agg(format('"#%s"', a.n), ', ')
				 FROM generate_series(1, (SELECT count(*) FROM pg_attribute
					WHERE attrelid = c.oid AND attnum > 0 AND NOT attisdropped)) a (n)),
				e.extnamespace::regnamespace,
				CASE WHEN c.relname ~ '^sr_stored' THEN 'sr_dumped_copies' ELSE 'sr_dumped_rows' END,
				c.oid::regclass)
			ELSE t.condition END
		FROM unnest(e.extconfig, e.extcondition) WITH ORDINALITY t (relid, condition, n)
			LEFT JOIN pg_class c ON c.oid = t.relid
		ORDER BY t.n)
	WHERE extname = 'schema_registry'
$$;
COMMENT ON FUNCTION @extschema@.sr_set_dump_conditions IS
	'internal: tells pg_dump how to read the tables that not everybody may read';
REVOKE ALL ON FUNCTION @extschema@.sr_set_dump_conditions FROM PUBLIC;

DO $$
DECLARE
	dumped record;
BEGIN
	FOR dumped IN
		SELECT c.oid::pg_catalog.regclass AS name, CASE WHEN c.relkind = 'r' THEN
			(SELECT pg_catalog.format('(%I)', attname) FROM pg_catalog.pg_attribute
			 WHERE attrelid = c.oid AND attnum > 0
			 ORDER BY attname <> 'version', attnum LIMIT 1) END AS harmless
		FROM pg_catalog.pg_extension e JOIN pg_catalog.pg_class c ON c.oid = ANY (e.extconfig)
		WHERE e.extname = 'schema_registry' AND c.relname ~ '^sr_pipeline'
	LOOP
		EXECUTE pg_catalog.format('GRANT SELECT %s ON %s TO PUBLIC', dumped.harmless, dumped.name);
	END LOOP;
END
$$;
SELECT @extschema@.sr_set_dump_conditions();

CREATE FUNCTION @extschema@.sr_pipeline_after_ddl(pipeline integer, command pg_ddl_command)
	RETURNS void
	AS 'MODULE_PATHNAME' LANGUAGE C VOLATILE PARALLEL UNSAFE;
COMMENT ON FUNCTION @extschema@.sr_pipeline_after_ddl IS
	'internal: refuses or follows a change to a pipeline''s source';

CREATE FUNCTION @extschema@.sr_pipeline_after_target_ddl(pipeline integer, command pg_ddl_command)
	RETURNS void
	AS 'MODULE_PATHNAME' LANGUAGE C VOLATILE STRICT PARALLEL UNSAFE;
COMMENT ON FUNCTION @extschema@.sr_pipeline_after_target_ddl IS
	'internal: follows a change to the columns of a pipeline''s target';
REVOKE ALL ON FUNCTION @extschema@.sr_pipeline_after_target_ddl FROM PUBLIC;

CREATE FUNCTION @extschema@.sr_pipeline_after_rename(pipeline integer, command pg_ddl_command)
	RETURNS void
	AS 'MODULE_PATHNAME' LANGUAGE C VOLATILE STRICT PARALLEL UNSAFE;
COMMENT ON FUNCTION @extschema@.sr_pipeline_after_rename IS
	'internal: refuses to rename what a pipeline''s filter names';
REVOKE ALL ON FUNCTION @extschema@.sr_pipeline_after_rename FROM PUBLIC;

CREATE FUNCTION @extschema@.sr_pipeline_after_replace(pipeline integer, former oid, successor oid)
	RETURNS void
	AS 'MODULE_PATHNAME' LANGUAGE C VOLATILE STRICT PARALLEL UNSAFE;
COMMENT ON FUNCTION @extschema@.sr_pipeline_after_replace IS
	'internal: moves a pipeline to the table that takes the place of its target';

CREATE FUNCTION @extschema@.sr_pipeline_follow_citus(home regnamespace, event text) RETURNS void
	LANGUAGE plpgsql VOLATILE STRICT PARALLEL UNSAFE SET search_path = pg_catalog, pg_temp
AS $$
DECLARE
	shard bigint;
BEGIN
	-- alter_distributed_table and its like fill a table that is named with a hash
	-- of the old one's name, and then drop the old one.
	IF event = 'sql_drop' THEN
		EXECUTE format($sql$
			SELECT %1$s.sr_pipeline_after_replace(p.id, d.objid, c.oid)
			FROM pg_event_trigger_dropped_objects() d
				JOIN %1$s.sr_pipeline p ON d.objid IN (p.source::oid, p.target::oid)
				JOIN pg_namespace n ON n.nspname = d.schema_name
				JOIN pg_class c ON c.relnamespace = n.oid AND c.relkind IN ('r', 'p')
					AND split_part(c.relname, '_', -1) = (hashtext(d.object_name) & 4294967295)::text
			WHERE d.object_type = 'table' $sql$, home);
		RETURN;
	END IF;

	-- To manage a local table, Citus renames it as a new shard, and then creates
	-- a table with the old name.  shard_name gives any schema but public.
	BEGIN
		shard := currval('pg_dist_shardid_seq');
	EXCEPTION WHEN object_not_in_prerequisite_state THEN
		RETURN;
	END;
	EXECUTE format($sql$
		SELECT %1$s.sr_pipeline_after_replace(p.id, s.former, d.objid)
		FROM pg_event_trigger_ddl_commands() d,
			parse_ident(shard_name(d.objid, $1)) parts,
			LATERAL (SELECT to_regclass(quote_ident(d.schema_name) || '.' ||
				quote_ident(parts[cardinality(parts)]))::oid) s (former)
			JOIN %1$s.sr_pipeline p ON s.former IN (p.source::oid, p.target::oid)
		WHERE d.command_tag = 'CREATE TABLE' $sql$, home) USING shard;
END
$$;
COMMENT ON FUNCTION @extschema@.sr_pipeline_follow_citus IS
	'internal: finds the pipelines whose table Citus is replacing';

REVOKE ALL ON FUNCTION @extschema@.sr_pipeline_after_replace,
	@extschema@.sr_pipeline_follow_citus FROM PUBLIC;

CREATE FUNCTION @extschema@.sr_pipeline_on_drop() RETURNS event_trigger
	LANGUAGE plpgsql VOLATILE PARALLEL UNSAFE
	SECURITY DEFINER SET search_path = pg_catalog, pg_temp
AS $$
DECLARE
	home CONSTANT regnamespace := extnamespace FROM pg_extension WHERE extname = 'schema_registry';
	pipeline text;
BEGIN
	IF to_regclass('pg_catalog.pg_dist_shardid_seq') IS NOT NULL THEN
		EXECUTE format('SELECT %s.sr_pipeline_follow_citus($1, $2)', home) USING home, tg_event;
	END IF;
	FOR pipeline IN EXECUTE format($sql$
		SELECT DISTINCT p.name
		FROM pg_event_trigger_dropped_objects() d
			JOIN %s.sr_pipeline p ON d.objid IN (p.source::oid, p.target::oid)
		WHERE d.object_type IN ('table', 'foreign table') $sql$, home)
	LOOP
		RAISE NOTICE 'drop cascades to pipeline "%"', pipeline;
		EXECUTE format('SELECT %s.sr_drop_pipeline($1, true)', home) USING pipeline;
	END LOOP;

	-- A column also goes when its type is dropped.
	IF EXISTS (SELECT FROM pg_event_trigger_dropped_objects()
			   WHERE object_type IN ('table column', 'foreign table column', 'trigger')) THEN
		EXECUTE format($sql$
			SELECT %1$s.sr_pipeline_after_ddl(p.id, NULL::pg_ddl_command) FROM %1$s.sr_pipeline p
			WHERE EXISTS (
				SELECT FROM pg_event_trigger_dropped_objects() d
				WHERE d.object_type IN ('table column', 'foreign table column')
						AND d.objid = p.source::oid AND $1 NOT IN ('ALTER TABLE', 'ALTER FOREIGN TABLE')
					OR d.object_type = 'trigger' AND d.address_names[3] = 'sr_pipeline_' || p.id)
			$sql$, home) USING tg_tag;
	END IF;
END
$$;
COMMENT ON FUNCTION @extschema@.sr_pipeline_on_drop IS
	'internal: drops the pipelines of a dropped table';

CREATE FUNCTION @extschema@.sr_pipeline_on_alter() RETURNS event_trigger
	LANGUAGE plpgsql VOLATILE PARALLEL UNSAFE
	SECURITY DEFINER SET search_path = pg_catalog, pg_temp
AS $$
DECLARE
	extension pg_extension;
	home regnamespace;
	done record;
	related oid[];
	ours record;
BEGIN
	SELECT * INTO extension FROM pg_extension WHERE extname = 'schema_registry';
	home := extension.extnamespace;
	IF tg_tag = 'CREATE TABLE' AND to_regclass('pg_catalog.pg_dist_shardid_seq') IS NOT NULL THEN
		EXECUTE format('SELECT %s.sr_pipeline_follow_citus($1, $2)', home) USING home, tg_event;
	END IF;
	FOR done IN
		SELECT coalesce(t.tgrelid, p.polrelid, d.objid) AS objid, d.classid, d.command
		FROM pg_event_trigger_ddl_commands() d
			LEFT JOIN pg_trigger t ON d.classid = t.tableoid AND d.objid = t.oid
			LEFT JOIN pg_policy p ON d.classid = p.tableoid AND d.objid = p.oid
	LOOP
		IF done.classid IN ('pg_proc'::regclass, 'pg_type'::regclass, 'pg_namespace'::regclass) THEN
			EXECUTE format($sql$
				SELECT %1$s.sr_pipeline_after_rename(id, $1) FROM %1$s.sr_pipeline
				WHERE options ? 'filter' AND NOT more_options ? 'early_filter'
				$sql$, home) USING done.command;
		END IF;

		IF done.objid = home::oid OR done.objid = ANY (extension.extconfig) THEN
			EXECUTE format('SELECT %s.sr_set_dump_conditions()', home);
			CONTINUE;
		END IF;

		CONTINUE WHEN tg_tag = 'CREATE TABLE'
			AND NOT EXISTS (SELECT FROM pg_inherits WHERE inhrelid = done.objid);

		-- A source changes with its ancestors, its descendants and its row type.
		related := ARRAY(
			WITH RECURSIVE above (relid) AS (
				SELECT done.objid
				UNION SELECT inhparent FROM pg_inherits, above WHERE inhrelid = relid
			), below (relid) AS (
				SELECT done.objid
				UNION SELECT c.oid FROM pg_class c JOIN pg_type t ON t.oid = c.reloftype
					WHERE tg_tag = 'ALTER TYPE' AND t.typrelid = done.objid
				UNION SELECT inhrelid FROM pg_inherits, below WHERE inhparent = relid
			)
			TABLE above UNION TABLE below);
		EXECUTE format('SELECT %1$s.sr_pipeline_after_ddl(id, $1) FROM %1$s.sr_pipeline '
					   'WHERE source::oid = ANY ($2)', home) USING done.command, related;
		EXECUTE format('SELECT %1$s.sr_pipeline_after_target_ddl(id, $1) FROM %1$s.sr_pipeline '
					   'WHERE target::oid = ANY ($2)', home) USING done.command, related;

		-- A restore may set a trigger up before it brings the trigger's pipeline.
		FOR ours IN
			SELECT t.oid, t.tgrelid::regclass AS source, t.tgname,
				c.relkind = 'p' AND t.tgparentid = 0 AND t.tgqual IS NULL
					AND t.tgtype = 5 AS lacks_delete	-- AFTER INSERT FOR EACH ROW
			FROM pg_trigger t JOIN pg_class c ON c.oid = t.tgrelid JOIN pg_proc f ON f.oid = t.tgfoid
			WHERE t.tgrelid = ANY (related) AND t.tgenabled = 'O'
				AND f.proname = 'sr_pipeline_capture' AND f.pronamespace = home::oid
			ORDER BY t.tgparentid <> 0
		LOOP
			IF ours.lacks_delete THEN
				-- Version 0.1.0 made it, and it would take a moved row for a new one.
				EXECUTE format('CREATE OR REPLACE TRIGGER %I AFTER INSERT OR DELETE ON %s '
							   'FOR EACH ROW EXECUTE FUNCTION %s.sr_pipeline_capture()',
							   ours.tgname, ours.source, home);
			ELSIF (SELECT tgenabled = 'O' FROM pg_trigger WHERE oid = ours.oid) THEN
				-- After a plain ENABLE TRIGGER, it would miss logical replication.
				EXECUTE format('ALTER TABLE %s ENABLE ALWAYS TRIGGER %I', ours.source, ours.tgname);
			END IF;
		END LOOP;
	END LOOP;
END
$$;
COMMENT ON FUNCTION @extschema@.sr_pipeline_on_alter IS
	'internal: guards pipelines'' sources, and their triggers';

REVOKE ALL ON FUNCTION @extschema@.sr_pipeline_after_ddl, @extschema@.sr_pipeline_on_drop,
	@extschema@.sr_pipeline_on_alter FROM PUBLIC;

CREATE EVENT TRIGGER sr_pipeline_on_drop ON sql_drop
	EXECUTE FUNCTION @extschema@.sr_pipeline_on_drop();

/* ALTER VIEW and its like can rename a table's column too. */
CREATE EVENT TRIGGER sr_pipeline_on_alter ON ddl_command_end
	WHEN TAG IN ('ALTER TABLE', 'ALTER FOREIGN TABLE', 'ALTER VIEW', 'ALTER MATERIALIZED VIEW',
		'ALTER TYPE', 'ALTER SCHEMA', 'ALTER TRIGGER', 'ALTER POLICY', 'CREATE POLICY',
		'ALTER FUNCTION', 'ALTER ROUTINE', 'ALTER DOMAIN',
		'CREATE TABLE', 'CREATE FOREIGN TABLE', 'CREATE SCHEMA', 'CREATE TRIGGER')
	EXECUTE FUNCTION @extschema@.sr_pipeline_on_alter();
ALTER EVENT TRIGGER sr_pipeline_on_drop ENABLE ALWAYS;
ALTER EVENT TRIGGER sr_pipeline_on_alter ENABLE ALWAYS;

/* Note unlogged targets and disabled triggers, and have the other triggers brought up to date. */
SELECT @extschema@.sr_pipeline_after_ddl(id, NULL) FROM @extschema@.sr_pipeline;
DO $$
DECLARE
	old record;
BEGIN
	FOR old IN
		SELECT p.id, c.oid::pg_catalog.regclass AS source FROM @extschema@.sr_pipeline p
			JOIN pg_catalog.pg_class c ON c.oid = p.source::pg_catalog.oid
		WHERE c.relkind = 'p' AND p.gap IS NULL
	LOOP
		EXECUTE pg_catalog.format('ALTER TABLE %s ENABLE TRIGGER sr_pipeline_%s', old.source, old.id);
	END LOOP;
END
$$;
