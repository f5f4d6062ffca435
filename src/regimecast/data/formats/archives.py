"""Compressed files, unpacked no further than the limit on size."""

import gzip
import io
import zipfile
import zlib
from pathlib import PurePosixPath
from typing import IO

from regimecast.data.parsing.names import listed, quoted
from regimecast.data.series.sizes import check_bytes
from regimecast.errors import InputError

GZIP, ZIP = b"\x1f\x8b", b"PK\x03\x04"
_OTHERS = (b"BZh9", b"\xfd7zXZ", b"\x28\xb5\x2f\xfd")
_NOT_DATA = (".md", ".pdf", ".html", ".json", ".xml")


class Damaged(InputError):
    pass


def unpacked(content: bytes, member: str | None = None) -> bytes:
    """The file within a gzip or zip archive. Anything else, a workbook included, comes back as it is."""
    try:
        if content.startswith(GZIP):
            return _within_limit(gzip.GzipFile(fileobj=io.BytesIO(content)))
        if content.startswith(ZIP):
            with zipfile.ZipFile(io.BytesIO(content)) as archive:
                if not any(name.startswith("xl/") for name in archive.namelist()):
                    return _within_limit(archive.open(_only_file(archive, member)))
    except (OSError, EOFError, RuntimeError, zlib.error, zipfile.BadZipFile) as error:
        raise Damaged(f"the archive or workbook is damaged or locked ({quoted(error)})") from None
    if content.startswith(_OTHERS):
        raise InputError("the file is compressed with neither gzip nor zip: unpack it first")
    return content


def _within_limit(file: IO[bytes] | gzip.GzipFile) -> bytes:
    content = bytearray()
    while chunk := file.read(2**20):
        check_bytes(len(content) + len(chunk), "unpacked, the file")
        content += chunk
    return bytes(content)


def _only_file(archive: zipfile.ZipFile, member: str | None) -> str:
    paths = (PurePosixPath(part.filename) for part in archive.infolist() if not part.is_dir())
    files = [path for path in paths if not path.name.startswith(".") and path.suffix not in _NOT_DATA]
    files = [path for path in files if path.stem.casefold() not in ("readme", "license")]
    chosen = [path for path in files if member in (str(path), path.name, path.stem)] or files
    if len(chosen) != 1:
        advice = f": choose one of {listed([path.name for path in files])} with --sheet" * bool(files)
        raise InputError(f"the archive holds {len(files)} data files{advice}")
    return str(chosen[0])
