"""One measurement with its target, and a Markdown table of them."""

from dataclasses import dataclass, field
from typing import Literal

type Unit = Literal["s", "ESS/s", "GB", "compilations"]


@dataclass(frozen=True)
class Row:
    """Ratios are to the best of `peers`. Give at most one of the three kinds of target."""

    case: str
    ours: float
    peers: dict[str, float] = field(default_factory=dict)
    unit: Unit = "s"
    times_faster: float | None = None
    times_as_long: float | None = None
    at_most: float | None = None

    @property
    def ranked_peers(self) -> list[tuple[str, float]]:
        return sorted(self.peers.items(), key=lambda peer: peer[1], reverse=self.unit == "ESS/s")

    @property
    def speed_up(self) -> float:
        best = self.ranked_peers[0][1]
        return self.ours / best if self.unit == "ESS/s" else best / self.ours

    @property
    def ratio(self) -> str:
        if not self.peers:
            return ""
        if self.times_as_long is None and self.at_most is None:
            return f"{_rounded(self.speed_up)}x as fast"
        return f"{_rounded(1 / self.speed_up)}x as long"

    @property
    def verdict(self) -> tuple[str, str]:
        """The target, and whether it was met."""
        if self.at_most is not None:
            target, met = f"≤ {amount(self.at_most, self.unit)}", self.ours <= self.at_most
        elif self.peers and self.times_faster is not None:
            target, met = f"≥ {self.times_faster:g}x", self.speed_up >= self.times_faster
        elif self.peers and self.times_as_long is not None:
            target, met = f"≤ {self.times_as_long:g}x", 1 / self.speed_up <= self.times_as_long
        else:
            return "", ""
        return target, "met" if met else "**missed**"


def markdown(rows: list[Row]) -> str:
    lines = [("Case", "regimecast", "Against", "Ratio", "Target", "Result"), ("---",) * 6] if rows else []
    for row in rows:
        peers = "; ".join(f"{name} {amount(value, row.unit)}" for name, value in row.ranked_peers)
        lines.append((row.case, amount(row.ours, row.unit), peers, row.ratio, *row.verdict))
    return "\n".join(f"| {' | '.join(cells)} |" for cells in lines)


def amount(value: float, unit: Unit) -> str:
    if unit == "s" and value < 0.1:
        return f"{_rounded(value * 1e6)} µs" if value < 1e-3 else f"{_rounded(value * 1e3)} ms"
    return f"{_rounded(value)} {unit}"


def _rounded(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"
