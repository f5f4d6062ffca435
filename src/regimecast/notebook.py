"""Results as a notebook shows them: a title, sentences and tables, with no script."""

from collections.abc import Iterable, Mapping
from html import escape
from typing import Any


def card(title: str, sentences: Iterable[str | None], tables: Mapping[str, Any]) -> str:
    """Return the HTML of a result. `tables` maps each heading to a DataFrame."""
    parts = [f"<h4>{escape(title)}</h4>"]
    for sentence in sentences:
        if sentence:
            parts.append(f"<p>{escape(sentence)}</p>")
    for heading, table in tables.items():
        parts.append(f"<p><b>{escape(heading)}</b></p>")
        parts.append(table.to_html(float_format="{:,.3f}".format, border=0, na_rep=""))
    body = "".join(parts)
    # These classes stop a notebook from typesetting dollar signs as mathematics.
    return f'<div class="tex2jax_ignore mathjax_ignore">{body}</div>'
