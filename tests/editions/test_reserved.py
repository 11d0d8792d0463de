"""How a reserved edition's readers and editors open it. test_public_visibility.py covers the public outlets."""

from datetime import timedelta
from importlib import import_module

import pytest
from django.apps import apps
from django.test import Client

from digest.editorial import correct
from digest.models import Edition, Subscriber, SubscriberField, Writeup
from digest.publication.issues import issue_record
from tests.support.operations import run
from tests.support.readers import make_readers, path_in
from tests.support.rows import make_issue


@pytest.fixture(params=["board", "daily"])
def issue(db, request):
    edition = Edition.objects.update_or_create(slug=request.param, defaults={"reserved_for": "board"})[0]
    return make_issue(edition=edition)


def test_link_in_mail_opens_only_that_issue(issue, mail, client):
    make_readers(1, edition=issue.edition)
    SubscriberField.objects.create(subscriber=Subscriber.objects.get(), name=SubscriberField.TAG, value="board")
    run("issue", "send", "--edition", issue.edition.slug)
    path = path_in(mail.messages[0], "/issues/")
    earlier = make_issue(edition=issue.edition, date=issue.date - timedelta(days=1))
    page = client.get(path)
    assert issue.entries.first().title in page.text and 'content="noindex"' in page.text
    assert "private" in page["Cache-Control"] and str(earlier.date) not in page.text
    assert [client.get(path[:-1] + suffix).status_code for suffix in (".md", "/share.png")] == [200, 200]
    invalid_paths = [issue.path, path.replace(str(issue.date), str(earlier.date)), f"{path[:-33]}{'0' * 32}/"]
    assert [client.get(each).status_code for each in invalid_paths] == [404, 404, 404]
    Edition.objects.update(reserved_for="")
    assert client.get(path).status_code == 200


def test_reserved_issue_shows_its_own_correction(issue, client):
    correct.correct(None, issue.entries.first(), None, "New headline", "New summary.", "The figure was wrong.")
    page = client.get(issue_record(issue).path).text
    assert "New headline" in page and page.count("The figure was wrong.") == 1


def test_staff_need_no_key_but_members_do(issue, desk, django_user_model):
    member = Client()
    member.force_login(django_user_model.objects.create_user("member"))
    assert desk.get(issue.path).url == desk.get(f"/issues/{issue.edition.slug}/").url == issue_record(issue).path
    assert member.get(issue.path).status_code == 404


def test_migration_deletes_only_writeups_of_reserved_issues(db):
    board = Edition.objects.create(slug="board")
    for issue, headline in ((make_issue(), "Public"), (make_issue(edition=board), "Reserved")):
        correct.correct(None, issue.entries.first(), None, headline, "A summary.", "A notice.")
    Edition.objects.filter(pk=board.pk).update(reserved_for="board")
    import_module("digest.migrations.0021_reserved_editions").delete_reserved_writeups(apps, None)
    assert [writeup.headline for writeup in Writeup.objects.all()] == ["Public"]
