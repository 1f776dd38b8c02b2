-- Exploring a landing table, and loading it into a view and a table
CREATE TABLE shipments_raw (kafka_offset serial, payload bytea);
SELECT sr_register('shipments', '{"type": "record", "name": "Shipment", "doc": "A parcel",
	"fields": [{"name": "id", "type": "int", "doc": "The carrier''s number"}]}') AS v1 \gset
SELECT sr_register('shipments', '{"type": "record", "name": "Shipment", "fields": [
	{"name": "id", "type": "long"},
	{"name": "to", "doc": "City", "type": "string", "default": ""}]}') AS v2 \gset
INSERT INTO shipments_raw (payload) VALUES
	('\x00' || int4send(:v1) || '\x02'), (NULL), ('\x00' || int4send(:v2) || '\x04084f736c6f');

SELECT format, type_name, rows, tombstones, bad_rows FROM sr_profile('shipments_raw');
SELECT count(*) FROM sr_unstored_schemas('shipments_raw');
SELECT sr_store_schemas('shipments_raw');

-- The message has the ids, which are random.
\set VERBOSITY sqlstate
SELECT * FROM sr_columns('shipments_raw');
\set VERBOSITY default

SELECT ordinal_position, column_name, data_type, field_path, description
FROM sr_columns('shipments_raw', widen => true, carry => '{kafka_offset}');
\pset format unaligned
SELECT sr_table_ddl('shipments_raw', 'public."Shipments"', widen => true);
\pset format aligned

SELECT sr_create_view('shipments_raw', 'shipments_live', widen => true);
TABLE shipments_live;
SELECT obj_description('shipments_live'::regclass), col_description('shipments_live'::regclass, 2);

SELECT sr_materialize('shipments_raw', 'shipments', widen => true);
SELECT sr_materialize('shipments_raw', 'shipments');
SELECT sr_materialize('shipments_raw', 'shipments', append => true, fields => '{id}');
TABLE shipments;
SELECT * FROM sr_decode_rows(NULL::shipments, 'shipments_raw');

DROP VIEW shipments_live;
DROP TABLE shipments_raw, shipments;
SELECT sr_delete_subject('shipments');
