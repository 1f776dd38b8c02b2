-- A load that meets a new field midway plans again, with nothing left of its first plan.
SELECT sr_register('growing', '{"type": "record", "name": "R", "fields": [
	{"name": "a", "type": "int"}]}') AS first \gset
SELECT sr_register('growing', '{"type": "record", "name": "R", "fields": [
	{"name": "a", "type": "int"}, {"name": "b", "type": "int", "default": 0}]}') AS second \gset
CREATE TABLE growing (payload bytea);
INSERT INTO growing VALUES
	('\x00' || int4send(:first) || '\x02'),
	('\x00' || int4send(:second) || '\x0406'),
	('\x00' || int4send(:first) || '\x08');
SELECT sr_materialize('growing', 'grown');
SELECT * FROM grown ORDER BY a;
DROP TABLE growing, grown;
SELECT sr_delete_subject('growing');
