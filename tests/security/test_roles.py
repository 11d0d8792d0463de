"""Every route and action of the desk, as each role and as a stranger."""

import re
from contextlib import contextmanager

import pytest
from django.contrib.messages.storage.cookie import CookieStorage
from django.contrib.sessions.backends.signed_cookies import SessionStore
from django.db import connection, transaction
from django.http import Http404
from django.test import RequestFactory
from django.urls import resolve

from digest.admin.issues.actions import ACTIONS as ISSUE_BUTTONS
from digest.admin.urls import admin_site as site
from digest.editorial.roles import role_of
from tests.support.routes import ACTIONS, MODELS, E, P, routes

# Pages that an editor may see, with a button that takes more.
BUTTONS = [
    *(
        ("/admin/delivery/{pk}/", {"action": f"{name} 1"}, P)
        for name in ("pause", "resume", "retry", "resend", "give-up", "send-draft", "replace-post")
    ),
    ("/admin/mail/", {}, P),
    ("/admin/model/", {}, P),
    ("/admin/model/prompts/write/", {"text": "Write.", "version": 1}, P),
]
FOR_EDITORS = (
    "rebuild strike add link remove swap pin unpin reorder move top merge retag rewrite revert lead confirm mend"
)
ON_AN_ISSUE = dict.fromkeys([*FOR_EDITORS.split(), "introduce", "remove-credit", "confirm-credit", "remove-related"], E)
ON_AN_ISSUE |= dict.fromkeys(["fill", "untick", "trim", "empty", "set-lead", "set-quick", "less", "mute", "answer"], E)
ON_AN_ISSUE |= dict.fromkeys(["step", "add-related"], E)
ON_AN_ISSUE |= dict.fromkeys(["approve", "publish", "correct", "withdraw"], P)


@pytest.fixture
def staff(editor, publisher, administrator):
    return [editor, publisher, administrator]


@contextmanager
def taken_back():
    """Yields the writes that were made."""
    writes = []

    def watch(execute, sql, *rest):
        # Taking the editorial lock is a write that a refusal rolls back.
        if "aggregator_editorialversion" not in sql:
            writes.extend(re.findall(r"^(?:INSERT|UPDATE|DELETE) .{40}", sql))
        return execute(sql, *rest)

    with transaction.atomic(), connection.execute_wrapper(watch):
        yield writes
        transaction.set_rollback(True)


def refused(user, path, data=None):
    """Calls the view and leaves its template unrendered, which is most of the cost. A refusal must write nothing."""
    request = RequestFactory().get(path) if data is None else RequestFactory().post(path, data)
    request.user, request.session, request._dont_enforce_csrf_checks = user, SessionStore(), True
    request._messages, request.resolver_match = CookieStorage(request), resolve(request.path)
    view, args, kwargs = request.resolver_match
    with taken_back() as writes:
        try:
            forbidden = view(request, *args, **kwargs).status_code == 403
        except Http404:
            return False
    assert not (forbidden and writes), (path, writes)
    return forbidden


def test_strangers_and_readers_are_sent_to_log_in(rows, client, reader):
    for _ in ("a stranger", "a reader"):
        for name, path, *_roles in routes(rows):
            for answer in (client.get(path), client.post(path)):
                assert answer.url.startswith("/admin/" if name == "logout" else "/admin/login/"), path
        client.force_login(reader)


@pytest.mark.slow
def test_each_route_takes_its_role_and_no_more(rows, staff):
    tries = [(path, None, to_get) for _, path, to_get, _ in routes(rows)]
    tries += [(path, {}, to_post) for name, path, _, to_post in routes(rows) if name not in ("mail_setup", "model")]
    tries += [(path.format(pk=rows.draft.pk), data, role) for path, data, role in BUTTONS]
    assert set(ISSUE_BUTTONS) == set(ON_AN_ISSUE)
    about = {"entry": rows.draft.entries.get().pk, "story": rows.of["digest.story"].pk, "version": rows.draft.version}
    tries += [(f"/admin/issues/{rows.draft.pk}/", {"do": name, **about}, role) for name, role in ON_AN_ISSUE.items()]
    wrong = [
        (user.username, path, data)
        for path, data, role in tries
        for user in staff
        if refused(user, path, data) != (role_of(user) < role)
    ]
    assert not wrong, "\n".join(map(str, wrong))


def test_each_action_on_a_list_takes_its_role(rows, staff):
    for model, screen in site._registry.items():
        label, path = model._meta.label_lower, f"/admin/{model._meta.app_label}/{model._meta.model_name}/"
        _see, _add, change, delete = MODELS[label]
        roles = dict.fromkeys(ACTIONS.get(label, "").split(), change) | {"delete_selected": delete}
        assert {action.name for action in screen._get_base_actions()} == set(roles), (
            "Enter it in tests/support/routes.py."
        )
        for user, (action, role) in ((user, each) for user in staff for each in roles.items()):
            data = {"action": action, "_selected_action": rows.of[label].pk, "index": 0}
            if role_of(user) >= role:
                assert not refused(user, path, data), (user, label, action)
            else:
                with taken_back() as by_looking:
                    refused(user, path)
                with taken_back() as writes:
                    refused(user, path, data | {"post": "yes", "answered": ""})
                assert set(writes) <= set(by_looking), (user, label, action)


def test_the_task_queue_and_its_schedule_have_no_screens(desk):
    """A schedule names any Python function to run."""
    for name in ("schedule", "schedule/add", "ormq", "success", "failure"):
        assert desk.get(f"/admin/django_q/{name}/").status_code == 404
