CREATE EXTENSION schema_registry;

-- With no registry URL set, the embedded registry answers.
SELECT sr_register('orders', $${"type": "record", "name": "Order", "fields": [
  {"name": "id", "type": "long"},
  {"name": "customer", "type": "string"}]}$$) AS schema_id \gset

-- A landing table holds Kafka messages as they came: byte 0, a schema id, an Avro body.
CREATE TABLE landing (payload bytea);
INSERT INTO landing VALUES
  ('\x00' || int4send(:schema_id) || '\x0206416461'),
  ('\x00' || int4send(:schema_id) || '\x040a4772616365');

SELECT payload, sr_decode(payload) FROM landing;

-- The same messages as typed rows.
CREATE TYPE order_row AS (id bigint, customer text);
SELECT o.* FROM landing, sr_decode_as(NULL::order_row, payload) o;

-- A pipeline keeps a typed table current. It makes the table, and loads the old rows too.
SELECT sr_create_pipeline('orders', 'landing', 'orders') \gset
CALL sr_run('orders');

-- The schema gains a field, and one message arrives broken.
SELECT sr_register('orders', $${"type": "record", "name": "Order", "fields": [
  {"name": "id", "type": "long"},
  {"name": "customer", "type": "string"},
  {"name": "country", "type": ["null", "string"], "default": null}]}$$) AS schema_id \gset
INSERT INTO landing VALUES
  (sr_encode('{"id": 3, "customer": "Edsger", "country": "NL"}', 'orders')),
  ('\x00' || int4send(:schema_id) || '\x080a41');
CALL sr_run('orders');

SELECT * FROM orders ORDER BY id;
SELECT sqlstate, message FROM sr_dead_letters;
