"""Which series a watchlist holds, and the folder of each."""

import hashlib
import os
import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import pandas as pd

from regimecast.data import SERVICES, public_name
from regimecast.data.formats.delimited import text_from_bytes
from regimecast.data.series.declarations import FLAGS
from regimecast.errors import InputError
from regimecast.wording import printable, slug, some_of

_NAMED = re.compile(rf"({'|'.join(SERVICES)}|sample):(.*)", re.IGNORECASE)
_COMMENT = re.compile(r"(^|\s)#.*")
_OPTION = re.compile(r"\s+--([a-z-]+)[\s=]+")
_POOLED = re.compile(r"\s+--pooled\b")
_DECLARED = re.compile(rf"""\s+({"|".join(FLAGS.values())})[\s=]+("[^"]*"|'[^']*'|\S+)""")
_DATA_ROW = re.compile(r"(^|[\s,;|])\W{0,2}\d")  # some cell starts with a number
_EXTENSION = re.compile(r"\.[a-z]{2,7}\b", re.IGNORECASE)
PICKING = ("column", "sheet", "ticker", "every")  # the options that choose among series
_MOST_LIST_BYTES, _TELLING_LINES = 2**20, 20


@dataclass(frozen=True)
class Source:
    address: str  # spelt one way, however the user wrote it
    options: tuple[tuple[str, str], ...] = ()  # for reading, sorted by name
    more: tuple["Source", ...] = ()  # the further series of a joint or a pooled model
    pooled: bool = False
    # Splits, real dates and exclusions, by keyword. Adding one leaves it the same series, in the same folder.
    declared: tuple[tuple[str, tuple[str, ...]], ...] = ()

    @property
    def parts(self) -> tuple["Source", ...]:
        return Source(self.address, self.options), *self.more

    def picking(self, option: str, values: Sequence[str]) -> "Source":
        """A series for each of several columns or tickers."""
        first, *rest = (
            Source(x.address, tuple(sorted((dict(x.options) | {option: value}).items())))
            for x in self.parts
            for value in values
        )
        return replace(first, more=tuple(rest), pooled=self.pooled, declared=self.declared)

    @property
    def name(self) -> str:
        return printable(public_name(self.address))

    @property
    def label(self) -> str:
        if self.more:
            return some_of([part.label for part in self.parts])
        picked = [value for option, value in self.options if option in PICKING]
        return printable(f"{self.name} ({', '.join(picked)})") if picked else self.name

    @property
    def folder(self) -> str:
        """Depends on this source alone, so it stays the same as the list changes."""
        words = [word for part in self.parts for word in (part.address, *map("=".join, part.options))]
        identity = "\0".join(words + ["pooled"] * self.pooled)
        return f"{slug(self.label)}-{hashlib.sha256(os.fsencode(identity)).hexdigest()[:10]}"


def gather(given: Iterable[str | os.PathLike[str]]) -> list[Source]:
    """Each source once, in order, with files that list sources opened up."""
    sources = (_source(os.fspath(each)) for each in given)
    unique = dict.fromkeys(
        entry for source in sources for entry in ([] if source.more else _listed(source.address)) or [source]
    )
    if not unique:
        raise InputError("there is nothing to watch: name a source, or a file that lists some")
    return list(unique)


def labels(sources: list[Source]) -> list[str]:
    """Files of one name are numbered in the list's order, since pages name no directory."""
    plain = pd.Series([source.label for source in sources])
    numbered = plain + " #" + (plain.groupby(plain).cumcount() + 1).astype(str)
    return numbered.where(plain.duplicated(keep=False), plain).tolist()


def _source(entry: str, base: Path = Path()) -> Source:
    """An entry may end in reading options, as in `prices.csv --column AAPL`, and join several by `+`."""
    if os.path.isfile(whole := _address(entry, base)):  # noqa: PTH113 (never raises)
        return Source(whole)
    entry, pooled = _POOLED.subn("", entry)
    declared = tuple(
        (keyword, tuple(_unquoted(value) for given, value in _DECLARED.findall(entry) if given == flag))
        for keyword, flag in FLAGS.items()
    )
    entry = _DECLARED.sub("", entry)
    first, *rest = (part for piece in entry.split(" + ") for part in _one_source(piece.strip(), base).parts)
    return replace(first, more=tuple(rest), pooled=bool(pooled), declared=tuple(x for x in declared if x[1]))


def _one_source(entry: str, base: Path) -> Source:
    place, *rest = _OPTION.split(entry)
    source, options = Source(_address(_unquoted(place), base)), defaultdict(list)
    for name, value in zip(rest[::2], rest[1::2], strict=True):
        options[name.replace("-", "_")].append(_unquoted(value))
    for name, values in options.items():
        source = source.picking(name, values if name in ("column", "ticker") else values[-1:])
    return source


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
