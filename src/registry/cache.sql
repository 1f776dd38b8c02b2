
CREATE FUNCTION sr_cache_entries()
	RETURNS TABLE (registry text, schema_id bigint, schema_uuid uuid, format text,
		origin text, fetches bigint, bytes bigint, loaded_at timestamptz, error text)
	AS 'MODULE_PATHNAME' LANGUAGE C VOLATILE PARALLEL RESTRICTED ROWS 100;
COMMENT ON FUNCTION sr_cache_entries() IS 'the rows of the view sr_cache';

CREATE VIEW sr_cache AS SELECT * FROM sr_cache_entries();
COMMENT ON VIEW sr_cache IS 'the schemas that this backend holds';
GRANT SELECT ON sr_cache TO PUBLIC;

CREATE FUNCTION sr_cache_clear() RETURNS void
	AS 'MODULE_PATHNAME' LANGUAGE C VOLATILE PARALLEL RESTRICTED;
COMMENT ON FUNCTION sr_cache_clear() IS
	'forget this backend''s schemas and the gate''s verdicts';
