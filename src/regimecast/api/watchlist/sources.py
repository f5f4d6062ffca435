"""Which series a watchlist holds, and the folder of each."""

import hashlib
import os
import re
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from regimecast.data import SERVICES, public_name
from regimecast.data.formats.delimited import text_from_bytes
from regimecast.errors import InputError
from regimecast.wording import printable, slug

_NAMED = re.compile(rf"({'|'.join(SERVICES)}|sample):(.*)", re.IGNORECASE)
_COMMENT = re.compile(r"(^|\s)#.*")
_OPTION = re.compile(r"\s+--([a-z-]+)[\s=]+")
_DATA_ROW = re.compile(r"(^|[\s,;|])\W{0,2}\d")  # some cell starts with a number
_EXTENSION = re.compile(r"\.[a-z]{2,7}\b", re.IGNORECASE)
PICKING = ("column", "sheet", "ticker", "every")  # the options that choose among series
_MOST_LIST_BYTES, _TELLING_LINES = 2**20, 20


@dataclass(frozen=True)
class Source:
    address: str  # spelt one way, however the user wrote it
    options: tuple[tuple[str, str], ...] = ()  # for reading, sorted by name

    @property
    def name(self) -> str:
        return printable(public_name(self.address))

    @property
    def label(self) -> str:
        picked = [value for option, value in self.options if option in PICKING]
        return printable(f"{self.name} ({', '.join(picked)})") if picked else self.name

    @property
    def folder(self) -> str:
        """Depends on this source alone, so it stays the same as the list changes."""
        identity = "\0".join([self.address, *map("=".join, self.options)])
        return f"{slug(self.label)}-{hashlib.sha256(os.fsencode(identity)).hexdigest()[:10]}"


def gather(given: Iterable[str | os.PathLike[str]]) -> list[Source]:
    """Each source once, in order, with files that list sources opened up."""
    sources = (_source(os.fspath(each)) for each in given)
    unique = dict.fromkeys(entry for source in sources for entry in _listed(source.address) or [source])
    if not unique:
        raise InputError("there is nothing to watch: name a source, or a file that lists some")
    return list(unique)


def labels(sources: list[Source]) -> list[str]:
    """Files of one name are numbered in the list's order, since pages name no directory."""
    plain = pd.Series([source.label for source in sources])
    numbered = plain + " #" + (plain.groupby(plain).cumcount() + 1).astype(str)
    return numbered.where(plain.duplicated(keep=False), plain).tolist()


def _source(entry: str, base: Path = Path()) -> Source:
    """An entry may end in reading options, as in `prices.csv --column AAPL`."""
    whole, (place, *rest) = _address(entry, base), _OPTION.split(entry)
    if os.path.isfile(whole):  # noqa: PTH113 (never raises)
        return Source(whole)
    pairs = zip(rest[::2], rest[1::2], strict=True)
    options = {name.replace("-", "_"): _unquoted(value) for name, value in pairs}
    return Source(_address(_unquoted(place), base), tuple(sorted(options.items())))


def _unquoted(text: str) -> str:
    return re.sub(r"""^(["'])(.*)\1$""", r"\2", text.strip())


def _address(source: str, base: Path = Path()) -> str:
    if not (named := _NAMED.match(source)):
        # Links are not resolved: "latest.csv" stays one series as it is pointed at newer files.
        return os.path.abspath(base / os.path.expanduser(source))  # noqa: PTH100, PTH111
    service, symbol = named[1].lower(), named[2].strip().upper()
    if service == "sample":
        return f"sample:{symbol.lower()}"
    return f"{service}:{symbol if service == 'yahoo' else symbol.removeprefix('^')}"


def _listed(address: str) -> list[Source]:
    """Empty unless this is a list. A data file is none, even under a title such as "FRED: DGS10"."""
    path = Path(address)
    try:
        if _NAMED.match(address) or not path.is_file() or path.stat().st_size > _MOST_LIST_BYTES:
            return []
        text = text_from_bytes(path.read_bytes())
    except (OSError, ValueError):
        return []  # reading it as a series will say what is wrong
    lines = [line for raw in text.splitlines() if (line := _COMMENT.sub("", raw).strip())]
    places = (_OPTION.split(line)[0] for line in lines)
    data_rows = [place for place in places if _DATA_ROW.search(place) and not _EXTENSION.search(place)]
    if len(data_rows) > len(lines) / 2:
        return []
    first = (_source(line, path.parent).address for line in lines[:_TELLING_LINES] if line.isprintable())
    is_list = any(_NAMED.match(entry) or os.path.isfile(entry) for entry in first)  # noqa: PTH113 (never raises)
    return [_source(line, path.parent) for line in lines] if is_list else []
