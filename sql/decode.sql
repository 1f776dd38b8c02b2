-- Frames, jsonb and errors.  Ids are drawn at random, so messages hide them.
CREATE SCHEMA decode_test;
SET search_path = decode_test, public;
\pset format unaligned
\pset tuples_only on

CREATE FUNCTION framed(subject text, body bytea, version int DEFAULT 1) RETURNS bytea
	RETURN (SELECT '\x00'::bytea || int4send(id) || body FROM sr_versions v
		WHERE v.subject = framed.subject AND v.version = framed.version);
CREATE FUNCTION failure(payload bytea) RETURNS text LANGUAGE plpgsql AS $$
BEGIN
	RETURN sr_decode(payload);
EXCEPTION WHEN OTHERS THEN
	ASSERT sr_try_decode(payload) IS NULL AND sr_decode_error(payload) = SQLERRM;
	RETURN SQLSTATE || ' ' || regexp_replace(SQLERRM, 'id \d+', 'id N');
END $$;

SELECT sr_register('d-order', '{"type": "record", "name": "shop.Order", "fields": [
	{"name": "id", "type": "int"},
	{"name": "lines", "type": {"type": "array", "items": {"type": "record", "name": "Line", "fields": [
		{"name": "sku", "type": ["null", "string"]},
		{"name": "gift", "type": "boolean"}]}}}]}') >= 2 ^ 30;
SELECT sr_register('d-order', '{"type": "record", "name": "shop.Order", "fields": [
	{"name": "id", "type": "long"},
	{"name": "state", "type": {"type": "enum", "name": "State", "symbols": ["NEW", "PAID"]}, "default": "NEW"}]}') >= 2 ^ 30;

-- each row is read with its own writer schema; a tombstone is null
SELECT sr_decode(p), sr_decode_error(p) IS NULL FROM (VALUES
	(framed('d-order', '\x02 04 0204616201 0000 00')),
	(framed('d-order', '\x04 02', 2)),
	(NULL),
	(framed('d-order', '\x06 00'))) v(p);

-- the id in a Kafka header
SELECT sr_decode('\x0402', framed('d-order', '', 2)), sr_decode(framed('d-order', '\x0402', 2), NULL);
SELECT sr_get('\x0402', framed('d-order', '', 2), 'state'), sr_get_as(0, '\x0402', framed('d-order', '', 2), 'id');

-- single fields
SELECT path, sr_get(p, VARIADIC path), sr_get(p, VARIADIC path) IS NOT DISTINCT FROM sr_decode(p) #>> path
FROM framed('d-order', '\x02 04 0204616201 0000 00') p, (VALUES
	('{id}'::text[]), ('{lines,0,sku}'), ('{lines,-1}'), ('{lines,1,sku}'), ('{lines,2}'), ('{lines,x}'),
	('{ID}'), ('{id,0}'), ('{id,NULL}'), ('{}')) v(path);
SELECT sr_get_as('none'::text, framed('d-order', '\x0600'), 'state');

-- frames, without a registry
SELECT sr_schema_id(p), sr_schema_uuid(p), sr_inspect(p) FROM (VALUES
	('\x00 00000107 cafe'::bytea),
	('\x01 00112233445546778899aabbccddeeff cafe'),
	('\x0305 00112233445546778899aabbccddeeff cafe')) v(p);
SET schema_registry.id_bytes = 8;
SELECT sr_schema_id('\x00 0000000100000000');
RESET schema_registry.id_bytes;
SELECT format, type_name, definition LIKE '%"PAID"%' FROM sr_schema(framed('d-order', '', 2));

-- bad frames
SELECT failure(p) FROM unnest(ARRAY['', '\x000000', '\x01ff', '\x0309 00112233445546778899aabbccddeeff']::bytea[]) p;
SELECT sr_decode('{"id": 1}');
SELECT sr_decode('AAAAAAECBA==');
SELECT sr_decode('000000000102');
SELECT sr_decode('\x4f626a0104');
SELECT sr_decode('\xc301');

-- bad bodies
SELECT failure(framed('d-order', body)) FROM unnest(ARRAY[
	'', '\x02 02 02 0a61', '\x02 02 0201', '\x02 02 04 00', '\x02 04 0000 0002 00', '\x0200 ffff',
	'\x8080808010 00', '\xffffffffffffffffff7f', '\x02 7e', '\x02 01 06 0000 00 00',
	'\x02 02 0202ff00 00', '\x02 02 02020000 00']::bytea[]) body;
SELECT failure(framed('d-order', '\x0204', 2));

-- an id that nobody can be asked for is not a bad row
\set VERBOSITY sqlstate
SELECT sr_try_decode('\x000000000102');
\set VERBOSITY default

-- limits: at each, and just past it
SET schema_registry.max_depth = 3;
SELECT failure(framed('d-order', '\x02 02 0000 00'));
SET schema_registry.max_depth = 2;
SELECT failure(framed('d-order', '\x02 02 0000 00'));
RESET schema_registry.max_depth;
SET schema_registry.max_items = 5;
SELECT failure(framed('d-order', '\x02 02 0000 00'));
SET schema_registry.max_items = 4;
SELECT failure(framed('d-order', '\x02 02 0000 00'));
RESET schema_registry.max_items;
SET schema_registry.max_decoded_size = '1kB';
SELECT failure(framed('d-order', '\x02 7e'::bytea || decode(repeat('0000', 63), 'hex') || '\x00'));
RESET schema_registry.max_decoded_size;

-- a body without a frame, under a schema that may change from row to row
SELECT sr_decode_with(body, schema, format) FROM (VALUES
	('\x04cafe'::bytea, '"bytes"', 'avro'), ('\x0203', '["null", "int"]', 'AVRO'), ('', '"null"', 'avro'),
	('\x0801', 'syntax = "proto3"; message M { bool b = 1; }', 'protobuf'),
	('[1.50]', '{}', 'json'), ('\x02ff', '"bytes"', 'avro')) v(body, schema, format);
SELECT count(*) FROM generate_series(1, 200) n
WHERE sr_decode_with('\x00', format('{"type": "enum", "name": "E", "symbols": ["s%s"]}', n % 70)) = to_jsonb('s' || n % 70);
SET schema_registry.invalid_text = replace;
SELECT sr_decode_with('\x0200', '"string"');
RESET schema_registry.invalid_text;
SELECT sr_decode_with('', '"null"', 'thrift');

SET client_min_messages = warning;
DROP SCHEMA decode_test CASCADE;
