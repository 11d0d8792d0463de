"""The password and keys in a source's address: finding, masking and encrypting them, and removing them from entries."""

import re
from collections.abc import Callable, Iterator
from itertools import pairwise
from urllib.parse import unquote

from aggregator.text.messages import HIDDEN, StoredMessage
from sources.parsing.url_utils import clean_url
lazy from aggregator.encryption import ENCRYPTED_FRAGMENT, encrypt_fragment

_LOGIN = re.compile(r"(?<=://)([^\s/?#]*)@")
_PARAMETER = re.compile(r"(?<=[?&])([^\s=?&#]*)=([^\s&#]+)")
_SECRET_NAME = re.compile(
    r"(key|token|secret|pass(word|wd|code)?|pwd?|auth(orization)?|sig(n|nature)?|credentials?|jwt|session_?(id)?)$"
)
# These often hold an ordinary word or number, so they count only if the value has both letters and digits.
_AMBIGUOUS_NAMES = {"k", "t", "p", "code", "hash", "access", "appid", "sid", "private"}
# These name a channel or a playlist, however random the value looks.
_PUBLIC_NAME = re.compile(r"(ids?|list|biz)$")
_LETTERS_AND_DIGITS = re.compile(r"(?=.*\d)(?=.*[A-Za-z])[\w=-]+", re.ASCII)
_LONG_RUN = re.compile(r"[A-Za-z0-9]{16}")
_DISTINCTIVE = re.compile(r"(?=.*\d)(?=.*[A-Za-z])[\w=+/.-]{8,}|[A-Za-z0-9]{16,}|(?=.*[a-z][A-Z])[\w-]{20,}", re.ASCII)
_HOST_AND_PATH = re.compile(r"https?://([^\s/?#]+)([^\s?#]*)")
_EXTENSION = re.compile(r"\.(xml|rss|atom|json)$")
_TOKEN = re.compile(r"[\w=.-]+", re.ASCII)
_UUID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}", re.IGNORECASE)
# A change from lower to upper case, or between letter and digit. Random text has many and a name has few.
_CLASS_TRANSITION = re.compile(r"[a-z](?=[A-Z])|[A-Za-z](?=\d)|\d(?=[A-Za-z])")
_SLUG = re.compile(r"[a-z0-9]{1,11}([-_.][a-z0-9]{1,11})*|[A-Za-z0-9]{1,11}")
# These put only public names and ids in a path, however random they look.
_PUBLIC_HOST = re.compile(r"(^|\.)(github\.com|youtube\.com|huggingface\.co|reddit\.com|feedburner\.com)$")
_PUBLIC_PARENT = re.compile(r"channels?|shows?|playlists?|profile|people|tags?|category")
# Kill the Newsletter! and Google Alerts. Their keys may be all letters or all digits.
_KNOWN_PRIVATE_FEED = re.compile(r"(?:kill-the-newsletter\.com|/alerts)/feeds/(\w{16,})")
SHORTEST_MASKED = 4


def _looks_random(value: str) -> bool:
    return len(value) >= 8 and bool(_LETTERS_AND_DIGITS.fullmatch(unquote(value)))


def _is_key(name: str, value: str) -> bool:
    name = unquote(name).lower()
    if _SECRET_NAME.search(name):
        return True
    unexplained = _LONG_RUN.search(value) and not _PUBLIC_NAME.search(name)
    return bool(name in _AMBIGUOUS_NAMES or unexplained) and _looks_random(value)


def _is_distinctive(value: str) -> bool:
    """Return whether `value` is too unlike a word to occur by chance, so that it is removed wherever it appears."""
    return bool(_DISTINCTIVE.fullmatch(value))


def _is_path_key(parent: str, segment: str) -> bool:
    """`segment` is a path segment without its file extension, and `parent` is the segment before it."""
    if _PUBLIC_PARENT.fullmatch(parent) or not _is_distinctive(segment) or not _TOKEN.fullmatch(segment):
        return False
    if _UUID.search(segment) or ((parent == "private" or _SECRET_NAME.search(parent)) and _looks_random(segment)):
        return True
    transition_count = len(_CLASS_TRANSITION.findall(segment))
    has_random_run = any(_looks_random(run) for run in re.findall(r"[A-Za-z0-9]{12,}", segment))
    return transition_count >= (4 if has_random_run else 7) and not _SLUG.fullmatch(segment)


def find_path_keys(url: str) -> list[str]:
    """Return the keys in the path of a feed's `url`, as they are written there."""
    if not (match := _HOST_AND_PATH.match(url)) or _PUBLIC_HOST.search(match[1]):
        return []
    if known := _KNOWN_PRIVATE_FEED.search(match[0]):
        return [known[1]]
    segments = [_EXTENSION.sub("", segment) for segment in match[2].split("/")]
    return [segment for parent, segment in pairwise(segments) if _is_path_key(parent.lower(), unquote(segment))]


def _replace_secrets(text: str, replace: Callable[[str], str]) -> str:
    """Apply `replace` to the password and each key of every URL in `text`."""

    def replace_login(match: re.Match[str]) -> str:
        user, _, password = match[1].partition(":")
        # Without a password, the user name is itself a token.
        return f"{user}:{replace(password)}@" if password else f"{replace(match[1])}@"

    def replace_path(match: re.Match[str]) -> str:
        keys = "|".join(map(re.escape, find_path_keys(match[0])))
        return re.sub(rf"(?<=/)(?:{keys})", lambda key: replace(key[0]), match[0]) if keys else match[0]

    text = _HOST_AND_PATH.sub(replace_path, _LOGIN.sub(replace_login, text))
    return _PARAMETER.sub(
        lambda match: f"{match[1]}={replace(match[2])}" if _is_key(*match.groups()) else match[0], text
    )


def masked(text: str) -> str:
    """The text, with HIDDEN for the password and keys of each address in it."""
    return _replace_secrets(ENCRYPTED_FRAGMENT.sub(HIDDEN, text), lambda _secret: HIDDEN)


def encrypt_url_secrets(url: str) -> str:
    """Encrypt the password and keys of an HTTP `url`. A mailbox's URL holds only a user name, and is unchanged."""
    return _replace_secrets(url, encrypt_fragment) if url.startswith("http") else url


def without_secrets(address: str) -> str:
    """Remove the login and the keys in the query. The path is kept."""
    return AddressSecrets(address).remove_parameters(_LOGIN.sub("", address))


def _build_encoded_pattern(value: str) -> str:
    """Return a regular expression for `value` with any of its characters percent-encoded, once or repeatedly."""
    return "".join(rf"(?:{re.escape(char)}|%(?:25)*(?i:{ord(char):02x}))" for char in value)


class AddressSecrets:
    """The secrets in the addresses under which one source has been read.

    With `is_feed`, keys in the path count too, and a link to the address itself loses its whole query, so that a key
    with any name is removed. A web page keeps the rest of its query, because readers can open that page.
    """

    def __init__(self, *addresses: str, is_feed: bool = False) -> None:
        self.logins = {login for address in addresses for login in _LOGIN.findall(address) if login}
        self.keys = {pair for address in addresses for pair in _PARAMETER.findall(address) if _is_key(*pair)}
        self.path_keys = {key for address in addresses if is_feed for key in find_path_keys(address)}
        self.feeds = {clean_url(address).partition("#")[0] for address in addresses if is_feed and "?" in address}
        values = sorted(filter(_is_distinctive, map(unquote, self._values(""))), key=len, reverse=True)
        keys = [_build_encoded_pattern(value) for value in dict.fromkeys(values)]
        self.key_pattern = re.compile("|".join(keys)) if keys else None
        # A random value is recognised under any name; a word only under its own.
        pairs = [
            (r"[\w.-]{1,40}" if _looks_random(value) else re.escape(name)) + _build_encoded_pattern(f"={value}")
            for name, value in self.keys
        ]
        patterns = [rf"(?:(?<=[?&;])|(?<=%3[Ff]|%26)){pair}(?:(?=%26)|(?![\w%-]))" for pair in pairs]
        patterns += [rf"(?<=://){re.escape(login)}@" for login in self.logins]
        self.pattern = re.compile("|".join([*patterns, *keys])) if patterns or keys else None

    def text(self, text: str) -> str:
        return self.pattern.sub("", text) if self.pattern else text

    def link(self, link: str) -> str:
        """Return `link` without secrets, or "" if one is outside its query, where removing it would break the link."""
        link = self.remove_parameters(_LOGIN.sub(lambda match: "" if match[1] in self.logins else match[0], link))
        return "" if self.pattern and self.pattern.search(link) else link

    def remove_parameters(self, link: str) -> str:
        page, mark, fragment = link.partition("#")
        path, _, query = page.partition("?")
        pairs = query.split("&") if query else []
        kept = [] if page in self.feeds else [pair for pair in pairs if self.text(f"?{pair}") == f"?{pair}"]
        return link if kept == pairs else f"{path}?{'&'.join(filter(None, kept))}".removesuffix("?") + mark + fragment

    def error(self, error: StoredMessage, header: str = "") -> StoredMessage:
        """Servers often repeat the credentials that they refuse. `header` is the source's secret header."""
        values = {}
        for name, value in error.get("with", {}).items():
            if isinstance(value, dict):
                value = self.error(value, header)
            elif isinstance(value, str) and name != "host":
                for secret in sorted(self._values(header), key=len, reverse=True):
                    value = value.replace(secret, HIDDEN)
            values[name] = value
        return error | {"with": values} if values else error

    def _values(self, header: str) -> Iterator[str]:
        passwords = (login.partition(":")[2] or login.rstrip(":") for login in self.logins)
        keys = (*self.path_keys, *(value for _, value in self.keys))
        for value in (*passwords, *keys, re.split(r"[\s:]", header.strip())[-1]):
            if len(value) >= SHORTEST_MASKED:
                yield from {value, unquote(value)}
