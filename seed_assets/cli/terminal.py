"""Collected text made harmless to a terminal."""

import re

# Control characters, and the marks that reverse the direction of the text after them.
_CONTROLS = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069]")


def printable(text: str) -> str:
    """On one line, with each control character spelled out, as in `\\x1b`."""
    return _CONTROLS.sub(lambda match: match[0].encode("unicode_escape").decode(), text)


def printable_json(text: str) -> str:
    """The same JSON value, given one that is written on one line."""
    return _CONTROLS.sub(lambda match: f"\\u{ord(match[0]):04x}", text)
