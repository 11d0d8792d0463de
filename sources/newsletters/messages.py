"""Turns the messages of accepted senders into articles and votes, or into the issues of a reference."""

import time
from dataclasses import dataclass, replace
from datetime import datetime, timedelta

from django.utils import timezone

from aggregator.db.locks import editorial_transaction
from aggregator.jobs.leases import RELEASED, claim
from aggregator.jobs.pause import Switch, paused
from aggregator.jobs.sweeps import stopping, wake
from sources.adapters.base import FeedEntry
from sources.fetch.schedule import typical_gap
from sources.ingest.parse import prepare_entries
from sources.ingest.store import store_entries, store_votes
from sources.models import MailMessage, MailSender, Source
from sources.newsletters import essays, roundups
from sources.newsletters.files import BackIssue
from sources.newsletters.lines import read_lines
from sources.newsletters.links import news_url
from sources.newsletters.personal import Subscriber, with_unknown_trackers, without_shared_parameters
from sources.newsletters.split import NewsletterLink, clean_title, is_advert
from sources.newsletters.store import store_back_issue
from sources.newsletters.trackers import TrackerResolver

MAX_ATTEMPTS = 3
LEASE_DURATION, RETRY_AFTER = timedelta(minutes=10), timedelta(minutes=10)
SWEEP_SECONDS = 60
# A row outlives its text, so that a message which the server gives again is recognised.
TEXT_KEPT, ROW_KEPT = timedelta(days=14), timedelta(days=90)
State, Layout = MailMessage.State, MailSender.Layout


@dataclass(frozen=True)
class _Contents:
    title: str
    stories: list[NewsletterLink]
    essay: FeedEntry | None = None


def process_messages() -> bool:
    """Returns whether more are waiting."""
    if paused(Switch.COLLECTION):
        return False
    _delete_old(timezone.now())
    due = MailMessage.objects.filter(state=State.WAITING, sender__source__enabled=True, attempts__lt=MAX_ATTEMPTS)
    deadline = time.monotonic() + SWEEP_SECONDS
    while not stopping() and time.monotonic() < deadline:
        if not (claimed := claim(due.order_by("-received_at", "pk"), 1, LEASE_DURATION)):
            return False
        _process(claimed[0])
    return True


def stories_in(message: MailMessage) -> list[NewsletterLink]:
    """Nothing if it is an essay."""
    if message.sender.layout == Layout.AUTO:
        return roundups.stories_if_roundup(message.subject, message.html)
    return roundups.listed_stories(message.html) if message.sender.layout == Layout.ROUNDUP else []


def _process(message: MailMessage) -> None:
    if not (source := message.sender.source):
        return
    resolver, now = TrackerResolver(), timezone.now()
    contents = _read(message, resolver, source.is_reference or message.received_at > now - roundups.MAX_AGE)
    row = MailMessage.objects.filter(pk=message.pk, lease=message.lease)
    if resolver.failures and message.attempts < MAX_ATTEMPTS and not any(link.url for link in contents.stories):
        row.update(next_try_at=now + RETRY_AFTER, **RELEASED)
        return
    with editorial_transaction():
        # The editor may have undone the acceptance meanwhile.
        if row.filter(sender__source=source).update(state=State.DONE, html="", unsubscribe_links=[], **RELEASED):
            _store(source, message, contents, now)
            _record_arrival(source, now)


def _read(message: MailMessage, resolver: TrackerResolver, wants_links: bool) -> _Contents:
    subscriber = Subscriber(message.recipients, message.unsubscribe_links)
    title = clean_title(subscriber.clean_text(message.subject))
    if (stories := stories_in(message)) or message.sender.layout == Layout.ROUNDUP:
        cleaned = (_public_story(link, subscriber, resolver) for link in with_unknown_trackers(stories) if wants_links)
        return _Contents(title, without_shared_parameters(list(filter(None, cleaned))))
    lines = read_lines(message.html)
    if is_advert(title) or not (text := essays.essay_text(lines, subscriber)):
        return _Contents(title, [])
    link = message.web_page or essays.web_version_link(message.subject, lines)
    url = resolver.destination(link) if (url := news_url(link)) == "" else url
    essay = FeedEntry(subscriber.public_page(url or ""), title, text, message.key, published=message.received_at)
    kept_lines = (line for line in lines if (cleaned_text := subscriber.clean_text(line.text)) and cleaned_text in text)
    hrefs = (news_url(anchor.href) or "" for line in kept_lines for anchor in line.anchors)
    outbound_urls = list(filter(None, map(subscriber.public_page, hrefs)))
    return _Contents(title, [], replace(essay, whole=True, outbound_urls=outbound_urls))


def _public_story(link: NewsletterLink, subscriber: Subscriber, resolver: TrackerResolver) -> NewsletterLink | None:
    if subscriber.is_unsubscribe_link(link.tracker or link.url) or subscriber.is_named_in(link.title):
        return None
    if (url := resolver.destination(link.tracker) if link.tracker else link.url) is None:
        return None
    text = "" if subscriber.is_named_in(link.text) else subscriber.clean_text(link.text)
    return NewsletterLink(subscriber.clean_text(link.title), url and subscriber.clean_url(url), text)


def _store(source: Source, message: MailMessage, contents: _Contents, now: datetime) -> None:
    essay = contents.essay
    if source.is_reference:
        if links := [NewsletterLink(essay.title, essay.url)] if essay else contents.stories:
            store_back_issue(source, BackIssue(contents.title, message.received_at, links))
        wake("references")
    elif essay:
        store_entries(source, prepare_entries([essay], source.pk), now)
    else:
        store_votes(source, prepare_entries(roundups.as_entries(contents.stories), source.pk), now)
    wake("read")


def _record_arrival(source: Source, now: datetime) -> None:
    done = MailMessage.objects.filter(sender__source=source, state=State.DONE)
    times = list(done.values_list("received_at", flat=True))
    Source.objects.filter(pk=source.pk).update(
        last_fetch_at=now, last_success_at=now, last_entry_at=max(times), typical_gap=typical_gap(times)
    )


def _delete_old(now: datetime) -> None:
    old = MailMessage.objects.filter(received_at__lt=now - TEXT_KEPT)
    unwanted = MailSender.objects.filter(source=None, ignored=False, messages=None)
    # Tested first, so that an idle sweep takes no write lock.
    for rows in (old.exclude(state=State.DONE), old.filter(received_at__lt=now - ROW_KEPT), unwanted):
        if rows.exists():
            rows.delete()
