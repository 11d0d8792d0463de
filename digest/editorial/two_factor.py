"""Two-factor login: TOTP codes from an authenticator app, with recovery codes for a lost phone."""

import secrets

from axes.utils import reset
from django.contrib.auth.models import User
from django.utils.translation import gettext_lazy as _
from django_otp import devices_for_user
from django_otp.plugins.otp_static.models import StaticDevice, StaticToken

from aggregator.db.locks import editorial_transaction
from aggregator.encryption import any_undecryptable, hash_recovery_code
from aggregator.text.normalize import fold
from digest.editorial.audit import Action, record_decision
from digest.editorial.roles import Actor, Role, require_role
from digest.models import Authenticator, AuthenticatorKey

RECOVERY_CODES = 10
TURN_ON = Action("two-step-on", _("Turned on two-step login for"), role=Role.ADMINISTRATOR)
TURN_OFF = Action("two-step-off", _("Turned off two-step login for"), role=Role.ADMINISTRATOR)
UNLOCK = Action("unlock", _("Ended the login lockout of"), role=Role.ADMINISTRATOR)


def is_on(user: User) -> bool:
    return bool(Authenticator.objects.filter(user=user, confirmed=True).exists())


def key_is_undecryptable(user: User) -> bool:
    """If so, only recovery codes work."""
    keys = AuthenticatorKey.objects.filter(device__user=user, device__confirmed=True)
    return any_undecryptable(*keys.values_list("key", flat=True))


def _normalize_code(code: str) -> str:
    return "".join(fold(code).split())


def verify_code(user: User, code: str) -> bool:
    """Check a code. Each works once, and each wrong code doubles the wait before the next is checked, whoever
    sends it.
    """
    code = _normalize_code(code)
    with editorial_transaction():
        apps = [] if key_is_undecryptable(user) else Authenticator.objects.filter(user=user, confirmed=True)
        recovery = StaticDevice.objects.filter(user=user)
        if not (
            any(device.verify_token(code) for device in apps)
            or any(device.verify_token(hash_recovery_code(user.pk, code)) for device in recovery)
        ):
            return False
        # A valid code for one device counts as a failure on the other, so reset them all.
        for device in devices_for_user(user):
            device.throttle_reset()
    return True


def recovery_codes_left(user: User) -> int:
    return int(StaticToken.objects.filter(device__user=user).count())


@editorial_transaction()
def pending_device(user: User, afresh: bool) -> Authenticator:
    """Return an unconfirmed device whose key the user adds to their app.

    It has no effect until `turn_on` confirms it.
    """
    waiting = Authenticator.objects.filter(user=user, confirmed=False)
    if afresh:
        waiting.delete()
    device: Authenticator | None = waiting.first()
    if device is None:
        device = Authenticator.objects.create(user=user, confirmed=False, key=Authenticator.KEY_PLACEHOLDER)
        AuthenticatorKey.objects.create(device=device, key=secrets.token_hex(20))
    return device


@editorial_transaction()
def turn_on(user: User, device: Authenticator, code: str) -> list[str]:
    """Confirm the device and return new recovery codes, or an empty list if the code is wrong."""
    device.throttle_reset()
    if not device.verify_token(_normalize_code(code)):
        return []
    device.confirmed = True
    device.save()
    spare = StaticDevice.objects.create(user=user)
    codes = [StaticToken.random_token() for _each in range(RECOVERY_CODES)]
    StaticToken.objects.bulk_create(
        StaticToken(device=spare, token=hash_recovery_code(user.pk, code)) for code in codes
    )
    record_decision(user, TURN_ON, user)
    return codes


@editorial_transaction()
def turn_off(actor: Actor, user: User) -> None:
    if actor != user:
        require_role(actor, Role.ADMINISTRATOR)
    if is_on(user):
        record_decision(actor, TURN_OFF, user)
    for device in devices_for_user(user, confirmed=None):
        device.delete()


@editorial_transaction()
def unlock(actor: Actor, user: User) -> None:
    require_role(actor, Role.ADMINISTRATOR)
    for device in devices_for_user(user):
        device.throttle_reset()
    if reset(username=user.username):
        record_decision(actor, UNLOCK, user)
