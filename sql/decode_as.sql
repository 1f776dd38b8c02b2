-- Typed rows.  Ids are drawn at random, so messages hide them.
CREATE SCHEMA decode_as_test;
SET search_path = decode_as_test, public;
\pset format unaligned

CREATE FUNCTION framed(schema text, body bytea) RETURNS bytea
	RETURN '\x00'::bytea || int4send(sr_register('a-' || md5(schema), schema)) || body;
CREATE FUNCTION failure(query text) RETURNS text LANGUAGE plpgsql AS $$
BEGIN
	EXECUTE query;
	RETURN 'no error';
EXCEPTION WHEN OTHERS THEN
	RETURN SQLSTATE || ' ' || regexp_replace(SQLERRM, 'id \d+', 'id N');
END $$;

\set v1 '{"type": "record", "name": "U", "fields": [{"name": "userId", "type": "long"}, {"name": "name", "type": ["null", "string"]}]}'
\set v2 '{"type": "record", "name": "U", "fields": [{"name": "userId", "type": "long"}, {"name": "home", "type": ["null", {"type": "record", "name": "A", "fields": [{"name": "City", "type": "string"}]}]}]}'
CREATE TABLE landing (n int, payload bytea);
INSERT INTO landing VALUES (1, framed(:'v1', '\x02 0206416e6e')), (2, framed(:'v2', '\x04 02084f736c6f')),
	(3, NULL), (4, framed(:'v1', '\x80f104 00'));
CREATE TYPE address AS (city text);
CREATE TABLE users (userid bigint, gone int, name text, home address, home_city text);
ALTER TABLE users DROP gone;

-- every way to call gives the same rows
SELECT n, u.* FROM landing, sr_decode_as(NULL::users, payload) u;
SELECT n, (sr_decode_as(NULL::users, payload)).* FROM landing;
SELECT n, u FROM landing, sr_decode_as(NULL::users, payload) u;
SELECT n, u.* FROM landing, sr_decode_record(payload) AS u("userId" text, home jsonb);
SELECT n, a, c FROM landing LEFT JOIN sr_decode_as(NULL::users, payload) u(a, b, c) ON a = n;
SELECT a.n, (sr_decode_as(NULL::users, a.payload)).userid, (sr_decode_as(NULL::users, b.payload)).userid,
	(sr_decode_as(NULL::users, a.payload)).name
FROM landing a JOIN landing b ON b.n = a.n * 2 ORDER BY 1;

-- in FROM, only the columns that the query reads are decoded
EXPLAIN (COSTS off) SELECT name FROM landing, sr_decode_as(NULL::users, payload) WHERE userid > 1;

-- a base row fills in for missing fields, and not for null ones
SELECT n, u.* FROM landing, sr_decode_as(ROW(0, 'nobody', NULL, 'nowhere')::users, payload) u;
SELECT sr_decode_as(r, payload) FROM landing, (SELECT 0 AS userid, 'x' AS other) r WHERE n = 1;

-- (f(x)).* decodes a row once: count the domain's checks
CREATE SEQUENCE checks;
CREATE DOMAIN counted AS bigint CHECK (nextval('checks') > 0);
CREATE TYPE watched AS (userid counted, name text, home jsonb);
SELECT (sr_decode_as(NULL::watched, payload)).* FROM landing WHERE n <> 3;
SELECT currval('checks');

-- the caller's types are obeyed
CREATE DOMAIN named_user AS users CHECK ((VALUE).name IS NOT NULL);
SELECT failure(query) FROM (VALUES
	('SELECT * FROM landing, sr_decode_record(payload) AS (userid int2)'),
	('SELECT * FROM landing, sr_decode_record(payload) AS (name varchar(2))'),
	('SELECT * FROM landing, sr_decode_record(payload) AS (userid int, home_city date)'),
	('SELECT * FROM landing, sr_decode_record(payload) AS (userid int[])'),
	('SELECT * FROM landing, sr_decode_record(payload) AS (nothing int)'),
	('SELECT * FROM landing, sr_decode_as(NULL::named_user, payload)'),
	('SELECT sr_decode_as(0, payload) FROM landing'),
	('SELECT sr_decode_record(payload) FROM landing')) v(query);

-- exact names win, and a name that could mean two fields is refused
\set twins '{"type": "record", "name": "T", "fields": [{"name": "Id", "type": "int"}, {"name": "ID", "type": "int"}]}'
SELECT * FROM sr_decode_record(framed(:'twins', '\x0204')) AS ("ID" int, id int);
SELECT * FROM sr_decode_record(framed(:'twins', '\x0204')) AS (id int);

-- schemas that are not records
SELECT * FROM sr_decode_record(framed('"long"', '\x0e')) AS (value int, other text);
SELECT * FROM sr_decode_record(framed('{"type": "map", "values": "int"}', '\x02 0241 02 00')) AS (a int, b int);
\set events '[{"type": "record", "name": "On", "fields": [{"name": "at", "type": "int"}]}, {"type": "record", "name": "Off", "fields": [{"name": "why", "type": "string"}]}]'
CREATE TABLE events AS SELECT framed(:'events', body) payload FROM unnest(ARRAY['\x0002', '\x020278']::bytea[]) body;
SELECT e.* FROM events, sr_decode_record(payload) AS e("@type" text, at int, why text);
SELECT e.* FROM events, sr_decode_record(payload) AS e(value jsonb);

-- a type that changes under PL/pgSQL
CREATE TYPE growing AS (userid int);
DO $$
DECLARE
	p bytea := (SELECT payload FROM landing WHERE n = 1);
BEGIN
	FOR i IN 1..2 LOOP
		RAISE NOTICE '%', sr_decode_as(NULL::growing, p);
		IF i = 1 THEN
			ALTER TYPE growing ALTER ATTRIBUTE userid TYPE text, ADD ATTRIBUTE name text;
		END IF;
	END LOOP;
END $$;

-- parallel workers
CREATE TABLE many AS SELECT payload FROM landing, generate_series(1, 5000);
ANALYZE many;
SET parallel_setup_cost = 0;
SET min_parallel_table_scan_size = 0;
SET parallel_leader_participation = off;
EXPLAIN (COSTS off) SELECT sum(userid), count(sr_decode(payload)) FROM many, sr_decode_as(NULL::users, payload);
SELECT sum(userid), count(sr_decode(payload)) FROM many, sr_decode_as(NULL::users, payload);

SET client_min_messages = warning;
DROP SCHEMA decode_as_test CASCADE;
