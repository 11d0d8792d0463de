"""Opens what an earlier release stored. It runs in an installation's own process, and prints its findings as JSON."""

import json

from django.contrib.auth.models import User
from django.test import Client

from digest.editorial import two_factor
from digest.editorial.audit import undo
from digest.models import Authenticator, Channel, Decision, Digest
from sources.ingest.push_view import hash_token
from sources.models import Source
from tests.support.operations import run


def exports(kinds):
    return {kind: [json.loads(line) for line in run("export", kind).splitlines()] for kind in kinds}


def secrets(recovery_code, push_token):
    return {
        "source": Source.objects.exclude(secret="").values_list("secret", "proxy").get(),
        "channel": Channel.objects.values_list("url", "secret").get(),
        "two_step_key": Authenticator.objects.get().bin_key.hex(),
        "recovery_code_works": two_factor.verify_code(User.objects.get(), recovery_code),
        "push_token_works": Source.objects.filter(token_digest=hash_token(push_token)).exists(),
    }


def open_and_undo(commands, kinds, decisions_after, recovery_code, push_token):
    for words in commands:
        run(*words)
    found = {"exports": exports(kinds), "secrets": secrets(recovery_code, push_token), "undone": []}
    paths = (Digest.objects.get(state="published").path, "/api/v1/issues/latest", "/feeds/issues.xml", "/feeds/all.xml")
    found["public"] = "".join(Client().get(path, headers={"Host": "localhost"}).text for path in paths)
    for decision in Decision.objects.filter(pk__gt=decisions_after).order_by("-pk"):
        if decision.verb != "add" and not Decision.objects.filter(undoes=decision).exists():
            undo(None, decision)
            found["undone"].append(decision.verb)
    print(json.dumps(found | {"exports_after_undo": exports(kinds)}))
