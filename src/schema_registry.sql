-- complain if script is sourced in psql, rather than via CREATE EXTENSION
\echo Use "CREATE EXTENSION schema_registry" to load this file. \quit

-- Payload text is UTF-8 and goes into values unconverted.
DO $$
BEGIN
	IF pg_catalog.getdatabaseencoding() <> 'UTF8' THEN
		RAISE EXCEPTION 'schema_registry requires a database with encoding UTF8'
			USING ERRCODE = 'feature_not_supported',
				DETAIL = pg_catalog.format('This database has encoding %s.',
					pg_catalog.getdatabaseencoding());
	END IF;
END
$$;

