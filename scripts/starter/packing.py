"""Turns an exported adapter into a starter's file: half the size, and with what ragwell needs to know in its header."""

import json
import struct
from pathlib import Path


def read(path: Path) -> tuple[dict[str, str], dict[str, dict[str, list[int]]], bytes]:
    """A safetensors file's metadata, its tensors' descriptions, and their bytes."""
    content = path.read_bytes()
    (length,) = struct.unpack_from("<Q", content)
    header = json.loads(content[8 : 8 + length])
    return header.pop("__metadata__"), header, content[8 + length :]


def pack(exported: Path, starter: Path, metadata: dict[str, str]) -> None:
    """`exported` holds f32, and `starter` gets f16."""
    own, tensors, data = read(exported)
    count = len(data) // 4
    halves = struct.pack(f"<{count}e", *struct.unpack(f"<{count}f", data))
    described = {
        name: {"dtype": "F16", "shape": one["shape"], "data_offsets": [offset // 2 for offset in one["data_offsets"]]}
        for name, one in tensors.items()
    }
    header = json.dumps({"__metadata__": own | metadata} | described, sort_keys=True, separators=(",", ":")).encode()
    header += b" " * (-len(header) % 8)
    starter.write_bytes(struct.pack("<Q", len(header)) + header + halves)
