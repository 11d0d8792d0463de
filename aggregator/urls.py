from django.conf.urls.i18n import urlpatterns as language_urls
from django.urls import include, path

from aggregator.jobs.healthz import healthz

urlpatterns = [
    path("healthz", healthz),
    path("admin/language/", include(language_urls)),
    path("admin/", include("digest.admin.urls")),
    path("setup/", include("digest.web.setup.urls")),
    path("", include("digest.operations.urls")),
    path("", include("sources.urls")),
    path("", include("digest.web.subscriptions.urls")),
    path("", include("digest.web.urls")),
]
