"""Signed links to subscribers' pages.

The key is in the database, so links stay valid for as long as the list exists.
"""

from base64 import urlsafe_b64encode

from django.conf import settings
from django.utils.crypto import constant_time_compare, salted_hmac

from aggregator.signing_keys import stored_key

# Used in the links of test messages. It is too short to be a real subscriber's handle.
TEST_HANDLE = "test"


def site_url(path: str) -> str:
    return f"{settings.SITE_URL}{path}"


# These paths are in messages already sent, so they can never change. They are written out here because reversing a URL
# would load the whole admin into the sender.
def unsubscribe_url(token: str) -> str:
    return site_url(f"/unsubscribe/{token}/")


def preferences_url(token: str) -> str:
    return site_url(f"/preferences/{token}/")


def confirm_url(token: str) -> str:
    return site_url(f"/subscribe/confirm/{token}/")


class LinkSigner:
    """Signs and verifies subscriber tokens. It caches the key, so that signing 100,000 links takes one query."""

    def __init__(self, key: str = "") -> None:
        self.key = key or stored_key("subscribers")

    def mark(self, purpose: str, value: str) -> str:
        digest = salted_hmac(purpose, value, self.key, algorithm="sha256").digest()
        return urlsafe_b64encode(digest[:18]).decode()

    def token(self, handle: str) -> str:
        return f"{handle}.{self.mark('link', handle)}"

    def verify_token_handle(self, token: str) -> str | None:
        handle = token.partition(".")[0]
        return handle if constant_time_compare(token, self.token(handle)) else None

    def fingerprint(self, email: str) -> str:
        return self.mark("erased", email)
