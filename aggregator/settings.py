"""Django settings. What an operator may set is listed in docs/settings.md."""

import os
from pathlib import Path

from aggregator import __version__
from aggregator.config import database, environment, logs, network, operations, proxy, site_url
from aggregator.config.admin import UNFOLD  # noqa: F401
from aggregator.config.csp import PUBLIC_POLICY
from aggregator.config.embeddings import *  # noqa: F403
from aggregator.config.llm import *  # noqa: F403
from aggregator.config.mail import *  # noqa: F403
from aggregator.config.security import *  # noqa: F403
from aggregator.config.site import *  # noqa: F403

_PACKAGE = Path(__file__).resolve().parent
# A wheel carries templates/ and static/ inside this package; a checkout has them beside it.
_CHECKOUT = None if (_PACKAGE / "templates").is_dir() else _PACKAGE.parent
_ASSETS = _CHECKOUT or _PACKAGE
_SITE = site_url.parse_site_url()

DATA_DIR = database.data_folder(_CHECKOUT)
SECRET_KEY = database.secret_key(DATA_DIR)
PREVIOUS_SECRET_KEY = environment.text("PREVIOUS_SECRET_KEY")
DATABASES = {"default": database.database(DATA_DIR)}
_IN_MEMORY = {"BACKEND": "django.core.cache.backends.locmem.LocMemCache"}
CACHES = {
    "default": _IN_MEMORY,
    "pages": _IN_MEMORY | {"LOCATION": "pages", "OPTIONS": {"MAX_ENTRIES": 300}},
    "rate limits": _IN_MEMORY | {"LOCATION": "rate limits", "OPTIONS": {"MAX_ENTRIES": 20_000}},
}
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"

SITE_URL = _SITE.geturl()

NETWORKS = network.parse_networks(environment.text("COPYDESK_NETWORKS"))
PROXY = proxy.read_proxy(os.environ)
USER_AGENT = f"Copydesk/{__version__} (+{SITE_URL})"
HOST_SPACING = 1.0

INSTALLED_APPS = [
    "aggregator",
    "sources",
    "digest",
    "unfold.apps.BasicAppConfig",
    "unfold.contrib.filters",
    # No autodiscovery at start-up, so that commands and workers never import the admin.
    "django.contrib.admin.apps.SimpleAdminConfig",
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.sessions",
    "django.contrib.messages",
    "django.contrib.sitemaps",
    "django.contrib.staticfiles",
    "django_q",
    "axes",
    "django_otp",
    "django_otp.plugins.otp_static",
    "django_otp.plugins.otp_totp",
]
MIDDLEWARE = [
    "django.middleware.security.SecurityMiddleware",
    "django.middleware.csp.ContentSecurityPolicyMiddleware",
    "whitenoise.middleware.WhiteNoiseMiddleware",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "digest.web.locale.publication_locale",
    "django.middleware.common.CommonMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
    "axes.middleware.AxesMiddleware",
]
SECURE_CSP = PUBLIC_POLICY
ROOT_URLCONF = "aggregator.urls"
TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        # The operator's templates override ours: see docs/appearance.md.
        "DIRS": [DATA_DIR / "templates", _ASSETS / "templates"],
        "OPTIONS": {
            "loaders": [
                (
                    "django.template.loaders.cached.Loader",
                    ["django.template.loaders.filesystem.Loader", "django.template.loaders.app_directories.Loader"],
                ),
                "aggregator.template_loaders.BlockPartialLoader",
            ],
            "builtins": ["aggregator.text.template_filters"],
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
            ],
        },
    }
]

STATIC_URL = "/static/"
STATICFILES_DIRS = [_ASSETS / "static"]
WHITENOISE_USE_FINDERS = True
WHITENOISE_MAX_AGE = 3600

LOGIN_URL = "admin:login"
LOGIN_REDIRECT_URL = "admin:index"

LANGUAGE_CODE = "en"
LANGUAGES = [("en", "English"), ("zh-hans", "简体中文")]
LOCALE_PATHS = [_PACKAGE / "locale"]
TIME_ZONE = "UTC"

# django-q2 only wakes workers. Each sweep runs in one worker at a time, so `io` has a worker for each long one
# (polling, fetching every source, full text, following links, the LLM), one for the schedule and other short ones, and
# one left free for sending.
CLUSTER_WORKERS = {"io": 7, "think": 1}
Q_CLUSTER = {
    "name": "copydesk",
    "orm": "default",
    "scheduler": False,
    "daemonize_workers": False,
    "queue_limit": 1,
    "save_limit": -1,
    "ack_failures": True,
    "timeout": 3600,
    "retry": 7200,
    "poll": 0.5,
    "log_level": "WARNING",
}

LOGGING_CONFIG = "aggregator.config.logs.configure"
LOGGING = logs.logging_config(DATA_DIR)

BACKUP_DIR = operations.backup_folder(DATA_DIR)
HEARTBEAT_URL = operations.heartbeat_url()
METRICS_TOKEN = operations.metrics_token()
