"""The key of an editor's authenticator app, encrypted. django-otp's own column would hold it as plain text."""

from django.db import models
from django_otp.plugins.otp_totp.models import TOTPDevice

from aggregator.encryption import EncryptedField

__all__ = ["Authenticator", "AuthenticatorKey"]


class Authenticator(TOTPDevice):
    # Stored in django-otp's `key` column. It is not hexadecimal, so a plain TOTPDevice can never accept a code.
    KEY_PLACEHOLDER = "encrypted"

    class Meta:
        proxy = True

    @property
    def bin_key(self) -> bytes:
        return bytes.fromhex(self.encrypted.key)


class AuthenticatorKey(models.Model):
    device = models.OneToOneField(TOTPDevice, models.CASCADE, primary_key=True, related_name="encrypted")
    key = EncryptedField()
