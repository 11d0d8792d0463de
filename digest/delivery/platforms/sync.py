"""Brings one post on a platform up to date with its issue. Every step is safe to repeat after a crash."""

import hashlib
from dataclasses import asdict, dataclass, field

from django.utils import timezone, translation
from django.utils.text import slugify

from aggregator.db.durability import flush_on_commit
from aggregator.text.language import locale_of
from aggregator.text.messages import stored_message
from digest.delivery.attempts import MAX_ISSUE_AGE
from digest.delivery.platforms.base import PlatformError, Post, RemotePost, raise_failure
from digest.delivery.platforms.registry import PLATFORMS, call_platform
from digest.delivery.results import SENT, SendResult, SendStatus
from digest.models import Channel, Delivery, Digest, Publication
from digest.publication.issues import issue_record

EDIT_CONFLICT = stored_message(
    "The post was edited on the platform, so the latest change was not applied. Make it there, or replace the post."
)
MISSING = stored_message("The post is no longer on the platform, or has left its draft box, so it was not updated.")
NOT_EDITABLE = stored_message("The platform has sent it already, so the latest change was not applied.")
TOO_OLD = stored_message("It was left as a draft, because the issue is more than a day old.")


@dataclass
class PostState:
    """What is known of a remote post. Stored in `Delivery.post`."""

    id: str = ""
    # The platform's editor. Empty until the post exists.
    url: str = ""
    # A hash of the base URL and the account, outside which `id` and `uploads` mean nothing.
    site_hash: str = ""
    uploads: dict[str, str] = field(default_factory=dict)
    # Of the content that the post has if it exists. Empty while an update is unconfirmed.
    content_hash: str = ""
    # Of every version that we wrote. Any other fingerprint means that someone has edited the post.
    fingerprints: list[str] = field(default_factory=list)
    # True from a confirmed write until its result has been read back.
    needs_readback: bool = False
    is_published: bool = False
    # False once the published issue has arrived, so that a correction never publishes or mails a post.
    may_publish: bool = True
    has_conflict: bool = False
    # Set by a publisher, to overwrite an edited post or to recreate a missing one.
    force: bool = False


def build_slug(digest: Digest, channel: Channel) -> str:
    """The suffix keeps apart posts made by hand or by another channel. It is the same after a restore."""
    suffix = hashlib.sha256(f"{channel.pk} {int(channel.created_at.timestamp())}".encode()).hexdigest()[:4]
    return slugify(f"{digest.edition.slug[:40].replace('_', '-')}-{digest.date}-{suffix}")


class PostSync:
    """One attempt at a delivery. The caller holds the channel's lease and has claimed the row."""

    def __init__(self, delivery: Delivery, channel: Channel, digest: Digest) -> None:
        self.delivery, self.channel, self.digest = delivery, channel, digest
        self.state, self.slug = PostState(**delivery.post or {}), build_slug(digest, channel)
        site_hash = hashlib.sha256(f"{channel.url} {channel.account}".encode()).hexdigest()[:16]
        if self.state.site_hash != site_hash:
            self.state.site_hash, self.state.id, self.state.uploads = site_hash, "", {}
        self.state.has_conflict = False
        self.platform = PLATFORMS[channel.service](channel, self.state.uploads)

    def run(self) -> SendResult:
        result = call_platform(self.channel, self._sync_post)
        if result.verdict == SendStatus.SENT:
            self.state.force = False
            self.state.may_publish &= self.digest.state != Digest.State.PUBLISHED
        self._save_state()
        return result

    def _save_state(self) -> None:
        Delivery.objects.filter(pk=self.delivery.pk).update(post=asdict(self.state), post_version=self.digest.version)
        flush_on_commit()

    def _sync_post(self) -> SendResult:
        state, issue = self.state, issue_record(self.digest)
        with translation.override(locale_of(issue.language)), timezone.override(Publication.current().zone):
            post = self.platform.render_post(issue, self.slug)
        # A post is public unless its editor restricts it. The channel's edition may have changed since the approval.
        is_for_audience = not issue.is_reserved and self.digest.edition_id == self.channel.edition_id
        should_publish = self.channel.publishes and state.may_publish and issue.entries and is_for_audience
        published_at = issue.published_at if should_publish else None
        is_current = state.id and state.content_hash == post.compute_hash() and not state.needs_readback
        if is_current and not (published_at or state.force):
            return SENT
        remote = self._read_post() or self._create_post(post)
        if state.content_hash != post.compute_hash():
            if not remote.is_editable:
                return SendResult(SendStatus.SENT, NOT_EDITABLE)
            remote = self._update_post(remote, post)
        if published_at and not remote.is_published:
            if timezone.now() - published_at > MAX_ISSUE_AGE:
                return SendResult(SendStatus.SENT, TOO_OLD)
            self.platform.publish_post(remote)
            state.is_published = True
        return SENT

    def _read_post(self) -> RemotePost | None:
        """Without an id, search by slug: an earlier request may have created the post without our knowing."""
        state = self.state
        post_id = state.id or self.platform.find_post_id(self.slug)
        if not (post_id and (remote := self.platform.get_post(post_id))):
            return None
        state.id, state.url, state.is_published = post_id, self.platform.build_editor_url(post_id), remote.is_published
        if state.needs_readback:
            state.fingerprints.append(remote.content.compute_fingerprint())
            state.needs_readback = False
        return remote

    def _read_back(self) -> RemotePost:
        self.state.needs_readback = True
        self._save_state()
        return self._read_post() or self._fail_as_discarded()

    def _fail_as_discarded(self) -> RemotePost:
        """beehiiv returns an id before it creates the post, and may then fail to."""
        self.state.id, self.state.url, self.state.needs_readback = "", "", False
        raise_failure(stored_message("The platform accepted the post but did not keep it."))

    def _create_post(self, post: Post) -> RemotePost:
        state = self.state
        if state.needs_readback:
            return self._fail_as_discarded()
        if state.url and not state.force:
            raise PlatformError(SendResult(SendStatus.SKIPPED, MISSING))
        state.id, state.content_hash, state.fingerprints = "", post.compute_hash(), [post.compute_fingerprint()]
        self._save_state()
        state.id = self.platform.create_draft(self.slug, post)
        return self._read_back()

    def _update_post(self, remote: RemotePost, post: Post) -> RemotePost:
        state = self.state
        known_fingerprints = [*state.fingerprints, post.compute_fingerprint()]
        if not (state.force or (remote.content.html and remote.content.compute_fingerprint() in known_fingerprints)):
            state.has_conflict = True
            raise_failure(EDIT_CONFLICT)
        state.content_hash, state.fingerprints = "", known_fingerprints
        self._save_state()
        self.platform.update_post(remote, post)
        state.content_hash = post.compute_hash()
        return self._read_back()
