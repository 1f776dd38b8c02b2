/*
 * Noticing that Citus gives a pipeline's table another OID.  watch.sql's event
 * triggers call this, since Citus has no hook for it.  They first look for the
 * sequence that it reads, as they also fire while Citus is being installed.
 */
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
