from django.urls import path

from aggregator.module_loading import import_all
from digest.admin.site import admin_site

import_all("digest.admin")

urlpatterns = [path("", admin_site.urls)]
