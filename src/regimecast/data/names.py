"""Comparing names across languages, cases and punctuation."""

import re
import unicodedata


def plain(name: str) -> str:
    """Lower-case words without accents or punctuation: "<ÚLTIMO_precio>" gives "ultimo precio"."""
    letters = "".join(c for c in unicodedata.normalize("NFKD", name) if not unicodedata.combining(c))
    return " ".join(re.findall(r"[^\W_]+", unicodedata.normalize("NFC", letters).casefold()))
