"""The feed views, which choose the posts in each feed."""

from collections.abc import Sequence
from datetime import UTC, datetime, time

from django.http import HttpRequest, HttpResponse
from django.template.loader import render_to_string
from django.utils import translation
from django.utils.html import format_html, format_html_join
from django.utils.translation import gettext as _
from django.utils.translation import pgettext

from aggregator.text.language import active_language, locale_of
from digest.models import Origin
from digest.publication import directory, stories
from digest.publication.filters import all_items
from digest.publication.issues import IssueRecord, NoticeRecord, latest_issues
from digest.publication.items import ItemRecord
from digest.publication.notices import Withdrawal, corrections_by_story, withdrawals_since
from digest.publication.taxonomy import Taxonomy
from digest.web import markdown
from digest.web.dates import long_date, short_date
from digest.web.feed_formats import FeedPost, OutputFeed, feed_response
from digest.web.locale import get_edition_or_404, site_for_request
from digest.web.meta_tags import absolute_url

POSTS, ISSUES = 50, 10


def _respond(
    request: HttpRequest, name: str, page_path: str, posts: Sequence[FeedPost], tagline: str = ""
) -> HttpResponse:
    site, (path, _dot, form) = site_for_request(request), request.path.rpartition(".")
    title = f"{site.name}: {name}" if name and name != site.name else site.name
    return feed_response(OutputFeed(title, tagline or site.tagline, active_language(), page_path, path, posts), form)


def issues(request: HttpRequest, form: str, edition: str | None = None) -> HttpResponse:
    posts = [_issue(each) for each in latest_issues(ISSUES, edition)]
    if not edition:
        return _respond(request, "", "/", posts)
    own = get_edition_or_404(request, edition)
    with translation.override(locale_of(own.language)):
        return _respond(request, own.name, own.path, posts, own.tagline)


def selected(request: HttpRequest, form: str) -> HttpResponse:
    words = Taxonomy()
    rows = stories.selected(words, size=POSTS).rows
    corrections = corrections_by_story([story.id for story in rows])
    posts = _with_withdrawals([_story(story, corrections.get(story.id, [])) for story in rows], words, "selected")
    return _respond(request, pgettext("page", "Selected stories"), "/selected/", posts)


def items(request: HttpRequest, form: str, kind: str = "", slug: str = "") -> HttpResponse:
    """The feed of all items, or of those in one "tag" or "category"."""
    name = directory.get_tag_or_category(kind, slug).name if kind else _("All articles")
    words = Taxonomy()
    rows = all_items({kind: slug}, site_for_request(request), words, size=POSTS).rows
    corrections = corrections_by_story([item.story_id for item in rows])
    posts = [_item(item, corrections.get(item.story_id, [])) for item in rows]
    page_path = request.path.removeprefix("/feeds").removesuffix(f".{form}") + "/"
    return _respond(request, name, page_path, _with_withdrawals(posts, words, kind, slug))


def _with_withdrawals(posts: list[FeedPost], words: Taxonomy, kind: str, slug: str = "") -> list[FeedPost]:
    """A notice stays in the feed for as long as an article published at the same time would."""
    since = posts[-1].published if len(posts) == POSTS else None
    notices = [_withdrawal(each, kind) for each in withdrawals_since(since, words, kind, slug)]
    return sorted([*posts, *notices], key=lambda post: post.published, reverse=True)


def _withdrawal(withdrawal: Withdrawal, kind: str) -> FeedPost:
    """It has the id of the withdrawn post, so that feed readers replace their copy."""
    notice = withdrawal.notice
    return FeedPost(
        key=f"story/{withdrawal.story_id}" if kind == "selected" else f"item/{withdrawal.item_id}",
        title=_("Withdrawal from the issue of %(date)s") % {"date": short_date(notice.issue_date)},
        url=absolute_url(notice.issue_path),
        author=_("The editors"),
        published=notice.made_at,
        updated=notice.made_at,
        html=_notice_html(notice),
        text=[markdown.notice(notice)],
    )


def _notice_html(notice: NoticeRecord) -> str:
    return render_to_string("site/parts/correction.html", {"notice": notice, "here": notice.issue_path})


def _issue(issue: IssueRecord) -> FeedPost:
    published = issue.published_at or datetime.combine(issue.date, time(), UTC)
    own = [notice for notice in issue.notices if notice.issue_path == issue.path]
    changes = [notice.made_at for notice in (*own, *(each for entry in issue.entries for each in entry.corrections))]
    with translation.override(locale_of(issue.language)):
        return FeedPost(
            key=f"issue/{issue.edition_slug}/{issue.date}",
            title=f"{issue.name}: {long_date(issue.date)}",
            url=absolute_url(issue.path),
            author=issue.name,
            published=published,
            updated=max([published, *changes]),
            html=render_to_string("site/parts/feed_issue.html", {"issue": issue}),
            text=[f"#{block}" if block[:1] == "#" else block for block in markdown.issue_body(issue)],
            is_sample=issue.is_sample,
        )


def _paragraphs(lines: Sequence[str], story_path: str, notices: Sequence[NoticeRecord]) -> str:
    more = format_html('<p><a href="{}">{}</a></p>', absolute_url(story_path), _("All articles on this story"))
    text = format_html_join("", "<p>{}</p>", ([line] for line in lines if line))
    return "".join([text, *map(_notice_html, notices), more])


def _story(story: stories.StoryRecord, notices: Sequence[NoticeRecord]) -> FeedPost:
    lines = [
        story.summary,
        story.reason and f"{_('Why it matters:')} {story.reason}",
        f"({Origin.MODEL.label})" if story.origin == Origin.MODEL else "",
    ]
    return FeedPost(
        key=f"story/{story.id}",
        title=story.title,
        url=story.lead.url or absolute_url(story.path),
        author=story.lead.source,
        published=story.news_at,
        updated=max(story.news_at, story.changed_at),
        html=_paragraphs(lines, story.path, notices),
        text=[*map(markdown.text, lines), *map(markdown.notice, notices)],
        categories=[story.category.name] if story.category else [],
        is_sample=story.is_sample,
    )


def _item(item: ItemRecord, notices: Sequence[NoticeRecord]) -> FeedPost:
    return FeedPost(
        key=f"item/{item.id}",
        title=item.title,
        url=item.url or absolute_url(item.story_path),
        author=item.source,
        published=item.news_at,
        updated=max([item.news_at, *(notice.made_at for notice in notices)]),
        html=_paragraphs([item.summary], item.story_path, notices),
        text=[markdown.text(item.summary), *map(markdown.notice, notices)],
        categories=[item.category.name] if item.category else [],
        is_sample=item.is_sample,
    )
