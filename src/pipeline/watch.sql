/*
 * Keeping pipelines in step with their tables.
 *
 * A dependency would not survive a dump, so event triggers do this.  They only
 * find the pipelines that a command touches, and are in PL/pgSQL so that DDL on
 * other tables does not load the library.  They look the extension's schema up
 * each time, because it may be renamed.
 */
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
