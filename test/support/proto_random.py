"""Random Protobuf messages, and the jsonb to expect for what Google's runtime read."""

import random
import struct
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from typing import Any

from google.protobuf.descriptor import FieldDescriptor as Field

from support.avro_random import as_json

BILLION = 10**9
EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
INTEGER_RANGES = {
    Field.CPPTYPE_INT32: (-(2**31), 2**31 - 1),
    Field.CPPTYPE_INT64: (-(2**63), 2**63 - 1),
    Field.CPPTYPE_UINT32: (0, 2**32 - 1),
    Field.CPPTYPE_UINT64: (0, 2**64 - 1),
}


def _is_map(field: Any) -> bool:
    return bool(field.message_type and field.message_type.GetOptions().map_entry)


def _scalar(rng: random.Random, field: Any) -> Any:
    if field.cpp_type in INTEGER_RANGES:
        low, high = INTEGER_RANGES[field.cpp_type]
        return rng.choice([low, high, 0, rng.randint(low, high) >> rng.randrange(64)])
    match field.cpp_type:
        case Field.CPPTYPE_BOOL:
            return rng.random() < 0.5
        case Field.CPPTYPE_FLOAT | Field.CPPTYPE_DOUBLE:
            code = "<f" if field.cpp_type == Field.CPPTYPE_FLOAT else "<d"
            (number,) = struct.unpack(code, rng.randbytes(struct.calcsize(code)))
            return rng.choice([number, number, 0.0, 1.25, float("-inf"), float("nan")])
        case Field.CPPTYPE_ENUM:
            numbers = [value.number for value in field.enum_type.values]
            return rng.choice(numbers if field.enum_type.is_closed else [*numbers, 2, -77])
    if field.type == Field.TYPE_BYTES:
        return rng.randbytes(rng.choice([0, 3, 200]))
    return "".join(rng.choices('abc "\\é世😀', k=rng.choice([0, 1, 2, 20])))


def _known_fields(rng: random.Random, name: str) -> dict[str, Any] | None:
    """For the well-known types whose fields have ranges of their own."""
    nanos = rng.choice([0, 250_000_000, rng.randrange(BILLION)])
    match name:
        case "google.protobuf.Timestamp":
            return {"seconds": rng.randint(-62135596800, 253402300799), "nanos": nanos}
        case "google.protobuf.Duration":
            sign = rng.choice([1, -1])
            return {"seconds": sign * rng.randrange(10 ** rng.randrange(12)), "nanos": sign * nanos}
        case "google.type.Date":
            day = date.fromordinal(rng.randint(1, date.max.toordinal()))
            return {"year": day.year, "month": day.month, "day": day.day}
        case "google.type.TimeOfDay":
            hours, minutes, seconds = rng.randrange(24), rng.randrange(60), rng.randrange(60)
            return {"hours": hours, "minutes": minutes, "seconds": seconds, "nanos": nanos}
        case "google.type.Decimal":
            return {"value": rng.choice(["", "+1.50", "-.5", "2.5e8", f"{nanos}{nanos}.{nanos}"])}
    return None


def _put(rng: random.Random, container: Any, key: Any, field: Any, depth: int) -> None:
    if field.message_type:
        fill(rng, container[key], depth - 1)
    else:
        container[key] = _scalar(rng, field)


def fill(rng: random.Random, message: Any, depth: int = 2) -> Any:
    """Set some of the fields. Returns the message."""
    message.SetInParent()
    if known := _known_fields(rng, message.DESCRIPTOR.full_name):
        message.MergeFrom(type(message)(**known))
        return message
    fields = message.DESCRIPTOR.fields
    for field in rng.sample(list(fields), rng.randint(0, min(len(fields), 4 + 10 * depth))):
        value = getattr(message, field.name)
        if field.message_type and depth == 0:
            continue
        if _is_map(field):
            key_field, value_field = field.message_type.fields
            for _ in range(rng.choice([1, 2, 10])):
                _put(rng, value, _scalar(rng, key_field), value_field, depth)
        elif field.is_repeated and field.message_type:
            for _ in range(rng.choice([1, 2, 10])):
                fill(rng, value.add(), depth - 1)
        elif field.is_repeated:
            value.extend(_scalar(rng, field) for _ in range(rng.choice([1, 7, 20])))
        elif field.message_type:
            fill(rng, value, depth - 1)
        else:
            setattr(message, field.name, _scalar(rng, field))
    return message


def _fraction(nanos: int) -> str:
    return f".{nanos:09}".rstrip("0").rstrip(".")


class Seconds:
    """Equals an ISO 8601 duration of hours, minutes and seconds that is this long."""

    def __init__(self, seconds: Decimal) -> None:
        self.seconds = seconds

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, str) or not other.startswith("PT"):
            return False
        rest, total = other[2:], Decimal(0)
        for letter, unit in (("H", 3600), ("M", 60), ("S", 1)):
            if letter in rest:
                number, rest = rest.split(letter)
                total += Decimal(number) * unit
        return rest == "" and total == self.seconds


def _value_json(field: Any, value: Any) -> Any:
    if field.message_type:
        return message_json(value)
    if field.enum_type:
        return next((v.name for v in field.enum_type.values if v.number == value), value)
    return as_json(value)


def _field_json(message: Any, field: Any) -> Any:
    value = getattr(message, field.name)
    if _is_map(field):
        return {
            key if isinstance(key, str) else str(key).lower(): _value_json(
                field.message_type.fields[1], value[key]
            )
            for key in value
        }
    if field.is_repeated:
        return [_value_json(field, item) for item in value]
    if field.has_presence and not message.HasField(field.name) and not field.has_default_value:
        return None
    return _value_json(field, value)


def message_json(message: Any) -> Any:
    """What load_json should give for the message's jsonb."""
    descriptor = message.DESCRIPTOR
    match descriptor.full_name:
        case "google.protobuf.Timestamp":
            moment = (EPOCH + timedelta(seconds=message.seconds)).isoformat()
            return moment.replace("+", _fraction(message.nanos) + "+")
        case "google.protobuf.Duration":
            return Seconds(message.seconds + Decimal(message.nanos) / BILLION)
        case "google.type.Date":
            return date(message.year, message.month, message.day).isoformat()
        case "google.type.TimeOfDay":
            clock = time(message.hours, message.minutes, message.seconds)
            return clock.isoformat() + _fraction(message.nanos)
        case "google.type.Decimal":
            return Decimal(message.value or 0)
        case "google.protobuf.Value":
            kind = message.WhichOneof("kind")
            if kind in (None, "null_value"):
                return None
            return _field_json(message, descriptor.fields_by_name[kind])
    if descriptor.file.name in ("google/protobuf/wrappers.proto", "google/protobuf/struct.proto"):
        return _field_json(message, descriptor.fields[0])
    return {field.name: _field_json(message, field) for field in descriptor.fields}
