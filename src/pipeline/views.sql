/* What each role may see of pipelines */

CREATE FUNCTION @extschema@.sr_packed_row(stored bytea, version smallint) RETURNS bytea
	AS 'MODULE_PATHNAME' LANGUAGE C STABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION @extschema@.sr_packed_row IS
	'internal: a stored row as the other sr_packed functions read it; checks its version';

CREATE FUNCTION @extschema@.sr_packed_bytes(column_names text[], packed_row bytea, wanted text)
	RETURNS bytea
	AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION @extschema@.sr_packed_bytes IS
	'internal: one bytea column of a queued row';

CREATE FUNCTION @extschema@.sr_packed_jsonb(column_names text[], packed_row bytea, omitted text)
	RETURNS jsonb
	AS 'MODULE_PATHNAME' LANGUAGE C STABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION @extschema@.sr_packed_jsonb IS
	'internal: the columns of a queued row, as text';

CREATE FUNCTION @extschema@.sr_packed_is_visible(column_names text[], packed_row bytea, source regclass)
	RETURNS boolean
	AS 'MODULE_PATHNAME' LANGUAGE C STABLE STRICT PARALLEL UNSAFE;
COMMENT ON FUNCTION @extschema@.sr_packed_is_visible IS
	'internal: whether row security lets the caller see a queued row';

CREATE FUNCTION @extschema@.sr_given_options(more_options jsonb) RETURNS jsonb
	AS 'MODULE_PATHNAME' LANGUAGE C STABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION @extschema@.sr_given_options IS
	'internal: a pipeline''s stored options, without those that the extension works out';

CREATE VIEW @extschema@.sr_pipelines WITH (security_barrier) AS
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
COMMENT ON VIEW @extschema@.sr_pipelines IS 'pipelines and how far they have come';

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

CREATE VIEW @extschema@.sr_dead_letters WITH (security_barrier) AS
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
COMMENT ON VIEW @extschema@.sr_dead_letters IS
	'rows that a pipeline could not load, for those who may read them in its source';

GRANT SELECT ON @extschema@.sr_pipelines, @extschema@.sr_dead_letters TO PUBLIC;
