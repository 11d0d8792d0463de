"""Any JSON API, with a mapping from our fields to paths in its response that an editor gives."""

from collections.abc import Iterator, Mapping
from urllib.parse import urljoin

from django.utils.translation import gettext_lazy as _

from sources.adapters.adapter import Adapter, Option
from sources.adapters.base import FeedPage, FetchedDocument
from sources.adapters.json_path import load_json, text_at
from sources.adapters.json_rows import read_rows, rows_at
from sources.parsing.url_utils import with_query


def read(document: FetchedDocument) -> FeedPage:
    data, mapping = load_json(document), document.options
    page = read_rows(rows_at(data, mapping.get("items", "")), mapping, document)
    if following := text_at(data, mapping.get("next", "")):
        parameter = mapping.get("next_parameter")
        page.next = (
            with_query(document.url, **{parameter: following}) if parameter else urljoin(document.url, following)
        )
    return page


def check_options(options: Mapping[str, str]) -> Iterator[tuple[str, str]]:
    if not options.keys() & {"title", "link", "text", "html"}:
        yield "title", str(_("Map at least the headline or the link."))


ADAPTER = Adapter(
    kind="json",
    parse=read,
    options=(
        Option(
            "items", _("Articles"), _("The path to the list, such as data.posts. Leave empty if the reply is the list.")
        ),
        Option(
            "title",
            _("Headline"),
            _("A path inside one article of the list. Write a|b for the first that has a value."),
        ),
        Option("link", _("Link"), _("A path, or a template such as https://example.org/post/{id}.")),
        Option("date", _("Date")),
        Option("text", _("Text")),
        Option("html", _("Text as HTML")),
        Option("id", _("Id")),
        Option("author", _("Author")),
        Option("image", _("Picture")),
        Option("points", _("Points")),
        Option("comments", _("Comments")),
        Option("next", _("Next page"), _("The path to the next page's address or cursor.")),
        Option("next_parameter", _("Paging parameter"), _("If that is a cursor, the parameter that takes it.")),
    ),
    check_options=check_options,
)
