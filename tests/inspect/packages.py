"""Builds the packages and images that GPU code is shipped in."""

import gzip
import hashlib
import io
import json
import struct
import tarfile

import msgpack
import zstandard

from tests.inspect.samples import zipped


def tarred(members, form=tarfile.PAX_FORMAT):
    """From each member's content by name. None is a folder, and (type, name) a link."""
    stream = io.BytesIO()
    with tarfile.open(fileobj=stream, mode="w", format=form) as archive:
        for name, content in members.items():
            entry = tarfile.TarInfo(name)
            if content is None:
                entry.type = tarfile.DIRTYPE
            elif isinstance(content, tuple):
                entry.type, entry.linkname = content
            else:
                entry.size = len(content)
            archive.addfile(entry, io.BytesIO(content) if entry.size else None)
    return stream.getvalue()


def conda(members):
    return zipped(
        {
            "metadata.json": '{"conda_pkg_format_version": 2}',
            "pkg-k-1-0.tar.zst": zstandard.compress(tarred(members)),
            "info-k-1-0.tar.zst": zstandard.compress(tarred({"info/index.json": b"{}"})),
        }
    )


def oci_layout(*images, compress=gzip.compress):
    """The files of a layout. Each image is its layers' members, from the bottom up."""
    files = {}

    def add(content):
        content = content if isinstance(content, bytes) else json.dumps(content).encode()
        digest = hashlib.sha256(content).hexdigest()
        files[f"blobs/sha256/{digest}"] = content
        return {"digest": f"sha256:{digest}", "size": len(content)}

    packed = {}
    manifests = [
        add(
            {
                "config": add({}),
                "layers": [add(packed.setdefault(repr(m), compress(tarred(m)))) for m in layers],
            }
        )
        for layers in images
    ]
    absent_platform = {"digest": "sha256:" + "0" * 64}
    index = {"manifests": [add({"manifests": [*manifests, absent_platform]})]}
    layout = b'{"imageLayoutVersion": "1.0.0"}'
    return dict(sorted(files.items())) | {
        "index.json": json.dumps(index).encode(),
        "oci-layout": layout,
    }


def docker_save(layers):
    """As Docker wrote it before it took up OCI's layout."""
    names = [f"{hashlib.sha256(bytes([i])).hexdigest()}/layer.tar" for i in range(len(layers))]
    manifest = json.dumps([{"Config": "c.json", "Layers": names}]).encode()
    return dict(sorted(zip(names, map(tarred, layers), strict=True))) | {"manifest.json": manifest}


def kpack(entries, compressed=True):
    """From (binary, target, code object) for each entry."""
    contents = {"format_version": 1, "toc": {}}
    for ordinal, (binary, target, data) in enumerate(entries):
        entry = {"type": "hsaco", "ordinal": ordinal, "original_size": len(data)}
        contents["toc"].setdefault(binary, {})[target] = entry
    body = struct.pack("<I", len(entries)) if compressed else b""
    for _, _, data in entries:
        if compressed:
            body += struct.pack("<I", len(frame := zstandard.compress(data))) + frame
        else:
            contents.setdefault("blobs", []).append({"offset": 64 + len(body), "size": len(data)})
            body += data
    contents["compression_scheme"] = "zstd-per-kernel" if compressed else "none"
    if compressed:
        contents |= {"zstd_offset": 64, "zstd_size": len(body)}
    header = struct.pack("<4sIQ", b"KPAK", 1, 64 + len(body)).ljust(64, b"\0")
    return header + body + msgpack.packb(contents)
