"""Encrypts or hashes the secrets that were stored as plain text, and removes them from the history."""

from typing import Any

from django.db import migrations

from aggregator.encryption import Undecryptable, hash_recovery_code


def _plain(value: str) -> str:
    """The columns are already EncryptedFields, which read plain text as Undecryptable."""
    return value.stored if isinstance(value, Undecryptable) else value


def encrypt_sources_and_channels(apps: Any, _editor: Any) -> None:
    sources, channels = apps.get_model("sources", "Source").objects, apps.get_model("digest", "Channel").objects
    for pk, kind, secret, proxy in list(sources.exclude(secret="", proxy="").values_list("pk", "kind", "secret", "proxy")):
        column = "token_digest" if kind == "push" else "secret"
        sources.filter(pk=pk).update(**{"secret": "", column: _plain(secret), "proxy": _plain(proxy)})
    for pk, url, secret in list(channels.values_list("pk", "url", "secret")):
        channels.filter(pk=pk).update(url=_plain(url), secret=_plain(secret))


def protect_two_step_login(apps: Any, _editor: Any) -> None:
    devices = apps.get_model("otp_totp", "TOTPDevice").objects
    for device in devices.all():
        apps.get_model("digest", "AuthenticatorKey").objects.create(device=device, key=device.key)
    devices.update(key="encrypted")
    for code in apps.get_model("otp_static", "StaticToken").objects.select_related("device"):
        code.token = hash_recovery_code(code.device.user_id, code.token)
        code.save()


def remove_secrets_from_history(apps: Any, _editor: Any) -> None:
    """Accepting a source's new address recorded its secret header. The change of address can still be undone."""
    decisions = apps.get_model("digest", "Decision").objects
    for decision in decisions.filter(target_type="sources.source", before__has_key="secret"):
        if decision.before["secret"] != "••••":
            del decision.before["secret"], decision.after["secret"]
            decision.save()


class Migration(migrations.Migration):
    dependencies = [
        ("digest", "0002_encrypted_secrets"),
        ("sources", "0002_encrypted_secrets"),
        ("otp_static", "0003_add_timestamps"),
    ]
    operations = [
        migrations.RunPython(encrypt_sources_and_channels),
        migrations.RunPython(protect_two_step_login),
        migrations.RunPython(remove_secrets_from_history),
    ]
