"""Signed Message-IDs, by which a bounce or a complaint proves that it is about a message that we sent."""

import re
from collections.abc import Iterator
from datetime import date

from digest.delivery.mail.message import message_id
from digest.delivery.signed_links import LinkSigner
from digest.models import Delivery, Memo

_OURS = re.compile(r"((memo|\d{4}-\d\d-\d\d)\.(\d{1,18})\.[\w-]{24})", re.ASCII)
MAX_IDS_IN_A_REPORT = 20


def _issue_mark(signer: LinkSigner, day: date, delivery: int, handle: str) -> str:
    return f"{day}.{delivery}.{signer.mark('message', f'{delivery} {handle}')}"


def _notification_mark(signer: LinkSigner, memo: Memo) -> str:
    return f"memo.{memo.pk}.{signer.mark('memo', memo.topic + memo.email)}"


def issue_message_id(signer: LinkSigner, day: date, delivery: int, handle: str) -> str:
    return message_id(_issue_mark(signer, day, delivery, handle))


def notification_message_id(signer: LinkSigner, memo: Memo) -> str:
    return message_id(_notification_mark(signer, memo))


def messages_named_in(text: str) -> Iterator[tuple[str, Delivery | Memo]]:
    """Each of our messages whose signed id is in the text, with its recipient."""
    signer = LinkSigner()
    for mark, kind, pk in list(dict.fromkeys(_OURS.findall(text)))[:MAX_IDS_IN_A_REPORT]:
        if kind == "memo":
            if (memo := Memo.objects.filter(pk=pk).first()) and mark == _notification_mark(signer, memo):
                yield memo.email, memo
            continue
        delivery = Delivery.objects.filter(pk=pk).first()
        reader = delivery.subscriber if delivery else None
        if delivery and reader and mark == _issue_mark(signer, delivery.digest.date, delivery.pk, reader.handle):
            yield reader.email, delivery
