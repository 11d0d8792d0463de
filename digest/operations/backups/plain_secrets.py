"""Encrypts the secrets that an older schema stores as plain text, for the backup that precedes an upgrade."""

import json
import re
from collections.abc import Collection, Mapping

from django.db.models import Model

from aggregator.encryption import ENCRYPTED_FRAGMENT, decrypt_fragments, encrypt_fragment
from digest.operations.backups.schema import Migration
from sources.address_secrets import AddressSecrets, encrypt_url_secrets

# The migrations that encrypt, and the columns that are plain text before each.
URL_MIGRATION = ("digest", "0023_encrypt_address_keys")
URL_COLUMNS = {"sources.source": ("url", "moved_from", "suggested_url"), "digest.entry": ("source_url",)}
SECRET_MIGRATION = ("digest", "0003_encrypt_stored_secrets")
SECRET_COLUMNS = {
    "sources.source": ("secret", "proxy"),
    "digest.channel": ("url", "secret"),
    "otp_totp.totpdevice": ("key",),
    "otp_static.statictoken": ("token",),
}


class PlainSecretEncrypter:
    """Rewrites serialized rows. `models` are the historical models as of `migrations`."""

    def __init__(self, models: Mapping[str, type[Model]], migrations: Collection[Migration]) -> None:
        self.secret_columns = {} if SECRET_MIGRATION in migrations else SECRET_COLUMNS
        urls = models["sources.source"]._base_manager.values_list("url", "moved_from")
        secrets = AddressSecrets(*(url for pair in urls for url in pair), is_feed=True)
        # Articles, entries and their credits can repeat these.
        logins = [re.escape(f"{login}@") for login in secrets.logins if ":" in login]
        self.pattern = secrets.pattern and re.compile("|".join([*logins, secrets.pattern.pattern]))

    def encrypt_line(self, label: str, line: str) -> str:
        if label in (*URL_COLUMNS, *SECRET_COLUMNS, "digest.decision"):
            row = json.loads(line)
            if label == "digest.decision":
                for values in (row["fields"]["before"], row["fields"]["after"]):
                    self._encrypt_columns(row["fields"]["target_type"], values)
            self._encrypt_columns(label, row["fields"])
            line = json.dumps(row, ensure_ascii=False)
        return self.pattern.sub(_encrypt_match, line) if self.pattern else line

    def _encrypt_columns(self, label: str, values: dict[str, str]) -> None:
        for columns, encrypt in ((URL_COLUMNS, encrypt_url_secrets), (self.secret_columns, encrypt_fragment)):
            values.update({name: encrypt(values[name]) for name in columns.get(label, ()) if values.get(name)})


def _encrypt_match(match: re.Match[str]) -> str:
    return encrypt_fragment(match[0])


def decrypt_line(line: bytes) -> bytes:
    """Reverse `encrypt_line`."""
    text = ENCRYPTED_FRAGMENT.sub(lambda match: json.dumps(decrypt_fragments(match[0]))[1:-1], line.decode())
    return text.encode()
