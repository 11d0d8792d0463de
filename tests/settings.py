"""The product's own settings, in a throw-away folder and confined to loopback.

TEST_DATABASE_URL names a PostgreSQL server to run on in place of SQLite; `.ci/postgres` starts one.
"""

import atexit
import os
import shutil
import tempfile

for _name in [name for name in os.environ if name.startswith(("COPYDESK_", "LLM_", "EMAIL_", "DATABASE_URL"))]:
    del os.environ[_name]
_folder = tempfile.mkdtemp(prefix="copydesk-test-")
atexit.register(shutil.rmtree, _folder, ignore_errors=True)
os.environ |= {
    "COPYDESK_DATA_DIR": _folder,
    "COPYDESK_NETWORKS": "127.0.0.0/8",
    "COPYDESK_SITE_URL": "http://news.example",
    "COPYDESK_EMBEDDING_MODEL": "off",
    "DATABASE_URL": os.environ.get("TEST_DATABASE_URL", ""),
    "HF_HUB_OFFLINE": "1",
    # Playwright keeps an event loop running in the test's thread.
    "DJANGO_ALLOW_ASYNC_UNSAFE": "1",
}

from aggregator.settings import *  # noqa: E402, F403

# On SQLite a file, not memory, so that threads and locks behave as they do in use.
_name = os.path.basename(_folder) if os.environ.pop("DATABASE_URL") else f"{_folder}/test.sqlite3"
DATABASES["default"]["TEST"] = {"NAME": _name}  # noqa: F405
PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
# Tests change rows directly, which leaves the editorial version as it is. Those about the cache turn it on.
CACHES["pages"] = {"BACKEND": "django.core.cache.backends.dummy.DummyCache"}  # noqa: F405
HOST_SPACING = 0
WHITENOISE_AUTOREFRESH = True
