"""What a page holds, without a browser."""

import base64
import gzip
import html
import re


def words(page):
    visible = re.sub(r"(?s)<(script|style)\b.*?</\1>|<[^>]+>", "", page)
    return " ".join(html.unescape(visible).split())


def payload(page):
    packed = re.search(r'id="payload"[^>]*>([^<]*)', page)[1]
    return gzip.decompress(base64.b64decode(packed)).decode()
