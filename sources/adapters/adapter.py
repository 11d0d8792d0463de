"""What a kind of source declares: its parser, its HTTP client, the URLs it recognises, and its flags."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from sources.adapters.base import FeedPage, FetchedDocument
from sources.fetch.clients import SourceClient

if TYPE_CHECKING:
    from django_stubs_ext import StrOrPromise


@dataclass(frozen=True)
class SourcePreset:
    """The URL to fetch, and a name for the source, worked out from the URL that an editor pasted."""

    url: str
    name: str = ""


@dataclass(frozen=True)
class Option:
    """A key of `Source.options`. The source's form has a text field for each."""

    name: str
    label: StrOrPromise
    help: StrOrPromise = ""


@dataclass(frozen=True, kw_only=True)
class Adapter:
    kind: str
    # Turns a response into articles, with no network or database. None for a kind with no web address.
    parse: Callable[[FetchedDocument], FeedPage] | None = None
    client: type[SourceClient] = SourceClient

    # A regular expression for URLs that are of this kind as they stand.
    url_pattern: str = ""
    # The domains of the service's own site, and a function from a page's path segments and query to the API's URL.
    sites: tuple[str, ...] = ()
    from_site_url: Callable[[list[str], dict[str, str]], SourcePreset | None] | None = None
    # For a service that any host may run. It gets a page's URL and a function that fetches JSON.
    discover: Callable[[str, Callable[[str], Any]], SourcePreset | None] | None = None

    # Shown to an editor who adds a source of this kind.
    notice: StrOrPromise = ""
    options: tuple[Option, ...] = ()
    # Yields an option's name and a message for each fault. Only a kind with a mapping or selectors has this.
    check_options: Callable[[Mapping[str, str]], Iterable[tuple[str, str]]] | None = None

    # The genre of all its items, as a value of `sources.models.Genre`; empty if that varies.
    genre: str = ""

    # Sources on one host with the same secret share a rate limit.
    is_api: bool = True
    # An API's next page is in its Link header, if the parser finds none.
    follows_link_header: bool = True
    # A site can advertise a replacement when its URL stops working.
    is_feed: bool = False
    # Readers can open its URL, so links to that URL keep their query.
    is_web_page: bool = False
    # A new source's type is "aggregator".
    is_aggregator: bool = False
    # Scripts post its articles with a token.
    is_pushed: bool = False
    # Editors add its articles one by one. They never count as old, and the source has no health.
    is_manual: bool = False
    # It is read over IMAP, and gives no articles itself: each accepted sender in it is a source.
    is_mailbox: bool = False
    # Its articles come from the messages in a mailbox.
    is_mailed: bool = False
    needs_secret: bool = False
    # The secret is also sent for article pages on the source's own origin.
    secret_applies_to_articles: bool = True
    # An editor's choice of encoding also applies to article pages.
    encoding_applies_to_articles: bool = False
    # It lists a whole site with the dates of last changes, so an article page's own date wins.
    lists_whole_site: bool = False

    @property
    def is_polled(self) -> bool:
        return self.has_web_address or self.is_mailbox

    @property
    def has_web_address(self) -> bool:
        return self.parse is not None

    @property
    def needs_options(self) -> bool:
        return self.check_options is not None
