CREATE TABLE raw (n serial, key bytea, payload bytea, weight real);
CREATE VIEW raw_view AS TABLE raw;
CREATE TEMP TABLE raw_temp (payload bytea);
SELECT sr_register('pipeline', '{"type": "record", "name": "R",
	"fields": [{"name": "id", "type": "int"}]}') AS id \gset
INSERT INTO raw (key, payload) VALUES
	('a', '\x00' || int4send(:id) || '\x02'), ('a', '\x00' || int4send(:id) || '\x04'),
	('b', NULL), ('c', '\x07');

-- tables that cannot be used
SELECT sr_create_pipeline('p', 'raw_view', 'typed');
SELECT sr_create_pipeline('p', 'raw_temp', 'typed');
SELECT sr_create_pipeline('p', 'raw', 'raw_view');
SELECT sr_create_pipeline('p', 'raw', 'pg_temp.typed');
SELECT sr_create_pipeline('p', 'raw', 'nowhere.typed');
SELECT sr_create_pipeline('p', 'raw', 'raw');
CREATE TABLE raw_child () INHERITS (raw);
SELECT sr_create_pipeline('p', 'raw', 'typed');
DROP TABLE raw_child;

-- arguments
SELECT sr_create_pipeline(NULL, 'raw', 'typed');
SELECT sr_create_pipeline('p', 'raw', 'typed', 'body');
SELECT sr_create_pipeline('p', 'raw', 'typed', mode => 'merge');
SELECT sr_create_pipeline('p', 'raw', 'typed', batch_size => 0);
SELECT sr_create_pipeline('p', 'raw', 'typed', max_bad_share => 'NaN');
SELECT sr_create_pipeline('p', 'raw', 'typed', key_column => 'key');
SELECT sr_create_pipeline('p', 'raw', 'typed', mode => 'upsert', key_column => 'key');
SELECT sr_create_pipeline('p', 'raw', 'typed', mode => 'upsert', order_by => '{n}');
SELECT sr_create_pipeline('p', 'raw', 'typed', mode => 'upsert', order_by => '{weight}');
SELECT sr_create_pipeline('p', 'raw', 'typed', mode => 'upsert', order_by => '{ctid}');
SELECT sr_create_pipeline('p', 'raw', 'typed', mode => 'upsert', order_by => '{n}',
	key_column => 'n', key_format => 'framed');
SELECT sr_create_pipeline('p', 'raw', 'typed', mode => 'upsert', order_by => '{n}',
	key_column => 'key', target_key => '{a,b}');

-- running
SELECT sr_create_pipeline('p', 'raw', 'typed');
SELECT sr_create_pipeline('p', 'raw', 'other');
SELECT sr_create_pipeline('q', 'raw', 'keyed', mode => 'UPSERT', key_column => 'key',
	order_by => '{n}');
SELECT name, source, target, mode, pending FROM sr_pipelines ORDER BY name;
CALL sr_run('missing');
BEGIN READ ONLY;
CALL sr_run('p');
ROLLBACK;
CALL sr_run('p');
CALL sr_run('q');
CALL sr_retry('q');
TABLE typed;
TABLE keyed;
SELECT name, target, pending, loaded, skipped, dead_letters, target_key
FROM sr_pipelines ORDER BY name;
SELECT pipeline, payload, sqlstate, source_row, attempts FROM sr_dead_letters ORDER BY id;

-- the view's functions take any bytes
SELECT sr_packed_bytes('{a}', '\x0410ff', 'a');
SELECT sr_packed_jsonb('{a}', '\x0502ff', '');
SELECT sr_packed_jsonb('{a,NULL}', '', '');
SELECT sr_packed_is_visible('{a}', '', 'raw_view');

-- dropping
SELECT sr_drop_pipeline('p');
SELECT sr_drop_pipeline('p');
SELECT sr_drop_pipeline('p', if_exists => true);
DROP VIEW raw_view;
DROP TABLE raw, raw_temp, typed, keyed;
SELECT count(*) FROM sr_pipelines;
SELECT sr_delete_subject('pipeline');
