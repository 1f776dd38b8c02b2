
/*
 * The TRIGGER privilege, which GRANT ALL ON ALL TABLES gives, would let a role
 * replace the triggers that guard the extension's tables, or add one that
 * changes what the owner writes.  This is in PL/pgSQL so that triggers on other
 * tables do not load the library.
 */
CREATE FUNCTION @extschema@.sr_on_create_trigger() RETURNS event_trigger
	LANGUAGE plpgsql VOLATILE PARALLEL UNSAFE SET search_path = pg_catalog, pg_temp
AS $$
DECLARE
	relation name;
BEGIN
	SELECT c.relname INTO relation
	FROM pg_event_trigger_ddl_commands() command
		JOIN pg_trigger t ON command.classid = t.tableoid AND command.objid = t.oid
		JOIN pg_class c ON c.oid = t.tgrelid
		JOIN pg_depend d ON d.classid = c.tableoid AND d.objid = c.oid AND d.deptype = 'e'
		JOIN pg_extension e ON e.oid = d.refobjid
	WHERE e.extname = 'schema_registry' AND NOT pg_has_role(c.relowner, 'USAGE');
	IF FOUND THEN
		RAISE EXCEPTION 'must be owner of relation % to create a trigger on it', relation
			USING ERRCODE = 'insufficient_privilege',
				DETAIL = 'It belongs to extension "schema_registry".';
	END IF;
END
$$;
COMMENT ON FUNCTION @extschema@.sr_on_create_trigger IS
	'internal: keeps other roles'' triggers off the extension''s tables';
REVOKE ALL ON FUNCTION @extschema@.sr_on_create_trigger FROM PUBLIC;

CREATE EVENT TRIGGER sr_on_create_trigger ON ddl_command_end WHEN TAG IN ('CREATE TRIGGER')
	EXECUTE FUNCTION @extschema@.sr_on_create_trigger();
ALTER EVENT TRIGGER sr_on_create_trigger ENABLE ALWAYS;
