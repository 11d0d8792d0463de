"""Finding the secrets that this installation's key cannot decrypt, and encrypting all secrets with a new key."""

from collections.abc import Iterator

from django.apps import apps

from aggregator.db.locks import editorial_transaction
from aggregator.encryption import EncryptedField, any_undecryptable
from aggregator.text.messages import StoredMessage, stored_message
from digest.models import AuthenticatorKey, Channel
from sources.models import Source
from sources.models.fields import SourceUrlField

MOST_NAMED = 10


def undecryptable_secrets() -> Iterator[tuple[str, StoredMessage, str]]:
    """For each kind of row that has any: the kind, what to do about it, and the desk's page for that."""
    sources = Source.objects.exclude(secret="", proxy="").order_by("pk")
    if names := [str(each) for each in sources if any_undecryptable(each.secret, each.proxy)]:
        advice = stored_message(
            "Type the secret header or proxy of these sources again: %(names)s.", names=_listed(names)
        )
        yield "sources", _explained(advice), "/admin/sources/source/"
    if names := [
        str(each) for each in Source.objects.only("name", "url").order_by("pk") if any_undecryptable(each.url)
    ]:
        advice = stored_message("Type the address of these sources again: %(names)s.", names=_listed(names))
        yield "addresses", _explained(advice), "/admin/sources/source/"
    if names := [str(each) for each in Channel.objects.all() if any_undecryptable(each.url, each.secret)]:
        advice = stored_message("Type the address and secret of these channels again: %(names)s.", names=_listed(names))
        yield "channels", _explained(advice), "/admin/digest/channel/"
    keys = AuthenticatorKey.objects.filter(device__confirmed=True).values_list("device__user__username", "key")
    if names := [name for name, key in keys if any_undecryptable(key)]:
        advice = stored_message(
            "These people must log in with a recovery code and set up two-step login again: %(names)s. "
            "Without a code, run `copydesk unlock NAME --two-step-off`.",
            names=_listed(names),
        )
        yield "two-step", _explained(advice), "/admin/two-step/"


def _listed(names: list[str]) -> str:
    return ", ".join(names[:MOST_NAMED]) + (f" (+{len(names) - MOST_NAMED})" if len(names) > MOST_NAMED else "")


def _explained(advice: StoredMessage) -> StoredMessage:
    return stored_message(
        "Some secrets were encrypted with another SECRET_KEY. %(advice)s "
        "If you still have that key, set PREVIOUS_SECRET_KEY to it and restart instead.",
        advice=advice,
    )


@editorial_transaction()
def encrypt_with_current_key() -> None:
    """Values that neither key decrypts stay as they are."""
    for model in apps.get_models():
        for name in (
            field.name for field in model._meta.local_fields if isinstance(field, EncryptedField | SourceUrlField)
        ):
            for pk, value in list(model._base_manager.exclude(**{name: ""}).values_list("pk", name)):
                model._base_manager.filter(pk=pk).update(**{name: value})
