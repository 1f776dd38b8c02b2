"""A pytest plugin that gives every test's server the instrumented library.

Any report fails the run, also one from a process whose death no test notices.
"""

import shutil
from collections.abc import Iterator
from pathlib import Path

import pytest

from support import cluster

BUILD = cluster.ROOT / "build" / "fuzz"


def sanitizer_environment(folder: Path, log: str = "stderr") -> dict[str, str]:
    """For a server that can read the folder."""
    libraries = [(BUILD / "asan.so").resolve(), BUILD / "asan_start.so"]
    for library in libraries:
        if not (folder / library.name).exists():
            shutil.copy(library, folder)
    return {
        "LD_PRELOAD": " ".join(str(folder / library.name) for library in libraries),
        # A backend leaves its memory to the system at exit, and measures its stack by address.
        "ASAN_OPTIONS": f"log_path={log}:detect_leaks=0:detect_stack_use_after_return=0",
        "UBSAN_OPTIONS": f"log_path={log}:print_stacktrace=1",
    }


def pytest_runtest_setup(item: pytest.Item) -> None:
    if item.name == "test_upgrade":
        pytest.skip("pg_upgrade starts its own servers, which lack the sanitizers' runtime")


@pytest.fixture(scope="session", autouse=True)
def instrumented_servers() -> Iterator[None]:
    plain_installation, plain_start = cluster.stage_installation, cluster.Cluster.start

    def stage_installation(stage: Path, source: Path = cluster.ROOT) -> Path:
        bindir = plain_installation(stage, source)
        (library,) = stage.rglob("schema_registry.so")
        shutil.copy(BUILD / library.name, library)
        return bindir

    def start(server: cluster.Cluster) -> None:
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(server, "environment", server.environment | environment)
            plain_start(server)

    with cluster.server_folder() as folder, pytest.MonkeyPatch.context() as patch:
        environment = sanitizer_environment(folder, str(folder / "report"))
        patch.setattr(cluster, "stage_installation", stage_installation)
        patch.setattr(cluster.Cluster, "start", start)
        yield
        if reports := [path.read_text() for path in folder.glob("report.*")]:
            pytest.fail("\n".join(reports), pytrace=False)
