\pset format unaligned

-- Avro
\set old '{"type": "record", "name": "Order", "fields": [{"name": "id", "type": "int"}, {"name": "buyer", "type": "string"}, {"name": "state", "type": {"type": "enum", "name": "State", "symbols": ["OPEN", "PAID"]}}]}'
\set new '{"type": "record", "name": "Order", "fields": [{"name": "id", "type": "long"}, {"name": "customer", "type": "string", "aliases": ["buyer"]}, {"name": "state", "type": {"type": "enum", "name": "State", "symbols": ["OPEN", "PAID", "SENT"]}}, {"name": "note", "type": ["null", "string"], "default": null}]}'
SELECT sr_is_compatible(:'new', :'old'), sr_is_compatible(:'new', :'old', 'AVRO', 'Forward');
SELECT * FROM sr_compatibility_issues(:'new', :'old', mode => 'full');
SELECT * FROM sr_compatibility_issues(:'old', :'new');
SELECT * FROM sr_compatibility_issues(:'new', :'new', mode => 'disabled');

-- Protobuf
\set wide 'message M { required int32 id = 1; oneof pay { string card = 2; string iban = 3; } } service S { rpc Get(M) returns (M); }'
\set narrow 'message M { oneof pay { bytes card = 2; } } service S {}'
SELECT * FROM sr_compatibility_issues(:'narrow', :'wide', 'protobuf');
SELECT * FROM sr_compatibility_issues(:'narrow', :'wide', 'protobuf', rules => 'glue');

-- JSON Schema
\set loose '{"properties": {"id": {"type": "number"}, "tags": {"items": {"type": "string"}}}}'
\set tight '{"properties": {"id": {"type": "integer"}, "tags": {"items": {"type": "string", "maxLength": 8}}, "note": {"type": "string"}}, "required": ["id"]}'
SELECT sr_is_compatible(:'loose', :'tight', 'json');
SELECT * FROM sr_compatibility_issues(:'tight', :'loose', 'json');
SELECT * FROM sr_compatibility_issues(:'loose', :'tight', 'json', 'forward');

-- Bad arguments
SELECT sr_is_compatible('"int"', '"int"', mode => 'sideways');
SELECT sr_is_compatible('"Missing"', '"int"');

-- One reader for every version
BEGIN;
SELECT sr_register('resolved', :'old') AS id \gset
SELECT sr_register('resolved', :'new') > 0 AS registered;
SELECT version, sr_decode_resolved('\x00' || int4send(:id) || '\x0e0641646102', 'resolved', version)
FROM unnest(ARRAY[1, 2, NULL]) version;
ROLLBACK;
