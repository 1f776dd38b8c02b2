"""Checks that each area of src includes only those before it, and that no type has two meanings.

Usage: python test/lint_includes.py <the Makefile's AREAS>
"""

import re
import sys
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

SOURCE = Path(__file__).parents[1] / "src"
# Each of these implements a table of functions, and is reached only through that.
IMPLEMENTATIONS = re.compile(
    r"format/(avro|protobuf|json)|registry/\w+|pipeline/(source|keyed|worker)"
)


def includes(path: Path) -> Iterator[str]:
    """The areas that a file includes."""
    for header in re.findall(r'^#include "(.+)/[^/]+"', path.read_text(), re.MULTILINE):
        if (SOURCE / header).is_dir():
            yield header


def include_faults(areas: list[str]) -> Iterator[str]:
    for path in sorted(SOURCE.glob("*/**/*.[ch]")):
        area = path.parent.relative_to(SOURCE).as_posix()
        if area not in areas:
            yield f"{path}: its folder is not in the Makefile's AREAS"
            continue
        for used in sorted(set(includes(path)) - {area}):
            if used not in areas[: areas.index(area)]:
                yield f"{path}: includes {used}, which comes later"
            elif IMPLEMENTATIONS.fullmatch(used):
                yield f"{path}: includes {used}, bypassing its table of functions"


def name_faults() -> Iterator[str]:
    homes: dict[str, set[str]] = defaultdict(set)
    for path in SOURCE.glob("**/*.[ch]"):
        pattern = r"^\} (Sr\w+);|^typedef .*\(\*(Sr\w+)\)"
        for names in re.findall(pattern, path.read_text(), re.MULTILINE):
            homes["".join(names)].add(str(path))
    for name, paths in sorted(homes.items()):
        if len(paths) > 1:
            yield f"{name} is defined in {' and '.join(sorted(paths))}"


if __name__ == "__main__":
    sys.exit("\n".join([*include_faults(sys.argv[1:]), *name_faults()]) or None)
