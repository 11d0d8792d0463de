"""The key in the URL of a reserved issue. It opens that one issue, so it reveals no more than the issue's mail."""

from datetime import date

from django.utils.crypto import salted_hmac

from aggregator.signing_keys import stored_key


def compute_issue_key(edition_slug: str, day: date) -> str:
    secret = stored_key("reserved issues")
    return salted_hmac("issue", f"{edition_slug} {day}", secret, algorithm="sha256").hexdigest()[:32]


def build_keyed_path(edition_slug: str, day: date) -> str:
    return f"/issues/{edition_slug}/{day}/{compute_issue_key(edition_slug, day)}/"
