"""Which series a watchlist holds, and the folder of each."""

import hashlib
import os
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from regimecast.data import SERVICES, public_name
from regimecast.data.formats.delimited import text_from_bytes
from regimecast.data.series.declarations import FLAGS
from regimecast.errors import InputError
from regimecast.wording import join_names, printable, slug

SELECTORS = ("column", "sheet", "ticker", "every")  # the options that choose among a source's series

_NAMED = re.compile(rf"({'|'.join(SERVICES)}|sample):(.*)", re.IGNORECASE)
_COMMENT = re.compile(r"(^|\s)#.*")
_OPTION = re.compile(r"\s+--([a-z-]+)[\s=]+")
_POOLED = re.compile(r"\s+--pooled\b")
_DECLARED = re.compile(rf"""\s+({"|".join(FLAGS.values())})[\s=]+("[^"]*"|'[^']*'|\S+)""")
_QUOTED = re.compile(r"""^(["'])(.*)\1$""")
_DATA_ROW = re.compile(r"(^|[\s,;|])\W{0,2}\d")  # Some cell starts with a number.
_EXTENSION = re.compile(r"\.[a-z]{2,7}\b", re.IGNORECASE)
_MAX_LIST_BYTES = 2**20
_LINES_TO_RECOGNISE_A_LIST = 20

# Splits, real dates and exclusions, by keyword.
type Declarations = tuple[tuple[str, tuple[str, ...]], ...]


@dataclass(frozen=True)
class Source:
    """One entry of a watchlist."""

    address: str  # spelt one way, however the user wrote it
    options: tuple[tuple[str, str], ...] = ()  # for reading, sorted by name
    more: tuple["Source", ...] = ()  # the further series of a joint or a pooled model
    pooled: bool = False
    declared: Declarations = ()  # Adding one leaves it the same series, in the same folder.

    @property
    def parts(self) -> tuple["Source", ...]:
        """Return each series of the entry as a source by itself."""
        return Source(self.address, self.options), *self.more

    def selecting(self, option: str, values: Sequence[str]) -> "Source":
        """Return the entry with a series for each of the `values` of an option, such as several columns."""
        parts = []
        for part in self.parts:
            for value in values:
                options = dict(part.options) | {option: value}
                parts.append(Source(part.address, tuple(sorted(options.items()))))
        first, *rest = parts
        return replace(first, more=tuple(rest), pooled=self.pooled, declared=self.declared)

    @property
    def name(self) -> str:
        return printable(public_name(self.address))

    @property
    def label(self) -> str:
        if self.more:
            return join_names([part.label for part in self.parts])
        selected = [value for option, value in self.options if option in SELECTORS]
        if not selected:
            return self.name
        return printable(f"{self.name} ({', '.join(selected)})")

    @property
    def folder(self) -> str:
        """Name the run's folder. It depends on this entry alone, so it stays as the list changes."""
        words = []
        for part in self.parts:
            words.append(part.address)
            words += [f"{option}={value}" for option, value in part.options]
        if self.pooled:
            words.append("pooled")
        digest = hashlib.sha256(os.fsencode("\0".join(words))).hexdigest()
        return f"{slug(self.label)}-{digest[:10]}"


def gather(given: Iterable[str | os.PathLike[str]]) -> list[Source]:
    """Return each source once, in order. A file that lists sources is replaced by them."""
    sources = []
    for entry in given:
        source = _parse_entry(os.fspath(entry))
        listed = [] if source.more else _read_list(source.address)
        sources += listed or [source]
    if not sources:
        raise InputError("there is nothing to watch: name a source, or a file that lists some")
    return list(dict.fromkeys(sources))


def labels(sources: list[Source]) -> list[str]:
    """Label each source. Files of one name are numbered in order, since pages name no directory."""
    totals = Counter(source.label for source in sources)
    seen: Counter[str] = Counter()
    distinct = []
    for source in sources:
        label = source.label
        seen[label] += 1
        distinct.append(f"{label} #{seen[label]}" if totals[label] > 1 else label)
    return distinct


def _parse_entry(entry: str, base: Path = Path()) -> Source:
    """Parse an entry, which may join several series by `+`, each as in `prices.csv --column AAPL`."""
    whole_address = _address(entry, base)
    if _is_file(whole_address):
        return Source(whole_address)

    entry, pooled_flags = _POOLED.subn("", entry)
    declared = _parse_declarations(entry)
    entry = _DECLARED.sub("", entry)
    parts: list[Source] = []
    for piece in entry.split(" + "):
        parts += _parse_source(piece.strip(), base).parts
    first, *rest = parts
    return replace(first, more=tuple(rest), pooled=pooled_flags > 0, declared=declared)


def _parse_declarations(entry: str) -> Declarations:
    found = _DECLARED.findall(entry)
    declarations = []
    for keyword, flag in FLAGS.items():
        periods = tuple(_unquoted(value) for given_flag, value in found if given_flag == flag)
        if periods:
            declarations.append((keyword, periods))
    return tuple(declarations)


def _parse_source(text: str, base: Path) -> Source:
    place, *words = _OPTION.split(text)
    options = defaultdict(list)
    for flag, value in zip(words[::2], words[1::2], strict=True):
        options[flag.replace("-", "_")].append(_unquoted(value))

    source = Source(_address(_unquoted(place), base))
    for name, values in options.items():
        is_repeatable = name in ("column", "ticker")
        source = source.selecting(name, values if is_repeatable else values[-1:])
    return source


def _unquoted(text: str) -> str:
    return _QUOTED.sub(r"\2", text.strip())


def _address(source: str, base: Path = Path()) -> str:
    named = _NAMED.match(source)
    if not named:
        # Links are not resolved: "latest.csv" stays one series as it is pointed at newer files.
        return os.path.abspath(base / os.path.expanduser(source))  # noqa: PTH100, PTH111
    service = named[1].lower()
    symbol = named[2].strip().upper()
    if service == "sample":
        symbol = symbol.lower()
    elif service != "yahoo":
        symbol = symbol.removeprefix("^")
    return f"{service}:{symbol}"


def _is_file(address: str) -> bool:
    return os.path.isfile(address)  # noqa: PTH113 (Unlike Path.is_file, this never raises.)


def _read_list(address: str) -> list[Source]:
    """Return the sources that a file lists, or none if it is not a list."""
    path = Path(address)
    try:
        if _NAMED.match(address) or not path.is_file() or path.stat().st_size > _MAX_LIST_BYTES:
            return []
        text = text_from_bytes(path.read_bytes())
    except (OSError, ValueError):
        return []  # Reading it as a series will say what is wrong.

    uncommented = [_COMMENT.sub("", line).strip() for line in text.splitlines()]
    lines = [line for line in uncommented if line]
    # A data file is not a list, even under a title such as "FRED: DGS10".
    data_rows = [line for line in lines if _is_data_row(line)]
    if len(data_rows) > len(lines) / 2:
        return []
    if not any(_names_a_source(line, path.parent) for line in lines[:_LINES_TO_RECOGNISE_A_LIST]):
        return []
    return [_parse_entry(line, path.parent) for line in lines]


def _is_data_row(line: str) -> bool:
    place = _OPTION.split(line)[0]
    return bool(_DATA_ROW.search(place)) and not _EXTENSION.search(place)


def _names_a_source(line: str, base: Path) -> bool:
    if not line.isprintable():
        return False
    address = _parse_entry(line, base).address
    return bool(_NAMED.match(address)) or _is_file(address)
