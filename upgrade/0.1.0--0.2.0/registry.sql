ALTER TABLE sr_embedded_version
	ADD COLUMN fingerprint_version smallint NOT NULL DEFAULT 1;

ALTER TABLE sr_stored_schema
	ADD COLUMN automatic boolean NOT NULL DEFAULT false,
	DROP CONSTRAINT sr_stored_schema_frame_check,
	ADD CHECK (frame IN ('confluent', 'glue', 'apicurio'));

CREATE FUNCTION sr_register_files(files jsonb, subjects jsonb DEFAULT NULL,
	format text DEFAULT NULL, registry text DEFAULT NULL, server text DEFAULT NULL)
	RETURNS TABLE (path text, subject text, version integer, id bigint, uuid uuid)
	AS 'MODULE_PATHNAME' LANGUAGE C VOLATILE ROWS 10;
COMMENT ON FUNCTION sr_register_files IS
	'register a set of files, each after those that it imports';
REVOKE ALL ON FUNCTION sr_register_files FROM PUBLIC;

CREATE FUNCTION sr_metadata(subject text, version integer, registry text DEFAULT NULL,
	server text DEFAULT NULL)
	RETURNS TABLE (key text, value text)
	AS 'MODULE_PATHNAME' LANGUAGE C STABLE PARALLEL SAFE COST 10000 ROWS 10;
COMMENT ON FUNCTION sr_metadata IS 'the keys and values on a version';

CREATE FUNCTION sr_register(subject text, schema text, format text DEFAULT 'avro',
	refs jsonb DEFAULT NULL, registry text DEFAULT NULL,
	server text DEFAULT NULL) RETURNS integer
	AS 'MODULE_PATHNAME', 'sr_register_0_2' LANGUAGE C VOLATILE;
SELECT @extschema@.sr_adopt_new_arguments('sr_register');

CREATE FUNCTION sr_register_glue(subject text, schema text, format text DEFAULT 'avro',
	registry text DEFAULT NULL, server text DEFAULT NULL) RETURNS uuid
	AS 'MODULE_PATHNAME', 'sr_register_glue_0_2' LANGUAGE C VOLATILE;
SELECT @extschema@.sr_adopt_new_arguments('sr_register_glue');

CREATE FUNCTION sr_set_compatibility(subject text, mode text,
	checkpoint integer DEFAULT NULL, registry text DEFAULT NULL, server text DEFAULT NULL) RETURNS void
	AS 'MODULE_PATHNAME', 'sr_set_compatibility_0_2' LANGUAGE C VOLATILE;
SELECT @extschema@.sr_adopt_new_arguments('sr_set_compatibility');

CREATE FUNCTION sr_store_subject(subject text, server text DEFAULT NULL) RETURNS bigint
	AS 'MODULE_PATHNAME', 'sr_store_subject_0_2' LANGUAGE C VOLATILE;
SELECT @extschema@.sr_adopt_new_arguments('sr_store_subject');

CREATE FUNCTION sr_compatibility_level(subject text, registry text DEFAULT NULL,
	server text DEFAULT NULL)
	RETURNS text
	AS 'MODULE_PATHNAME', 'sr_compatibility_level_0_2' LANGUAGE C STABLE PARALLEL SAFE COST 10000;
SELECT @extschema@.sr_adopt_new_arguments('sr_compatibility_level');

CREATE FUNCTION sr_check_compatibility(subject text, min_compatibility text,
	registry text DEFAULT NULL, server text DEFAULT NULL) RETURNS boolean
	AS 'MODULE_PATHNAME', 'sr_check_compatibility_0_2' LANGUAGE C STABLE PARALLEL SAFE COST 10000;
SELECT @extschema@.sr_adopt_new_arguments('sr_check_compatibility');

CREATE FUNCTION sr_subject_issues(subject text, new text, format text DEFAULT NULL,
	refs jsonb DEFAULT NULL, registry text DEFAULT NULL, server text DEFAULT NULL,
	missing_ok boolean DEFAULT false)
	RETURNS TABLE (path text, kind text, message text, version integer)
	AS 'MODULE_PATHNAME', 'sr_subject_issues_0_2' LANGUAGE C STABLE PARALLEL SAFE COST 10000 ROWS 10;
SELECT @extschema@.sr_adopt_new_arguments('sr_subject_issues');

CREATE FUNCTION sr_registry_name(frame text DEFAULT NULL, server text DEFAULT NULL) RETURNS text
	AS 'MODULE_PATHNAME', 'sr_registry_name_0_2' LANGUAGE C STABLE PARALLEL SAFE;
SELECT @extschema@.sr_adopt_new_arguments('sr_registry_name');

CREATE FUNCTION sr_changed_schemas(server text DEFAULT NULL)
	RETURNS TABLE (registry text, schema_id bigint, schema_uuid uuid, status text,
		stored text, upstream text)
	AS 'MODULE_PATHNAME', 'sr_changed_schemas_0_2' LANGUAGE C VOLATILE PARALLEL RESTRICTED ROWS 10;
SELECT @extschema@.sr_adopt_new_arguments('sr_changed_schemas');

CREATE FUNCTION sr_server_validator(text[], oid) RETURNS void
	AS 'MODULE_PATHNAME' LANGUAGE C STABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION sr_server_validator(text[], oid) IS
	'internal: checks the options of the wrapper schema_registry';

CREATE FOREIGN DATA WRAPPER schema_registry VALIDATOR @extschema@.sr_server_validator;
COMMENT ON FOREIGN DATA WRAPPER schema_registry IS
	'schema registries of Confluent, Apicurio, Karapace and AWS Glue';

CREATE FUNCTION sr_on_server_ddl() RETURNS event_trigger
	AS 'MODULE_PATHNAME' LANGUAGE C;
COMMENT ON FUNCTION sr_on_server_ddl() IS
	'internal: keeps stored schemas with the server that they came from';
REVOKE ALL ON FUNCTION sr_on_server_ddl() FROM PUBLIC;

CREATE EVENT TRIGGER sr_on_server_ddl ON ddl_command_end
	WHEN TAG IN ('CREATE SERVER', 'ALTER SERVER')
	EXECUTE FUNCTION @extschema@.sr_on_server_ddl();
ALTER EVENT TRIGGER sr_on_server_ddl ENABLE ALWAYS;

CREATE FUNCTION sr_may_read_copies(registry text) RETURNS boolean
	AS 'MODULE_PATHNAME' LANGUAGE C STABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION sr_may_read_copies(text) IS
	'internal: whether the caller may see the schemas that are stored under a name';

-- A server's copies are for those who may use it.  pg_dump reads them through
-- this function, and needs the right to one column; see pipeline/state_dump.sql.
CREATE FUNCTION sr_dumped_copies(row_of anyelement) RETURNS SETOF anyelement
	AS 'MODULE_PATHNAME' LANGUAGE C STABLE PARALLEL UNSAFE;
COMMENT ON FUNCTION sr_dumped_copies(anyelement) IS
	'internal: the rows of a table of stored schemas that the caller may dump';
REVOKE SELECT ON sr_stored_schema, sr_stored_version FROM PUBLIC;
GRANT SELECT (frame) ON sr_stored_schema, sr_stored_version TO PUBLIC;

CREATE OR REPLACE VIEW sr_stored_schemas WITH (security_barrier) AS
SELECT registry, frame,
	CASE WHEN pg_catalog.length(key) < 36 THEN key::bigint END AS schema_id,
	CASE WHEN pg_catalog.length(key) = 36 THEN key::uuid END AS schema_uuid,
	format, definition, stored_at
FROM sr_stored_schema
WHERE @extschema@.sr_may_read_copies(registry);

CREATE FUNCTION sr_set_metadata(subject text, version integer, key text, value text,
	registry text DEFAULT NULL, server text DEFAULT NULL) RETURNS void
	AS 'MODULE_PATHNAME', 'sr_set_metadata_0_2' LANGUAGE C VOLATILE;
SELECT @extschema@.sr_adopt_new_arguments('sr_set_metadata');

CREATE FUNCTION sr_delete_metadata(subject text, version integer, key text,
	registry text DEFAULT NULL, server text DEFAULT NULL) RETURNS void
	AS 'MODULE_PATHNAME', 'sr_delete_metadata_0_2' LANGUAGE C VOLATILE;
SELECT @extschema@.sr_adopt_new_arguments('sr_delete_metadata');
