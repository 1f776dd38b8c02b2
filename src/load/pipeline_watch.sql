/*
 * Keeping pipelines in step with their tables.
 *
 * A dependency would not survive a dump, so event triggers do this.  They are
 * in PL/pgSQL so that DDL on other tables does not load the library.
 */
CREATE FUNCTION @extschema@.sr_pipeline_on_drop() RETURNS event_trigger
	LANGUAGE plpgsql VOLATILE PARALLEL UNSAFE
	SECURITY DEFINER SET search_path = pg_catalog, pg_temp
AS $$
DECLARE
	pipeline text;
BEGIN
	FOR pipeline IN
		SELECT DISTINCT p.name
		FROM pg_event_trigger_dropped_objects() d
			JOIN @extschema@.sr_pipeline p ON d.objid IN (p.source::oid, p.target::oid)
		WHERE d.object_type = 'table'
	LOOP
		RAISE NOTICE 'drop cascades to pipeline "%"', pipeline;
		PERFORM @extschema@.sr_drop_pipeline(pipeline, true);
	END LOOP;
END
$$;
COMMENT ON FUNCTION @extschema@.sr_pipeline_on_drop IS
	'internal: drops the pipelines of a dropped table';

/* Queued rows know their columns by name. */
CREATE FUNCTION @extschema@.sr_pipeline_on_alter() RETURNS event_trigger
	LANGUAGE plpgsql VOLATILE PARALLEL UNSAFE
	SECURITY DEFINER SET search_path = pg_catalog, pg_temp
AS $$
DECLARE
	lost record;
BEGIN
	SELECT p.name, p.source, c.name AS column_name INTO lost
	FROM pg_event_trigger_ddl_commands() d
		JOIN @extschema@.sr_pipeline p
			ON d.classid = 'pg_class'::regclass::oid AND d.objid = p.source::oid,
		unnest(p.source_columns) c (name)
	WHERE NOT EXISTS (SELECT FROM pg_attribute a
					  WHERE a.attrelid = d.objid AND a.attname = c.name::name);
	IF FOUND THEN
		RAISE EXCEPTION 'pipeline "%" needs column "%" of table %',
				lost.name, lost.column_name, lost.source
			USING ERRCODE = 'dependent_objects_still_exist',
				HINT = 'Drop the pipeline first.';
	END IF;
END
$$;
COMMENT ON FUNCTION @extschema@.sr_pipeline_on_alter IS
	'internal: refuses to rename or drop a column that a pipeline reads';

REVOKE ALL ON FUNCTION @extschema@.sr_pipeline_on_drop, @extschema@.sr_pipeline_on_alter
	FROM PUBLIC;

CREATE EVENT TRIGGER sr_pipeline_on_drop ON sql_drop
	EXECUTE FUNCTION @extschema@.sr_pipeline_on_drop();
CREATE EVENT TRIGGER sr_pipeline_on_alter ON ddl_command_end WHEN TAG IN ('ALTER TABLE')
	EXECUTE FUNCTION @extschema@.sr_pipeline_on_alter();
ALTER EVENT TRIGGER sr_pipeline_on_drop ENABLE ALWAYS;
ALTER EVENT TRIGGER sr_pipeline_on_alter ENABLE ALWAYS;
