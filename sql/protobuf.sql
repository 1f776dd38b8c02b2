\pset format unaligned
\pset tuples_only on
\set schema 'syntax = "proto3"; package p; import "google/type/date.proto"; message Till { int32 qty = 1; optional int32 tip = 2; oneof pay { int32 cash = 3; string card = 4; } google.type.Date day = 5; map<uint64, bool> seen = 6; message Line { repeated sint32 n = 1; } }'

-- absent fields
SELECT sr_decode_with('', :'schema', 'protobuf');

-- the last value of a field and of a oneof wins; pieces of a message merge
SELECT sr_decode_with('\x0801 0802 1000 1805 220161 2a0308e80f 2a041002181d 320408071001', :'schema', 'protobuf');

-- a nested message by name, packed and not
SELECT sr_decode_with('\x0a020104 0805', :'schema', 'protobuf', 'p.Till.Line');

-- bad rows and bad schemas
SELECT sr_decode_with('\x2205616263', :'schema', 'protobuf');
SELECT sr_decode_with('\x2a021002', :'schema', 'protobuf');
SELECT sr_decode_with('', :'schema', 'protobuf', 'Till');
SELECT sr_decode_with('', 'enum E { A = 0; }', 'protobuf');
SELECT sr_decode_with('', 'message M { optional int32 a 1; }', 'protobuf');

SELECT sr_protobuf_descriptor('import "a.proto"; message M {}', '{"a.proto": ""}');
