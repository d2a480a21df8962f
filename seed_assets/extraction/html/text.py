"""An element's text as a reader of the page sees it."""

import re

from turbohtml import Element, Text

_BLOCKS = (
    "address|article|aside|blockquote|br|button|caption|center|d[dlt]|details|div|fieldset|figcaption|figure|footer|"
    "form|h[1-6]|header|hr|legend|li|main|nav|[ou]l|option|p|pre|section|summary|table|t[dhr]|title"
)
# These work on the parser's own output, in which every attribute is quoted and no text holds a bare `<`.
_REST_OF_TAG = r'[^">]*+(?:"[^"]*+"[^">]*+)*+>'
_UNSEEN = re.compile(
    r"<(?:!--.*?-->|\?[^>]*>|"
    rf"(script|style|template|noscript|iframe|noembed|noframes|r[pt])(?=[ >]){_REST_OF_TAG}.*?</\1>)",
    re.S,
)
_BLOCK = re.compile(rf"</?(?:{_BLOCKS})(?=[ >]){_REST_OF_TAG}")
_TAG = re.compile(rf"<{_REST_OF_TAG}")
_RAISED = re.compile(rf"<sup(?=[ >]){_REST_OF_TAG}([-−]?[0-9]+)</sup>")
_SUPERSCRIPTS = str.maketrans("0123456789-−", "⁰¹²³⁴⁵⁶⁷⁸⁹⁻⁻")


def text_of(node: Element) -> str:
    """Without scripts and styles, with a space where a block or a line ends, and with white space collapsed."""
    text = node.inner_html
    if "<" in text or "&" in text:
        text = node.text if len(node) == 1 and isinstance(node[0], Text) else _flattened(text)
    if text.isprintable() and "  " not in text:
        return text.strip()
    # The spaces inside a script's strings are data.
    return text.strip() if node.tag == "script" else " ".join(text.split())


def _flattened(markup: str) -> str:
    markup = _UNSEEN.sub("", markup)
    if "<sup" in markup:
        # Or else 10<sup>3</sup> would read as 103.
        markup = _RAISED.sub(lambda match: match[1].translate(_SUPERSCRIPTS), markup)
    text = _TAG.sub("", _BLOCK.sub(" ", markup))
    if "&" in text:
        text = text.replace("&nbsp;", " ").replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&")
    return text
