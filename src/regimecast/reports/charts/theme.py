"""The colours and the chart style of every page and figure."""

from collections.abc import Sequence

INK = "#17212e"
MUTED = "#5a6675"
FAINT = "#aab3bf"
RULE = "#e4e8ed"
ALERT = "#b3261e"
FONT = 'Inter, system-ui, -apple-system, "Segoe UI", Roboto, Helvetica, Arial, sans-serif'
CHAIN_COLOURS = ("#17212e", "#8a63c9", "#2aa79b", "#a9a39a")  # These differ from the usual regimes'.
RIVAL = CHAIN_COLOURS[1]  # This marks a forecast that ours is set against.

# These run from cool to warm, and come mostly from the colour-blind-safe schemes of Okabe and Ito
# and of Paul Tol.
_PALETTE = (
    "#332288",
    "#0072b2",
    "#6cc0ee",
    "#009e73",
    "#a8ddb5",
    "#f0e442",
    "#e69f00",
    "#cc3311",
    "#882255",
    "#3d1c0b",
)
_ORDER_OF_USE = (1, 7, 6, 2, 8, 3, 5, 0, 4, 9)


def regime_colours(names: Sequence[str]) -> dict[str, str]:
    """Give each regime a colour, from cool for the first to warm for the last."""
    positions = sorted(_ORDER_OF_USE[: len(names)])
    return {name: _PALETTE[position] for name, position in zip(names, positions, strict=True)}


def tint(colour: str, opacity: float) -> str:
    """Make a hexadecimal colour translucent."""
    red, green, blue = bytes.fromhex(colour[1:])
    return f"rgba({red},{green},{blue},{opacity})"


_AXIS = {
    "gridcolor": RULE,
    "linecolor": FAINT,
    "tickcolor": FAINT,
    "zeroline": False,
    "fixedrange": True,
    "automargin": True,
    "title": {"font": {"size": 12}, "standoff": 8},
}
TEMPLATE = {
    "layout": {
        "font": {"family": FONT, "size": 11, "color": MUTED},
        "paper_bgcolor": "white",
        "plot_bgcolor": "white",
        "margin": {"l": 8, "r": 8, "t": 8, "b": 28},
        "xaxis": _AXIS | {"showgrid": False, "showline": True, "ticks": "outside", "ticklen": 4},
        "yaxis": _AXIS | {"ticklabelstandoff": 4},
        "hoverlabel": {"bgcolor": "white", "bordercolor": FAINT, "font": {"color": INK, "size": 12}},
        "legend": {"orientation": "h", "x": 0, "y": 1.02, "yanchor": "bottom", "traceorder": "normal"},
        "annotationdefaults": {"showarrow": False, "font": {"color": INK, "size": 11}},
    }
}
