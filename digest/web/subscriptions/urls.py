"""Subscription URLs. The signed paths are in messages already sent, and `digest.delivery.signed_links` repeats them."""

from django.urls import path

from digest.web.subscriptions import clicks, embed, events, preferences, sign_up

urlpatterns = [
    path("subscribe/", sign_up.subscribe, name="subscribe"),
    path("subscribe/embed/", embed.embed, name="embedded_sign_up"),
    path("subscribe/confirm/<str:token>/", sign_up.confirm, name="confirm_subscription"),
    path("unsubscribe/<str:token>/", preferences.unsubscribe, name="unsubscribe"),
    path("preferences/<str:token>/", preferences.preferences, name="preferences"),
    path("preferences/<str:token>/data.json", preferences.download, name="my_data"),
    path("preferences/<str:token>/erase/", preferences.erase, name="erase_my_data"),
    path("go/<str:token>", clicks.follow_link),
    path("mail/events/<slug:provider>", events.mail_events, name="mail_events"),
]
