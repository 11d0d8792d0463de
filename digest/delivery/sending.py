"""Sends an issue by mail and to channels, either at once for a command or from the periodic sweep."""

import math
from collections.abc import Callable
from datetime import timedelta

from django.db.models import Exists, OuterRef, QuerySet
from django.utils import timezone
from django.utils.translation import gettext as _

from aggregator.jobs.alerts import raise_alert, resolve_alert
from aggregator.jobs.backoff import back_off
from aggregator.jobs.pause import PAUSE_MESSAGES, Switch, paused
from aggregator.jobs.shares import WHOLE, Share, mail_job
from aggregator.text.messages import render_message, stored_message
from digest.delivery import actions, notifications, opt_in
from digest.delivery.channels import send_to_channels, sweep_channels
from digest.delivery.mail.sender import MailSender
from digest.delivery.mail.transport import WEBHOOK_REQUIRED, would_lose_unsubscribes
from digest.delivery.recipients import create_deliveries, delivery_counts, is_superseded, requeue_not_sent
from digest.delivery.results import FIRST_WAIT, SendResult, SendStatus, State, mark_lost, retry_is_due
from digest.editorial.audit import ActionRefused
from digest.models import Delivery, Digest, Mailing

Progress = Callable[[int, int], object]
# No message is on its way for this long, so its sender has died even if others are still at work.
LOST_AFTER = timedelta(minutes=15)
# The sweep skips an issue whose sending did not start within this time, because it is no longer news.
MAX_ISSUE_AGE = timedelta(days=3)
SLICE_SECONDS = 30
OUTAGES_BEFORE_ALERT = 3
# Raised by a restore that pauses sending.
MISSING_OPT_OUTS_ALERT = "missing opt-outs"
# Short, because one try costs little and the whole list is waiting.
LONGEST_OUTAGE_WAIT = timedelta(minutes=16)


def send_issue(digest: Digest, progress: Progress | None = None) -> dict[str, int]:
    """Send everything that is waiting for this issue now, lifting its pause.

    If another sender is running, wait for it first.
    """
    if digest.edition.is_sample:
        raise ActionRefused(_("The sample issue is never sent."))
    if digest.state != Digest.State.PUBLISHED:
        raise ActionRefused(_("This issue is not published yet. Publish it first."))
    if paused(Switch.SENDING):
        raise ActionRefused(render_message(PAUSE_MESSAGES[Switch.SENDING]))
    superseded = is_superseded(digest)
    actions.resume(None, digest)
    send_to_channels(digest, superseded)
    with mail_job().hold_all(wait=math.inf):
        create_deliveries(digest, (superseded and digest.published_at) or timezone.now())
        requeue_not_sent(digest)
        _mail(MailSender(digest, at_once=True, share=WHOLE), progress)
    return delivery_counts(digest)


def sweep() -> bool:
    opt_in.delete_unconfirmed()
    for digest in _published().filter(published_at__gte=timezone.now() - MAX_ISSUE_AGE):
        requeue_not_sent(digest)
    if not paused(Switch.SENDING):
        resolve_alert(MISSING_OPT_OUTS_ALERT)
    notifications.queue_alert_notifications()
    more = notifications.mail_notifications() | sweep_channels()
    with mail_job().hold_any() as share:
        return (share is not None and any(_mail_what_is_due(digest, share) for digest in _unfinished())) or more


def _published() -> QuerySet[Digest]:
    return Digest.objects.filter(state=Digest.State.PUBLISHED, edition__is_sample=False).select_related("edition")


def _unfinished() -> list[Digest]:
    fresh = _published().filter(mailing__listed_at=None, published_at__gte=timezone.now() - MAX_ISSUE_AGE)
    in_hand = Delivery.objects.filter(digest=OuterRef("pk"), channel=None, state__in=[State.WAITING, State.SENDING])
    return list((fresh | _published().filter(Exists(in_hand))).order_by("-published_at"))


def _mail_what_is_due(digest: Digest, share: Share) -> bool:
    mailing = Mailing.objects.get_or_create(digest=digest)[0]
    if not mailing.listed_at:
        create_deliveries(digest, digest.published_at or timezone.now())
    if paused(Switch.SENDING) or not Mailing.objects.filter(retry_is_due(), digest=digest, pause="").exists():
        _mark_lost_mail(digest, share)
        return False
    run = MailSender(digest, at_once=False, share=share, seconds=SLICE_SECONDS)
    _mail(run)
    return run.unfinished


def _mark_lost_mail(digest: Digest, share: Share) -> None:
    # The rows are read first, so that those of a sender which starts after the check are left alone.
    sending = digest.deliveries.filter(channel=None, state=State.SENDING)
    if ids := list(sending.values_list("pk", flat=True)):
        if mail_job().others_are_working(share):
            sending = sending.filter(tried_at__lt=timezone.now() - LOST_AFTER)
        mark_lost(sending.filter(pk__in=ids))


def _mail(run: MailSender, progress: Progress | None = None) -> None:
    _mark_lost_mail(run.digest, run.share)
    if total := run.digest.deliveries.filter(channel=None, state=State.WAITING).count():
        if would_lose_unsubscribes():
            run.trouble = SendResult(SendStatus.REFUSED, WEBHOOK_REQUIRED)
        else:
            run.send_all(lambda tried: progress and progress(tried, total))
    if run.tried or run.trouble:
        _update_mailing_status(run)


def _update_mailing_status(run: MailSender) -> None:
    mailing = Mailing.objects.filter(digest=run.digest)
    by_mail = run.digest.deliveries.filter(channel=None)
    progressed = by_mail.filter(state=State.SENT, tried_at__gte=run.began).exists()
    if not run.trouble:
        mailing.filter(pause="").update(trouble={}, outages=0, next_try_at=None)
        if progressed:
            resolve_alert(actions.MAIL_ALERT)
        else:
            actions.clear_trouble_if_finished(run.digest)
        return
    values, page = {"issue": str(run.digest), "reason": run.trouble.detail}, actions.delivery_page(run.digest)
    if run.trouble.verdict == SendStatus.REFUSED:
        mailing.filter(pause="").update(pause=Mailing.Pause.REFUSED, trouble=run.trouble.detail)
        reason = stored_message("Sending %(issue)s is paused until you resume it. %(reason)s", **values)
        raise_alert(actions.MAIL_ALERT, reason, page)
        return
    outages, asked = 1 if progressed else mailing.get().outages + 1, timedelta(seconds=run.trouble.wait)
    wait = asked or back_off(outages, FIRST_WAIT, LONGEST_OUTAGE_WAIT)
    mailing.update(trouble=run.trouble.detail, outages=outages, next_try_at=timezone.now() + wait)
    if outages >= OUTAGES_BEFORE_ALERT or wait > LONGEST_OUTAGE_WAIT:
        raise_alert(actions.MAIL_ALERT, stored_message("%(issue)s is waiting to be mailed. %(reason)s", **values), page)
