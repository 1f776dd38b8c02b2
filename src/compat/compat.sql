
CREATE FUNCTION sr_is_compatible(new text, old text, format text DEFAULT 'avro',
	mode text DEFAULT 'backward', rules text DEFAULT 'confluent',
	new_refs jsonb DEFAULT NULL, old_refs jsonb DEFAULT NULL) RETURNS boolean
	AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE PARALLEL SAFE COST 1000;
COMMENT ON FUNCTION sr_is_compatible(text, text, text, text, text, jsonb, jsonb) IS
	'whether a new schema can follow an old one';

CREATE FUNCTION sr_compatibility_issues(new text, old text, format text DEFAULT 'avro',
	mode text DEFAULT 'backward', rules text DEFAULT 'confluent',
	new_refs jsonb DEFAULT NULL, old_refs jsonb DEFAULT NULL)
	RETURNS TABLE (path text, kind text, message text)
	AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE PARALLEL SAFE COST 1000 ROWS 10;
COMMENT ON FUNCTION sr_compatibility_issues(text, text, text, text, text, jsonb, jsonb) IS
	'where a new schema breaks with an old one, and how to mend it';
