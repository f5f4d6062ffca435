"""Compressed files, which are unpacked no further than the limit on size."""

import gzip
import io
import zipfile
import zlib
from pathlib import PurePosixPath
from typing import IO

from regimecast.data.parsing.names import listed, quoted
from regimecast.data.series.sizes import check_bytes
from regimecast.errors import InputError

GZIP_SIGNATURE = b"\x1f\x8b"
ZIP_SIGNATURE = b"PK\x03\x04"
_UNSUPPORTED_SIGNATURES = (b"BZh9", b"\xfd7zXZ", b"\x28\xb5\x2f\xfd")  # bzip2, xz and Zstandard
_DOCUMENT_SUFFIXES = (".md", ".pdf", ".html", ".json", ".xml")
_DOCUMENT_STEMS = ("readme", "license")
_CHUNK_BYTES = 2**20


class DamagedArchive(InputError):
    """An archive that cannot be unpacked."""


def unpack(content: bytes, member: str | None = None) -> bytes:
    """Return the file within a gzip or zip archive. Anything else, even a workbook, is returned as it is."""
    try:
        if content.startswith(GZIP_SIGNATURE):
            return _read_within_limit(gzip.GzipFile(fileobj=io.BytesIO(content)))
        if content.startswith(ZIP_SIGNATURE):
            return _unzip(content, member)
    except (OSError, EOFError, RuntimeError, zlib.error, zipfile.BadZipFile) as error:
        raise DamagedArchive(f"the archive or workbook is damaged or locked ({quoted(error)})") from None
    if content.startswith(_UNSUPPORTED_SIGNATURES):
        raise InputError("the file is compressed with neither gzip nor zip: unpack it first")
    return content


def _unzip(content: bytes, member: str | None) -> bytes:
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        is_workbook = any(name.startswith("xl/") for name in archive.namelist())
        if is_workbook:
            return content
        name = _choose_member(archive, member)
        return _read_within_limit(archive.open(name))


def _read_within_limit(file: IO[bytes] | gzip.GzipFile) -> bytes:
    content = bytearray()
    while chunk := file.read(_CHUNK_BYTES):
        check_bytes(len(content) + len(chunk), "unpacked, the file")
        content += chunk
    return bytes(content)


def _choose_member(archive: zipfile.ZipFile, wanted: str | None) -> str:
    """Return the name of the data file that was asked for, or else of the only one."""
    paths = [PurePosixPath(member.filename) for member in archive.infolist() if not member.is_dir()]
    data_files = [path for path in paths if _may_hold_data(path)]
    if not data_files:
        raise InputError("the archive holds 0 data files")
    matches = [path for path in data_files if wanted in (str(path), path.name, path.stem)]
    candidates = matches or data_files
    if len(candidates) > 1:
        names = [path.name for path in data_files]
        raise InputError(
            f"the archive holds {len(names)} data files: choose one of {listed(names)} with --sheet",
            option="sheet",
            choices=names,
        )
    return str(candidates[0])


def _may_hold_data(path: PurePosixPath) -> bool:
    is_hidden = path.name.startswith(".")
    is_document = path.suffix in _DOCUMENT_SUFFIXES or path.stem.casefold() in _DOCUMENT_STEMS
    return not (is_hidden or is_document)
