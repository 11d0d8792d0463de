"""Classifies an SMTP refusal by what it says about the recipient. Status codes are those of RFC 3463."""

import re

from digest.delivery.results import SendStatus

_CODE = re.compile(r"(?<![\w./-])[45]\d\d(?=[ :-]|\.\d\d\b|$)", re.ASCII)
_STATUS = re.compile(r"(?<![\w.])[45]\.\d{1,3}\.\d{1,3}\b(?!\.\d)", re.ASCII)
# E-mail addresses, URLs and host names can contain any word.
_IDENTIFIER = re.compile(r"(?<![!-~])[!-~]*(@|://|[a-z]\.[a-z]{2})[!-~]*")
_SENDER = re.compile(
    r"sender (address|verif|domain|reject|denied|not)|from address|not verified|helo command|client host|reverse dns"
    r"|authenticat|relay(ing)? (access )?(denied|not)|unable to relay|\b(spf|dkim|dmarc|ptr)\b"
)
_BLOCKLIST = re.compile(
    r"\bspam|bl[ao]ck ?list|deny ?list|\blisted\b|reputation|\b(rbl|dnsbl)\b|(sending|your|client) (ip|server|network)"
    r"|\bip\b.{0,40}\b(blocked|banned|rejected)|blocked using|banned send|unsolicited|rate limit|sending (quota|limit)"
    r"|\b(dt|rp|mi|hl):[a-z]{3}\b|垃圾邮件|黑名单"  # NetEase (163.com), as in DT:SPM and RP:TRC
)
_FULL = re.compile(
    r"(mail ?box|mailfolder|inbox|user|recipient|account)\b.{0,40}\b(full|out of storage|size limit)|over ?quota"
    r"|(mailbox|disk|storage) quota|(?<!sending )quota ?exceeded|exceeded.{0,20}(storage|quota)"
    r"|insufficient (\w+ )?(storage|space)|已满|空间不足"
)
_SUPPRESSED = re.compile(r"suppress(ed|ion)")
# QQ Mail says this of a mailbox that is getting too much mail, as well as of one that does not exist.
_MAYBE_THROTTLED = "mailbox unavailable or access denied"
# Unambiguous even with a 5.7.x status, which Yandex uses for an unknown user.
_UNKNOWN_USER = re.compile(r"no such (user|mailbox|recipient|address|account)|user unknown|unknown (user|recipient)")
_NO_MAILBOX = re.compile(
    r"(unknown|invalid|bad|non-?existent|not a valid|unroute?able) (user|mailbox|recipient|address|domain)"
    r"|(user|mailbox|recipient|address|account|domain)\b.{0,40}\b(unknown|(not|n't) (be )?found|(not|n't) exist"
    r"|disabled|discontinued|deactivated|inactive|no longer)|no mailbox"
    r"|(not|n't) have an? (\w+ )?account"  # Yahoo
    r"|host (unknown|not found)|no such domain|nxdomain|null mx|no mx\b|(not|n't) accept mail$"
    r"|(用户|邮箱|收件人|地址|域名).{0,20}不存在"
)
_POLICY = re.compile(r"polic(y|ies)|blocked|banned|quota|limit|too many|frequen|suspended|denied")
# A bad mailbox, system or syntax; a moved mailbox; a null MX; no route; Microsoft's nonexistent domain.
_NO_MAILBOX_STATUSES = {"5.1.1", "5.1.2", "5.1.3", "5.1.6", "5.1.10", "5.4.4", "5.4.310"}
# A bad sender (twice), a message too big for anyone, and Gmail's daily limit.
_SENDER_STATUSES = {"5.1.7", "5.1.8", "5.3.4", "5.4.5"}


def _parse_reply(text: str) -> tuple[str, str]:
    """Return the first enhanced status code in `text`, or "", and its lower-case words without identifiers."""
    words = " ".join(_IDENTIFIER.sub("", text.lower().replace("’", "'")).split())
    return found[0] if (found := _STATUS.search(words)) else "", words


def find_reply_code(text: str) -> int | None:
    """Return the SMTP reply code quoted in `text`, or else 450 or 550 for the class of its enhanced status code."""
    if found := _CODE.search(text):
        return int(found[0])
    return int(f"{found[0][0]}50") if (found := _STATUS.search(text)) else None


def is_about_sender(text: str) -> bool:
    """Return whether the reply `text` blames our address, server, authentication or content."""
    status, words = _parse_reply(text)
    return status in _SENDER_STATUSES or bool(_SENDER.search(words) or _BLOCKLIST.search(words))


def classify_smtp_reply(code: int, text: str) -> SendStatus:
    """Classify a refusal of the recipient or the message. The wording outranks the status, which relays often guess."""
    if not 500 <= code <= 599:
        return SendStatus.DEFERRED
    status, words = _parse_reply(text)
    if code in (530, 534, 535, 538) or is_about_sender(text):
        return SendStatus.REJECTED
    if status == "5.2.2" or _FULL.search(words) or _SUPPRESSED.search(words):
        return SendStatus.FAILED
    if _MAYBE_THROTTLED in words:
        return SendStatus.DEFERRED
    # Microsoft 365 answers an unknown recipient with "5.4.1 Recipient address rejected: Access denied".
    if _UNKNOWN_USER.search(words) or (status == "5.4.1" and "recipient address rejected" in words):
        return SendStatus.NO_MAILBOX
    if status.startswith("5.7."):
        return SendStatus.REJECTED
    is_unavailable = status in _NO_MAILBOX_STATUSES or (code == 550 and "mailbox unavailable" in words)
    if _NO_MAILBOX.search(words) or (is_unavailable and not _POLICY.search(words)):
        return SendStatus.NO_MAILBOX
    return SendStatus.FAILED if status == "5.2.1" else SendStatus.REJECTED
