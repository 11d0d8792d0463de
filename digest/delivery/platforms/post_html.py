"""Renders an issue as the unstyled HTML that platforms' editors import, through their APIs or by pasting."""

import re
from collections.abc import Callable
from typing import Any

import lxml.html
from django.conf import settings
from django.template.loader import render_to_string

from digest.publication.images import ImageRecord
from digest.publication.issues import IssueRecord

WORD_JOINER = "\u2060"
# The positions inside `{{`, `{%`, `{#`, Ghost's `%%{` and listmonk's `@TrackLink`.
_TEMPLATE_DELIMITER = re.compile(r"(?<=\{)(?=[{%#])|(?<=%%)(?=\{)|(?<=@)(?=TrackLink)")
_FORMATTING_NEWLINE = re.compile(r"(?<=<br>)\n|\n(?=</?(?:p|ul|ol|li)[ >])")


def escape_template_tags(text: str) -> str:
    """Break template delimiters with an invisible character, so that a platform does not evaluate a source's text.

    A character reference would be decoded when the platform's editor saves the post.
    """
    return _TEMPLATE_DELIMITER.sub(WORD_JOINER, text)


def serialize_html(element: Any) -> str:
    return str(lxml.html.tostring(element, encoding="unicode", with_tail=False))


def parse_html(html: str) -> Any:
    return lxml.html.fragment_fromstring(html, create_parent="article")


def render_post_html(issue: IssueRecord, get_image_url: Callable[[ImageRecord], str] = lambda image: image.url) -> str:
    """Return the feed's rendering of `issue` in the active language, with absolute links and images as figures."""
    root = parse_html(render_to_string("site/parts/feed_issue.html", {"issue": issue}))
    root.make_links_absolute(settings.SITE_URL, handle_failures="ignore")
    for link in root.iter("a"):
        url = link.get("href", "")
        link.set("href", url.replace("{", "%7B").replace("}", "%7D").replace("@TrackLink", "%40TrackLink"))
    images = {block.image.url: block.image for block in issue.blocks if block.image}
    for image in list(root.iter("img")):
        image.set("src", get_image_url(images[image.get("src")]))
        _convert_to_figure(image)
    # The sponsor's block. Ghost's quotes cannot hold paragraphs or lists, and some themes barely mark a quote.
    for quote in root.findall("blockquote"):
        quote.addprevious(lxml.html.Element("hr"))
        quote.addnext(lxml.html.Element("hr"))
        quote.drop_tag()
    for element in root.iter("*"):
        element.attrib.pop("class", None)
    # Ghost drops <small> and the space before it, which would join a quick link to its source's name.
    html = re.sub(r" <small>(?!</small>)", "<small>&nbsp;·&nbsp;", "".join(map(serialize_html, root)))
    # An editor that preserves whitespace would print the template's newlines.
    return escape_template_tags(_FORMATTING_NEWLINE.sub("", html).replace("\n", " "))


def _convert_to_figure(image: Any) -> None:
    figure = image.getparent()
    figure.tag = "figure"
    figure.set("style", "margin:1em 0")
    image.set("style", "max-width:100%;height:auto")
    for line_break in figure.findall("br"):
        line_break.drop_tree()
    for caption in figure.findall("small"):
        caption.tag = "figcaption"
