"""A pytest plugin that runs every test's server with the instrumented library."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from support import cluster

BUILD = cluster.ROOT / "build" / "fuzz"


def sanitizer_environment(folder: Path) -> dict[str, str]:
    """For a server that can read the folder."""
    libraries = [
        shutil.copy(path, folder)
        for path in ((BUILD / "asan.so").resolve(), BUILD / "asan_start.so")
    ]
    return {
        "LD_PRELOAD": " ".join(map(str, libraries)),
        # A backend leaves its memory to the system at exit, and measures its stack by address.
        "ASAN_OPTIONS": "detect_leaks=0:detect_stack_use_after_return=0:allocator_may_return_null=1",
        "UBSAN_OPTIONS": "print_stacktrace=1",
    }
