"""Small Avro records, for tests in which the schema's content hardly matters."""

import json


def record(*fields: str, name: str = "R") -> str:
    """A record of int fields. One spelled "b=0" has that default."""
    parts = [field.partition("=") for field in fields]
    return json.dumps(
        {
            "type": "record",
            "name": name,
            "fields": [
                {"name": field, "type": "int"} | ({"default": int(default)} if default else {})
                for field, _, default in parts
            ],
        }
    )


# The body of a record whose only field is 1
ONE = b"\x02"
