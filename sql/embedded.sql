-- The embedded registry's functions and views
\set VERBOSITY terse
\set v1 '{"type":"record","name":"Order","fields":[{"name":"id","type":"int"}]}'
\set v2 '{"type":"record","name":"Order","fields":[{"name":"id","type":"long"}]}'
\set v3 '{"type":"record","name":"Order","fields":[{"name":"id","type":"string"}]}'

-- Registries
SELECT sr_create_registry('shop', 'A shop');
SELECT sr_create_registry('shop');
SELECT sr_create_registry('default');
SELECT sr_create_registry('a/b');
SELECT sr_create_registry('');
SELECT sr_alter_registry('shop', 'Our shop');
SELECT sr_delete_registry('default');
SELECT sr_register('orders', :'v1', registry => 'nowhere');
SELECT sr_grant('shop', 'public'), sr_grant('shop', 'pg_monitor', 'ADMIN');
SELECT sr_grant('shop', 'public', 'admin');
SELECT * FROM sr_registry_grants WHERE registry = 'shop' ORDER BY role;

-- Subjects and versions
SELECT sr_create_subject('notes', 'JSON', 'Full_Transitive', 'Glue', 'Free text', false, 'shop');
SELECT sr_create_subject('notes', registry => 'shop');
SELECT sr_register('notes', :'v1', registry => 'shop');
SELECT sr_register('orders', :'v1', registry => 'shop') AS id1 \gset
SELECT sr_register_glue('orders', :'v2', registry => 'shop') AS uuid2 \gset
SELECT sr_register('orders', :'v3', registry => 'shop');
SELECT kind, version FROM sr_subject_issues('orders', :'v3', registry => 'shop');
SELECT sr_set_compatibility('orders', 'backward_all', 2, 'shop');
SELECT sr_alter_subject('orders', description => 'Placed orders', registry => 'shop');
SELECT registry, description, subjects FROM sr_registries WHERE registry = 'shop';
SELECT subject, format, description, mode, rules, status, checkpoint, latest_version, versions
FROM sr_subjects WHERE registry = 'shop' ORDER BY subject;
SELECT sr_compatibility_level('orders', 'shop'),
	sr_check_compatibility('orders', 'Forward', 'shop') AS forward,
	sr_check_compatibility('orders', 'full', 'shop') AS full;

-- Bad arguments
SELECT sr_register(NULL, :'v1');
SELECT sr_register('', :'v1');
SELECT sr_register(repeat('x', 256), :'v1');
SELECT sr_register('s', :'v1', 'xml');
SELECT sr_register('s', :'v1', refs => '{}');
SELECT sr_register('s', :'v1', refs => '[{"name": "M", "subject": "m"}]');
SELECT sr_register('s', :'v1', refs => '[{"name": "M", "subject": "m", "version": 1}]');
SELECT sr_set_compatibility('nothing', 'full');
SELECT sr_set_compatibility('orders', 'full', 3, 'shop');
SELECT sr_set_compatibility('orders', 'full', 0, 'shop');
SELECT sr_set_compatibility('orders', 'sideways', registry => 'shop');
SELECT sr_compatibility_level('nothing');

-- Metadata
SELECT sr_set_metadata('orders', 1, 'team', 'web', 'shop'),
	sr_set_metadata('orders', 2, 'team', 'app', 'shop'),
	sr_set_metadata('orders', 2, 'draft', 'yes', 'shop');
SELECT sr_delete_metadata('orders', 2, 'draft', 'shop');
SELECT sr_set_metadata('orders', 3, 'team', 'web', 'shop');
SELECT subject, version, metadata FROM sr_versions WHERE metadata @> '{"team": "app"}';

-- Deleting hides; purging removes.
SELECT sr_register('batch', '{"type":"array","items":"Order"}',
	refs => '[{"name": "Order", "subject": "orders", "version": 1}]', registry => 'shop') > 0 AS ok;
SELECT sr_purge_version('orders', 1, 'shop');
SELECT sr_purge_subject('orders', 'shop');
SELECT sr_delete_subject('orders', 'shop');
SELECT subject, version FROM sr_versions WHERE registry = 'shop';
SELECT subject, version FROM sr_deleted_versions WHERE registry = 'shop' ORDER BY version;
SELECT sr_decode('\x00'::bytea || int4send(:id1) || '\x02'::bytea) AS confluent,
	sr_decode('\x0300'::bytea || uuid_send(:'uuid2') || '\x04'::bytea) AS glue;
SELECT sr_purge_subject('orders', 'shop');
SELECT sr_purge_version('orders', 2, 'shop');

-- A deleted subject starts afresh, but no number comes back.
SELECT sr_register('orders', :'v3', registry => 'shop') <> :id1 AS new_id;
SELECT mode, checkpoint, latest_version FROM sr_subjects
WHERE registry = 'shop' AND subject = 'orders';

SELECT sr_delete_registry('shop');
SELECT sr_delete_registry('shop', purge => true);
SELECT count(*) FROM sr_deleted_versions WHERE registry = 'shop';
