/* How far a pipeline has read each partition; see pipeline/source/offsets.h */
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

