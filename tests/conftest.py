import gc
import shutil
from pathlib import Path

import pytest
from django.contrib.auth.models import Group, User
from django.core.cache import caches
from django.db import connection
from hypothesis import HealthCheck, settings
lazy from playwright.sync_api import expect, sync_playwright

from aggregator.config.mail import parse_route
from digest.editorial.roles import PUBLISHERS
from tests.support.databases import SERVER, migrated_sqlite
from tests.support.fetch_mode import N_PLUS_ONE_GUARD
from tests.support.imap import ImapServer, Inbox
from tests.support.product import Product
from tests.support.smtp import MailServer
from tests.support.web import FakeWebServer

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, max_examples=60, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")
N_PLUS_ONE_GUARD.install()


def pytest_collection_finish():
    """Or the collector spends a tenth of the run walking over the same modules."""
    gc.freeze()
    gc.set_threshold(20_000)


@pytest.fixture(scope="session")
def django_db_keepdb(request, django_db_modify_db_settings):
    """On SQLite each worker starts from a copy of a migrated database."""
    if not SERVER:
        shutil.copy(migrated_sqlite(request.config.cache.mkdir("databases")), connection.settings_dict["TEST"]["NAME"])
    return not SERVER


@pytest.fixture(autouse=True)
def empty_caches():
    for cache in caches.all():
        cache.clear()


@pytest.fixture
def shared():
    """Captures from real sites, which are kept outside the project."""
    folder = Path(__file__).parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("the folder of real captures is not beside the project")
    return folder


@pytest.fixture
def web():
    with FakeWebServer() as server:
        yield server


@pytest.fixture
def mail(db, settings):
    """A mail server that the product is set to use."""
    with MailServer() as server:
        settings.EMAIL_ROUTE = parse_route(server.url)
        yield server


@pytest.fixture(scope="session")
def imap_server():
    with ImapServer() as server:
        yield server


@pytest.fixture
def inbox(imap_server):
    """An empty mailbox on a real IMAP server."""
    return Inbox(imap_server)


@pytest.fixture
def product(tmp_path):
    return Product(tmp_path)


@pytest.fixture
def editor(db):
    return User.objects.create_user("editor", "editor@news.example", is_staff=True)


@pytest.fixture
def publisher(db):
    user = User.objects.create_user("publisher", "publisher@news.example", is_staff=True)
    user.groups.add(Group.objects.get_or_create(name=PUBLISHERS)[0])
    return user


@pytest.fixture
def administrator(db):
    return User.objects.create_superuser("administrator", "administrator@news.example")


@pytest.fixture
def desk(client, administrator):
    """A test client that is logged in to the desk."""
    client.force_login(administrator)
    return client


@pytest.fixture(scope="session")
def browser():
    # The default of 5 seconds is exceeded when other test workers share the cores.
    expect.set_options(timeout=30_000)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium") or shutil.which("chromium-browser"))


@pytest.fixture
def page(browser):
    """A browser page. A script error on it fails the test."""
    context = browser.new_context(viewport={"width": 1360, "height": 900})
    page, errors = context.new_page(), []
    page.on("pageerror", lambda error: errors.append(error))
    yield page
    context.close()
    assert errors == []


@pytest.fixture
def desk_page(page, live_server, desk):
    """A browser page that is logged in to the desk at `live_server.url`."""
    page.context.add_cookies([{"name": "sessionid", "value": desk.cookies["sessionid"].value, "url": live_server.url}])
    return page
