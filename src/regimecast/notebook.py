"""Results as a notebook shows them: a title, sentences and tables, with no script."""

from collections.abc import Iterable, Mapping
from html import escape
from typing import Any


def card(title: str, sentences: Iterable[str | None], tables: Mapping[str, Any]) -> str:
    """`tables` are DataFrames, by heading."""
    parts = [f"<h4>{escape(title)}</h4>", *(f"<p>{escape(text)}</p>" for text in sentences if text)]
    for heading, table in tables.items():
        parts += [
            f"<p><b>{escape(heading)}</b></p>",
            table.to_html(float_format="{:,.3f}".format, border=0, na_rep=""),
        ]
    return f'<div class="tex2jax_ignore mathjax_ignore">{"".join(parts)}</div>'
