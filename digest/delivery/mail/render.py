"""Renders issues and notifications as e-mails."""

import re
import secrets
from bisect import bisect_left
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any
from urllib.parse import urlencode, urlsplit

from django.conf import settings
from django.template.loader import render_to_string
from django.utils import timezone, translation
from django.utils.translation import pgettext
lazy import css_inline

from aggregator.text.language import active_language, locale_of
from digest.compose.personal_links import LINKS_PER_READER
from digest.delivery import signed_links
from digest.delivery.addresses import clean_email_address
from digest.delivery.formatting import truncate, with_entries
from digest.delivery.mail.links import LinkRewriter
from digest.delivery.mail.message import OptionalLines, RenderedEmail, encode_quoted_printable
from digest.delivery.mail.subject import default_preheader, default_subject, shorten
from digest.images.logo import logo_for
from digest.models import Block, BlockPlace, Digest, Entry, Memo, PersonalLink, Publication
from digest.publication import site as published_site
from digest.publication.blocks import BlockRecord
from digest.publication.colours import DARK_BACKGROUND, LIGHT_BACKGROUND, readable_colour
from digest.publication.issues import IssueRecord
from digest.publication.personal_links import personal_links

# Gmail clips a message at 102 KB, which hides the unsubscribe link. This limit applies to the encoded HTML.
MAX_HTML_BYTES = 88_000
FORWARD_REF = "forwarded"
# The list of contents has this many headlines, cut to this many columns. An issue with no more entries has no list.
CONTENTS_HEADLINES, CONTENTS_WIDTH = 5, 100
# The most that a logo takes, in CSS pixels: beside the name, and in place of it.
LOGO_SIZES = {False: (120, 44), True: (280, 64)}


@dataclass(frozen=True)
class MailOptions:
    """What a copy for readers has and a preview does not."""

    links: LinkRewriter | None = None
    personal_links: Sequence[PersonalLink] = ()
    # Markdown that stands above the issue.
    welcome: str = ""

    @classmethod
    def for_readers(cls, digest: Digest) -> MailOptions:
        edition = digest.edition
        links = LinkRewriter(edition.slug, digest.date, edition.count_clicks, edition.utm_parameters)
        return cls(links if links.count or links.utm else None, personal_links(digest))

    def lines_for(self, follows: Collection[str]) -> tuple[int, ...]:
        """The indexes of the personal links that a reader of these subjects gets."""
        if not (wanted := set(follows)):
            return ()
        found = (index for index, link in enumerate(self.personal_links) if not wanted.isdisjoint(link.subjects))
        return tuple(islice(found, LINKS_PER_READER))


PREVIEW = MailOptions()


def render_issue_email(
    issue: IssueRecord, muted: Collection[str] = (), options: MailOptions = PREVIEW
) -> RenderedEmail | None:
    """Render the issue without the muted categories. Returns None if that leaves no entries."""
    wanted = [entry.id for entry in issue.entries if entry.category_slug not in muted]
    return _fit_to_size(issue, wanted, options)[0] if wanted else None


def render_full_issue_email(issue: IssueRecord, options: MailOptions = PREVIEW) -> tuple[RenderedEmail, int]:
    """Render the issue with every category. Also returns the number of entries that did not fit."""
    return _fit_to_size(issue, [entry.id for entry in issue.entries], options)


def _fit_to_size(issue: IssueRecord, wanted: list[int], options: MailOptions) -> tuple[RenderedEmail, int]:
    def without(last: int) -> RenderedEmail:
        return _render_email(with_entries(issue, wanted[: len(wanted) - last]), last, options)

    def fits(letter: RenderedEmail) -> bool:
        return len(encode_quoted_printable(letter.html)) <= MAX_HTML_BYTES

    if fits(whole := without(0)):
        return whole, 0
    left_out = bisect_left(range(len(wanted)), True, lo=1, key=lambda last: fits(without(last)))
    if fits(shorter := without(left_out)):
        return shorter, left_out
    return _render_email(replace(issue, sections=(), notices=()), len(wanted), options), len(wanted)


def preview_html(issue: IssueRecord, publication: Publication) -> str:
    """The issue as it would look with settings that have not been saved."""
    return _render_email(issue, 0, PREVIEW, publication).html


def issue_context(issue: IssueRecord) -> dict[str, Any]:
    """What mail/parts/sections.html needs."""
    # Below the top stories an issue is in category order, so the most covered of the other entries follow them.
    others = (entry for entry in issue.entries if entry.section != Entry.Section.TOP)
    entries = [*issue.top, *sorted(others, key=lambda entry: (entry.language != issue.language, -entry.voices))]
    listed = entries[:CONTENTS_HEADLINES] if len(entries) > CONTENTS_HEADLINES else []
    return {
        "issue": issue,
        "first_news_section": next((section for section in issue.sections if section.entries), None),
        "headlines": {entry.id: shorten(entry.title, CONTENTS_WIDTH) for entry in listed},
    }


def _render_email(
    issue: IssueRecord, left_out: int, options: MailOptions, publication: Publication | None = None
) -> RenderedEmail:
    # The placeholder is random, so that a source cannot put it in a link and receive subscribers' tokens.
    publication, slot = publication or Publication.current(), secrets.token_hex(22)
    query = urlencode({"edition": issue.edition_slug, "ref": FORWARD_REF})
    context = (
        issue_context(issue)
        | _build_footer_context(slot, issue.name)
        | _welcome(options.welcome)
        | {
            "left_out": left_out,
            "preview": issue.preheader or default_preheader(issue),
            "forward_url": ""
            if publication.private or issue.is_reserved
            else signed_links.site_url(f"/subscribe/?{query}"),
            "personal_links": options.personal_links,
            "cut": f"{slot}-cut",
        }
    )
    with translation.override(locale_of(issue.language)), timezone.override(publication.zone):
        subject = issue.subject or default_subject(issue)
        text, html = _bodies("issue", publication, context | {"subject": subject})
    if options.links:
        text, html = options.links.rewrite(text, html, slot)
    optional: tuple[OptionalLines, ...] = ()
    if options.personal_links:
        (text, in_text), (html, in_html) = _cut_out_lines(text, slot, "text"), _cut_out_lines(html, slot, "html")
        optional = (in_text, in_html)
    host, ascii_site = _ascii_site()
    headers = _unsubscribe_headers(slot) | {
        "List-Id": f"<{issue.edition_slug}.{host}>",
        "Precedence": "bulk",
    }
    if not issue.is_reserved:
        headers["List-Archive"] = f"<{ascii_site}/issues/{issue.edition_slug}/archive/>"
    if reply_to := clean_email_address(issue.reply_to):
        headers["Reply-To"] = reply_to
    return RenderedEmail(publication.name, subject, text, html, headers, slot, optional)


def _cut_out_lines(body: str, slot: str, kind: str) -> tuple[str, OptionalLines]:
    """The template prints every personal link between marks, so that all are styled and rewritten once."""
    before, opening, *lines, closing, after = body.split(f"{slot}-cut")
    return f"{before}{slot}-{kind}{after}", OptionalLines(f"{slot}-{kind}", opening, lines, closing)


def _ascii_site() -> tuple[str, str]:
    """The site's host and address as a header can carry them."""
    name = urlsplit(settings.SITE_URL).hostname or ""
    host = name.encode("idna").decode()
    return host, settings.SITE_URL.replace(name, host)


def _unsubscribe_headers(slot: str) -> dict[str, str]:
    url = signed_links.unsubscribe_url(slot).replace(settings.SITE_URL, _ascii_site()[1])
    return {"List-Unsubscribe": f"<{url}>", "List-Unsubscribe-Post": "List-Unsubscribe=One-Click"}


def _build_footer_context(slot: str, edition_name: str) -> dict[str, Any]:
    return {
        "edition_name": edition_name,
        "leave_url": signed_links.unsubscribe_url(slot),
        "preferences_url": signed_links.preferences_url(slot),
    }


def _welcome(markdown: str) -> dict[str, Any]:
    block = BlockRecord(Block.Kind.NOTE.value, BlockPlace.START.value, markdown=markdown)
    return {"welcome": block} if markdown else {}


def render_welcome_without_issue(memo: Memo, edition_name: str) -> RenderedEmail:
    publication, slot = Publication.current(), secrets.token_hex(22)
    with translation.override(locale_of(memo.language)):
        text, html = _bodies(
            "welcome",
            publication,
            {"subject": memo.title} | _build_footer_context(slot, edition_name) | _welcome(memo.text),
        )
    return RenderedEmail(publication.name, memo.title, text, html, _unsubscribe_headers(slot), slot)


def render_notification_email(memo: Memo) -> RenderedEmail:
    publication = Publication.current()
    with translation.override(locale_of(memo.language)):
        text, html = _bodies("memo", publication, {"memo": memo, "subject": memo.title})
    return RenderedEmail(publication.name, truncate(memo.title, 200), text, html, {"Auto-Submitted": "auto-generated"})


def _logo(publication: Publication) -> dict[str, Any] | None:
    if not (png := publication.has_logo and published_site.logo()):
        return None
    logo, (width, height) = logo_for(png, "mail"), LOGO_SIZES[publication.logo_has_name]
    url = f"{settings.SITE_URL}/logo-mail.png?v={publication.logo_version}"
    return {"url": url, "width": max(min(width, logo.width * height // logo.height), 1)}


def _appearance(publication: Publication) -> dict[str, Any]:
    return {
        "publication": publication,
        "logo": _logo(publication),
        "tagline": publication.tagline_in(active_language()),
        "accent": readable_colour(publication.accent, LIGHT_BACKGROUND),
        "dark_accent": readable_colour(publication.accent, DARK_BACKGROUND, 6),
        "day_format": pgettext("date format", "l, F j, Y"),
        "site": settings.SITE_URL,
        "sender": settings.EMAIL_FROM[1],
    }


def render_styled_html(template: str, publication: Publication, context: dict[str, Any]) -> str:
    """Renders a template that includes mail/styles.css, and copies the rules into the elements that they match."""

    html = render_to_string(template, _appearance(publication) | context)
    inlined = css_inline.inline(html, link_tags="remove", keep_uninlined_css="at_rules", minify_css=True)
    return re.sub(r"(?<!\s)\s*\n\s*", "\n", inlined)


def _bodies(name: str, publication: Publication, context: dict[str, Any]) -> tuple[str, str]:
    text = render_to_string(f"mail/{name}.txt", _appearance(publication) | context)
    html = render_styled_html(f"mail/{name}.html", publication, context)
    return re.sub(r"\n{3,}", "\n\n", text).strip() + "\n", html
