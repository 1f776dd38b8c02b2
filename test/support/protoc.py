"""Google's own compiler and runtime, as the reference for Protobuf."""

import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import grpc_tools
from google.protobuf import descriptor_pb2, descriptor_pool, message_factory
from google.type import date_pb2
from grpc_tools import protoc

# Where grpcio-tools and googleapis-common-protos keep their .proto files
INSTALLED = (Path(grpc_tools.__file__).parent / "_proto", Path(date_pb2.__file__).parents[2])
SAMPLES = Path(__file__).parents[1] / "proto"


def compile_files(root: Path, names: Sequence[str]) -> dict[str, Any]:
    """The descriptors of the files and their imports by name, dependencies first."""
    with tempfile.NamedTemporaryFile() as output:
        includes = [f"-I{folder}" for folder in (root, *INSTALLED)]
        if protoc.main(["protoc", *includes, "--include_imports", f"-o{output.name}", *names]):
            raise ValueError(f"protoc refused {names}")
        files = descriptor_pb2.FileDescriptorSet.FromString(output.read()).file
    return {file.name: file for file in files}


def compile_text(text: str) -> dict[str, Any]:
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "main.proto").write_text(text)
        return compile_files(Path(folder), ["main.proto"])


def message_class(text: str, name: str) -> Any:
    pool = descriptor_pool.DescriptorPool()
    for file in compile_text(text).values():
        pool.Add(file)
    return message_factory.GetMessageClass(pool.FindMessageTypeByName(name))


def varint(number: int) -> bytes:
    number %= 2**64
    return bytes([number]) if number < 0x80 else bytes([number & 0x7F | 0x80]) + varint(number >> 7)


def field(number: int, value: int | bytes) -> bytes:
    """A field on the wire: a varint, or bytes with their length."""
    if isinstance(value, int):
        return varint(number << 3) + varint(value)
    return varint(number << 3 | 2) + varint(len(value)) + value
