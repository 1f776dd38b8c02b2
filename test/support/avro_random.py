"""Seeded random Avro schemas and values, and what jsonb should make of them.

    avro = RandomAvro(seed)
    schema = avro.record()
    body = encode(schema, avro.value(schema))
    assert load_json(text_of_sr_decode) == as_json(decode(schema, body))

Values are in fastavro's form, with a (branch name, value) pair for each union.
"""

import copy
import io
import json
import math
import random
import struct
import uuid
from collections.abc import Iterator
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from typing import Any

import fastavro

Schema = Any

PRIMITIVES = ["null", "boolean", "int", "long", "float", "double", "bytes", "string"]

# Those that fastavro knows, decimals aside
LOGICAL_TYPES = {
    "uuid": "string",
    "date": "int",
    "time-millis": "int",
    "time-micros": "long",
    "timestamp-millis": "long",
    "timestamp-micros": "long",
    "local-timestamp-millis": "long",
    "local-timestamp-micros": "long",
}

DEFAULTS: dict[str, Any] = {
    "null": None,
    "boolean": True,
    "int": -7,
    "long": 2**62 + 1,
    "float": 0.5,
    "double": 0.1,
    "string": "défaut",
    "array": [],
    "map": {},
}

CHARACTERS = 'abcXYZ019 _-"\\/\n\t\x01\x7féßж中\u2028😀'


def kind_of(schema: Schema) -> str:
    """The type's keyword, or the name by which it refers to a named type."""
    if isinstance(schema, list):
        return "union"
    return str(schema["type"] if isinstance(schema, dict) else schema)


def branch_name(schema: Schema) -> str:
    return str(schema.get("name", schema["type"]) if isinstance(schema, dict) else schema)


def places(owner: Any, key: Any) -> Iterator[tuple[Any, Any]]:
    """The container and key of the type at owner[key], and of each type inside it."""
    yield owner, key
    schema = owner[key]
    match kind_of(schema):
        case "union":
            for position in range(len(schema)):
                yield from places(schema, position)
        case "record":
            for field in schema["fields"]:
                yield from places(field, "type")
        case "array":
            yield from places(schema, "items")
        case "map":
            yield from places(schema, "values")


def named_types(schema: Schema) -> dict[str, Schema]:
    types = (owner[key] for owner, key in places([schema], 0))
    return {each["name"]: each for each in types if isinstance(each, dict) and "name" in each}


def _set_default(field: Schema) -> None:
    """Give the field a default that suits its type, if there is a simple one."""
    first = field["type"][0] if isinstance(field["type"], list) else field["type"]
    field.pop("default", None)
    if kind_of(first) in DEFAULTS and "logicalType" not in first:
        field["default"] = DEFAULTS[kind_of(first)]


class RandomAvro:
    def __init__(self, seed: int, logical: bool = True) -> None:
        self.random = random.Random(seed)
        self.logical = logical
        self._count = 0
        self._records: list[str] = []  # defined so far, whole or not

    def record(self, depth: int = 3) -> Schema:
        """A new schema whose root is a record."""
        self._records = []
        return self._record(depth)

    def schema(self, depth: int = 3) -> Schema:
        """A new schema with any root."""
        self._records = []
        return self._type(depth)

    def value(self, schema: Schema) -> Any:
        return self._value(schema, named_types(schema), 6)

    def evolve(self, schema: Schema) -> Schema:
        """A valid copy with a few changes, which may or may not be compatible."""
        while True:
            self._records = []
            holder = [copy.deepcopy(schema)]
            for _ in range(self.random.randint(1, 3)):
                self._change(*self.random.choice(list(places(holder, 0))))
            if _is_valid(holder[0]):
                for owner, _key in places(holder, 0):
                    if isinstance(owner, dict) and "default" in owner:
                        _set_default(owner)
                return holder[0]

    def _name(self, prefix: str) -> str:
        self._count += 1
        return f"{prefix}{self._count}"

    def _full_name(self) -> str:
        return self.random.choice(["shop.", "shop.stock."]) + self._name("T")

    def _field(self, depth: int) -> Schema:
        prefix = self.random.choice(["a", "id_", "long_field_name_"])
        field = {"name": self._name(prefix), "type": self._type(depth)}
        if self.random.random() < 0.7:
            _set_default(field)
        return field

    def _record(self, depth: int) -> Schema:
        name = self._full_name()
        self._records.append(name)
        fields = [self._field(depth - 1) for _ in range(self.random.randint(1, 6))]
        return {"type": "record", "name": name, "fields": fields}

    def _decimal(self) -> Schema:
        precision = self.random.choice([1, 9, 18, 19, 28])
        scale = self.random.randint(0, precision)
        decimal = {"logicalType": "decimal", "precision": precision, "scale": scale}
        if self.random.random() < 0.5:
            return {"type": "bytes", **decimal}
        return {"type": "fixed", "name": self._full_name(), "size": precision // 2 + 1, **decimal}

    def _scalar(self) -> Schema:
        match self.random.randrange(12 if self.logical else 8):
            case 0:
                symbols = [self._name("S") for _ in range(self.random.randint(1, 4))]
                return {"type": "enum", "name": self._full_name(), "symbols": symbols}
            case 1:
                size = self.random.randint(1, 20)
                return {"type": "fixed", "name": self._full_name(), "size": size}
            case 8:
                return self._decimal()
            case 9 | 10 | 11:
                logical, base = self.random.choice(list(LOGICAL_TYPES.items()))
                return {"type": base, "logicalType": logical}
        return self.random.choice(PRIMITIVES)

    def _union(self, depth: int) -> Schema:
        """Only here is a record used again, beside a null so that values can end."""
        if self._records and self.random.random() < 0.25:
            return ["null", self.random.choice(self._records)]
        branches: dict[str, Schema] = {}
        for _ in range(self.random.choice([1, 1, 1, 2, 4])):
            defined = len(self._records)
            branch = self._type(depth - 1, union=False)
            if branches.setdefault(branch_name(branch), branch) is not branch:
                del self._records[defined:]
        union = list(branches.values())
        if "null" not in branches and self.random.random() < 0.7:
            union.insert(self.random.choice([0, len(union)]), "null")
        return union

    def _type(self, depth: int, union: bool = True) -> Schema:
        match self.random.randrange(10) if depth > 0 else None:
            case 0 | 1:
                return self._record(depth)
            case 2:
                return {"type": "array", "items": self._type(depth - 1)}
            case 3:
                return {"type": "map", "values": self._type(depth - 1)}
            case 4 | 5 | 6 if union:
                return self._union(depth)
        return self._scalar()

    def _change(self, owner: Any, key: Any) -> None:
        schema = owner[key]
        kind = kind_of(schema)
        roll = self.random.random()
        if kind == "record":
            self._change_record(schema)
        elif kind == "enum" and roll < 0.8:
            symbols = [*schema["symbols"], self._name("S")]
            schema["symbols"] = self.random.sample(symbols, self.random.randint(1, len(symbols)))
            schema.pop("default", None)
            if roll < 0.4:
                schema["default"] = schema["symbols"][0]
        elif kind == "fixed" and roll < 0.5:
            schema["size"] += 1
        elif kind == "union":
            branches = [*schema, self._scalar()]
            owner[key] = self.random.sample(branches, len(branches) - (roll < 0.4))
        elif roll < 0.4:
            owner[key] = self.random.sample([schema, self._scalar()], 2)
        else:
            wider = {"int": "long", "long": "double", "float": "double", "string": "bytes"}
            owner[key] = wider[kind] if kind in wider and roll < 0.8 else self._scalar()

    def _change_record(self, record: Schema) -> None:
        fields = record["fields"]
        match self.random.randrange(6):
            case 0 if fields:
                fields.remove(self.random.choice(fields))
            case 1 if fields:
                self._rename(self.random.choice(fields), self._name("renamed"))
            case 2:
                self._rename(record, self._full_name())
            case 3:
                self.random.shuffle(fields)
            case _:
                fields.insert(self.random.randint(0, len(fields)), self._field(1))

    def _rename(self, named: Schema, name: str) -> None:
        if self.random.random() < 0.8:
            named["aliases"] = [*named.get("aliases", []), named["name"]]
        named["name"] = name

    def _integer(self, bits: int) -> int:
        """Of any width, so that varints of every length occur, and often at an edge."""
        limit = 1 << self.random.choice([bits - 1, self.random.randrange(bits)])
        return self.random.choice([-limit, limit - 1, self.random.randrange(-limit, limit)])

    def _real(self, code: str) -> float:
        any_bits = struct.unpack(code, self.random.randbytes(struct.calcsize(code)))[0]
        edge = self.random.choice([0.0, -0.0, math.inf, -math.inf, math.nan])
        price = self.random.randrange(-99999, 99999) / 100
        return float(self.random.choice([any_bits, any_bits, price, price, edge]))

    def _text(self) -> str:
        alphabet = self.random.choice([CHARACTERS, CHARACTERS[:9]])
        return "".join(self.random.choices(alphabet, k=self.random.choice([0, 1, 7, 8, 9, 70])))

    def _logical_value(self, schema: Schema) -> Any:
        name = schema["logicalType"]
        if name == "decimal":
            digits = self.random.randint(1, schema["precision"])
            return Decimal(
                f"{self.random.randrange(1 - 10**digits, 10**digits)}e-{schema['scale']}"
            )
        if name == "uuid":
            return uuid.UUID(bytes=self.random.randbytes(16))
        step = self.random.choice([10**6, 1000 if name.endswith("millis") else 1])
        moment = datetime(1, 1, 2) + timedelta(
            days=self.random.randrange(3_652_000),
            microseconds=self.random.randrange(0, 86_400 * 10**6, step),
        )
        if name == "date":
            return moment.date()
        if name.startswith("time-"):
            return moment.time()
        return moment if name.startswith("local-") else moment.replace(tzinfo=UTC)

    def _value(self, schema: Schema, named: dict[str, Schema], depth: int) -> Any:
        if isinstance(schema, str):
            schema = named.get(schema, schema)
        if isinstance(schema, dict) and "logicalType" in schema:
            return self._logical_value(schema)
        count = self.random.choice([0, 1, 2, 5]) if depth > 0 else 0
        match kind_of(schema):
            case "union":
                branch = "null" if depth <= 0 and "null" in schema else self.random.choice(schema)
                return (branch_name(branch), self._value(branch, named, depth - 1))
            case "record":
                fields = schema["fields"]
                return {f["name"]: self._value(f["type"], named, depth - 1) for f in fields}
            case "array":
                return [self._value(schema["items"], named, depth - 1) for _ in range(count)]
            case "map":
                keys = [self._text() for _ in range(count)]
                return {key: self._value(schema["values"], named, depth - 1) for key in keys}
            case "enum":
                return self.random.choice(schema["symbols"])
            case "fixed":
                return self.random.randbytes(schema["size"])
            case "bytes":
                return self.random.randbytes(self.random.choice([0, 1, 20]))
            case "string":
                return self._text()
            case "int" | "long" as kind:
                return self._integer(32 if kind == "int" else 64)
            case "float" | "double" as kind:
                return self._real("<f" if kind == "float" else "<d")
            case "boolean":
                return self.random.random() < 0.5
        return None


def _is_valid(schema: Schema) -> bool:
    """Whether changes have left a schema legal, and its values finite."""
    known = {*PRIMITIVES}
    for owner, key in places([schema], 0):
        each = owner[key]
        if isinstance(each, list):
            if any(isinstance(branch, list) for branch in each):
                return False
            if len({branch_name(branch) for branch in each}) < len(each):
                return False
        elif isinstance(each, dict):
            known.add(each.get("name", "null"))
        elif each not in known or (each not in PRIMITIVES and "null" not in owner):
            return False
    return True


def encode(schema: Schema, value: Any) -> bytes:
    body = io.BytesIO()
    fastavro.schemaless_writer(body, schema, value)
    return body.getvalue()


def decode(schema: Schema, body: bytes, reader: Schema = None) -> Any:
    """fastavro's reading, with the name of a record where its union has several."""
    return fastavro.schemaless_reader(
        io.BytesIO(body), schema, reader, return_record_name=True, return_record_name_override=True
    )


def _single(number: float) -> float:
    return float(struct.unpack("f", struct.pack("f", number))[0])


class Real:
    """Equals a JSON number that reads back as this double, or as this float."""

    def __init__(self, number: float) -> None:
        self.number = number

    def __eq__(self, other: object) -> bool:
        if isinstance(other, bool) or not isinstance(other, int | Decimal):
            return False
        found = float(other)
        return found == self.number or (abs(found) < 3.4028236e38 and _single(found) == self.number)

    def __repr__(self) -> str:
        return repr(self.number)


def _clock(moment: datetime | time) -> str:
    return moment.replace(tzinfo=None).isoformat(timespec="microseconds").rstrip("0").rstrip(".")


def as_json(value: Any) -> Any:
    """What load_json should give for the jsonb form of a decoded value."""
    match value:
        case tuple():
            return {"@type": value[0], **as_json(value[1])}
        case dict():
            return {key: as_json(member) for key, member in value.items()}
        case list():
            return [as_json(item) for item in value]
        case float():
            return Real(value) if math.isfinite(value) else json.dumps(value)
        case bytes():
            return "\\x" + value.hex()
        case datetime():
            return _clock(value) + ("+00:00" if value.tzinfo else "")
        case time():
            return _clock(value)
        case date() | uuid.UUID():
            return str(value)
    return value


def load_json(text: str) -> Any:
    """Parse without rounding any number."""
    return json.loads(text, parse_float=Decimal)
