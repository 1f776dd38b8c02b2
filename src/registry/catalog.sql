-- Refuses writes that bypass the functions, and invalidates backends' caches.
CREATE FUNCTION sr_before_registry_change() RETURNS trigger
	AS 'MODULE_PATHNAME' LANGUAGE C;
COMMENT ON FUNCTION sr_before_registry_change() IS
	'internal: guards the tables that hold schemas';
REVOKE ALL ON FUNCTION sr_before_registry_change() FROM PUBLIC;

-- There are no foreign keys: they would exist before the data, which a parallel
-- pg_restore loads in any order.  The functions take the same locks instead.

-- The default registry gets its row at the first write, so that all are dumped.
CREATE TABLE sr_embedded_registry (
	name text COLLATE "C" PRIMARY KEY,
	description text,
	public_write boolean NOT NULL DEFAULT false,
	created_at timestamptz NOT NULL DEFAULT now(),
	updated_at timestamptz NOT NULL DEFAULT now()
) USING heap;

CREATE TABLE sr_embedded_grant (
	registry text COLLATE "C",
	grantee regrole,
	privilege text NOT NULL CHECK (privilege IN ('write', 'admin')),
	PRIMARY KEY (registry, grantee)
) USING heap;

-- The row outlives the subject's deletion, so no version number comes back.
CREATE TABLE sr_embedded_subject (
	registry text COLLATE "C",
	name text COLLATE "C",
	format text NOT NULL,
	description text,
	mode text NOT NULL DEFAULT 'BACKWARD',
	rules text NOT NULL DEFAULT 'confluent',
	validate_fields boolean NOT NULL DEFAULT false,
	checkpoint integer NOT NULL DEFAULT 1,
	next_version integer NOT NULL DEFAULT 1,
	created_at timestamptz NOT NULL DEFAULT now(),
	updated_at timestamptz NOT NULL DEFAULT now(),
	deleted_at timestamptz,
	PRIMARY KEY (registry, name)
) USING heap;

-- Every id that was ever given out, those of purged versions too
CREATE TABLE sr_embedded_id (
	id integer PRIMARY KEY CHECK (id >= 1073741824)
) USING heap;

CREATE TABLE sr_embedded_version (
	id integer PRIMARY KEY,
	uuid uuid NOT NULL UNIQUE DEFAULT gen_random_uuid(),
	registry text COLLATE "C" NOT NULL,
	subject text COLLATE "C" NOT NULL,
	version integer NOT NULL,
	format text NOT NULL,
	definition text NOT NULL,
	fingerprint bytea NOT NULL,
	metadata jsonb NOT NULL DEFAULT '{}',
	created_at timestamptz NOT NULL DEFAULT now(),
	deleted_at timestamptz,
	fingerprint_version smallint NOT NULL DEFAULT 1,
	UNIQUE (registry, subject, version)
) USING heap;
CREATE INDEX ON sr_embedded_version (fingerprint);
CREATE INDEX ON sr_embedded_version USING gin (metadata);

-- A version's references at every depth, dependencies first
CREATE TABLE sr_embedded_reference (
	id integer,
	ordinal integer,
	name text NOT NULL,
	target integer NOT NULL,
	direct boolean NOT NULL,
	PRIMARY KEY (id, ordinal)
) USING heap;
CREATE INDEX ON sr_embedded_reference (target);

-- Copies of remote schemas.  The key is the id or the UUID in a frame.  refs
-- holds name, subject, version and text of each reference, in turn.  The frame
-- 'apicurio' is for globalIds.
CREATE TABLE sr_stored_schema (
	frame text COLLATE "C" CHECK (frame IN ('confluent', 'glue', 'apicurio')),
	key text COLLATE "C",
	registry text COLLATE "C",
	format text,
	definition text NOT NULL,
	refs text[] NOT NULL,
	encrypted boolean NOT NULL,
	stored_at timestamptz NOT NULL DEFAULT now(),
	automatic boolean NOT NULL DEFAULT false, -- stored by a view or pipeline, not on request
	PRIMARY KEY (frame, key, registry)
) USING heap;

-- Which copy was which version of a subject, when that subject was stored
CREATE TABLE sr_stored_version (
	registry text COLLATE "C",
	frame text COLLATE "C",
	subject text COLLATE "C",
	version integer,
	schema_id bigint,
	schema_uuid uuid,
	PRIMARY KEY (registry, frame, subject, version)
) USING heap;

-- Anyone can read a schema by decoding with it, so the tables hide nothing.
-- Servers are the exception, and server.sql closes the tables of copies.
DO $$
DECLARE
	name text;
BEGIN
	FOREACH name IN ARRAY ARRAY['sr_embedded_registry', 'sr_embedded_grant',
		'sr_embedded_subject', 'sr_embedded_id', 'sr_embedded_version',
		'sr_embedded_reference', 'sr_stored_schema', 'sr_stored_version']
	LOOP
		EXECUTE pg_catalog.format('GRANT SELECT ON %I TO PUBLIC', name);
		EXECUTE pg_catalog.format(
			'CREATE TRIGGER guard BEFORE INSERT OR UPDATE OR DELETE OR TRUNCATE ON %I '
			'EXECUTE FUNCTION sr_before_registry_change()', name);
		EXECUTE pg_catalog.format('ALTER TABLE %I ENABLE ALWAYS TRIGGER guard', name);

		-- A dropped role's OID could be another role's after a restore.
		PERFORM pg_catalog.pg_extension_config_dump(name::regclass,
			CASE name WHEN 'sr_embedded_grant'
				THEN 'WHERE grantee::pg_catalog.oid IN (SELECT oid FROM pg_catalog.pg_roles)'
				ELSE '' END);
	END LOOP;
END
$$;
