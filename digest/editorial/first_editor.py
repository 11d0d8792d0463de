"""The one-time link that creates the first editor. There is no default password."""

from django.contrib.auth.models import User
from django.utils.crypto import constant_time_compare
from django.utils.translation import gettext as _

from aggregator.db.locks import editorial_transaction
from aggregator.signing_keys import Key, stored_key
from digest.editorial.audit import ActionRefused, record_decision
from digest.editorial.crud import ADD

KEY = "setup"


def _needed() -> bool:
    return not User.objects.filter(is_superuser=True).exists()


def setup_path() -> str:
    """Return the path of the setup link, or "" once there is an administrator."""
    return f"/setup/{stored_key(KEY)}/" if _needed() else ""


def is_valid_setup_token(token: str) -> bool:
    key = Key.objects.filter(name=KEY).first()
    return key is not None and constant_time_compare(key.value, token) and _needed()


@editorial_transaction()
def create_first_editor(token: str, user: User) -> None:
    # Deleting the key is what claims it, so two people with the link cannot both use it.
    if not (is_valid_setup_token(token) and Key.objects.filter(name=KEY).delete()[0]):
        raise ActionRefused(_("This link has been used."))
    user.is_staff = user.is_superuser = True
    user.save()
    record_decision(user, ADD, user)
