BEGIN;

SELECT '\x00'::bytea || int4send(sr_register('json-orders', '{
  "type": "object",
  "required": ["id"],
  "properties": {
    "id": {"type": "integer"},
    "prices": {"type": "array", "items": {"type": "number", "multipleOf": 0.01}},
    "due": {"type": ["null", "string"], "format": "date"}
  }
}', 'json')) AS prefix \gset

CREATE TABLE json_landing AS
SELECT :'prefix'::bytea || body::bytea AS payload
FROM (VALUES ('{"id": 9007199254740993, "prices": [7.500], "due": "2024-02-29"}'),
             ('{"prices": [0.1, 0.001], "gift": true}')) bodies (body);

-- As written, as columns, and against the schema
SELECT sr_decode(payload) FROM json_landing;
SELECT o.*
FROM json_landing,
     sr_decode_record(payload) AS o (id bigint, prices numeric[], due date, _extra jsonb);
SELECT v.* FROM json_landing, sr_validate(payload) v;

-- Malformed text is a bad row
SELECT sr_try_decode(:'prefix'::bytea || '{"id": 1'::bytea) IS NULL AS skipped;

-- A schema given in a constraint
CREATE TABLE json_checked (
  doc jsonb CONSTRAINT valid CHECK (
    sr_json_is_valid('{"items": {"$ref": "n"}}', doc, '{"n": {"minimum": 0}}'))
);
INSERT INTO json_checked VALUES ('[0, 1]'), (NULL);
INSERT INTO json_checked VALUES ('[0, -1]');

ROLLBACK;
