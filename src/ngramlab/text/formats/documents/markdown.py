"""Markdown: the page that it makes, without its front matter or its fenced code."""

import re
from collections.abc import Iterator

from markdown_it import MarkdownIt

from ngramlab.text.decoding import decode_whole
from ngramlab.text.formats.documents import html

_FRONT_MATTER = re.compile(r"\A(---|\+\+\+) *\n(?=[\w-]+ *[:=]).*?\n\1 *\n", re.DOTALL)


def paragraphs(content: bytes, name: str) -> Iterator[str]:
    """Yield the paragraphs of a Markdown text in UTF-8."""
    text = _FRONT_MATTER.sub("", decode_whole(content, name))
    converter = MarkdownIt("commonmark").enable(["table", "strikethrough"])
    converter.add_render_rule("fence", lambda *token: "")
    return html.paragraphs(converter.render(text).encode(), name)
