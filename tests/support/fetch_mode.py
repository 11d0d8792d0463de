"""A fetch mode that fails a test when a GET request makes N+1 queries."""

import threading

from django.core.signals import request_finished, request_started
from django.db.models import FETCH_ONE, FETCH_RAISE, query
from django.db.models.fetch_modes import FetchMode


class RaiseOnRepeatedFetch(FetchMode, threading.local):
    """Applies `FETCH_RAISE` when a second row of one result fetches the same field. A single fetch is no N+1 query."""

    track_peers = True
    # `{(id(peers), field): (peers, the first row that fetched field)}` during a GET request, otherwise None. It holds
    # `peers` so that the id is not reused.
    first_fetches = None

    def install(self):
        query.DEFAULT_FETCH_MODE = self
        request_started.connect(self.start_request, weak=False)
        request_finished.connect(self.finish_request, weak=False)

    def start_request(self, environ, **_):
        self.first_fetches = {} if environ["REQUEST_METHOD"] == "GET" else None

    def finish_request(self, **_):
        self.first_fetches = None

    def fetch(self, fetcher, instance):
        mode = FETCH_ONE
        if self.first_fetches is not None and (peers := getattr(instance._state, "peers", None)):
            _, first_row = self.first_fetches.setdefault((id(peers), fetcher), (peers, instance))
            mode = FETCH_ONE if first_row is instance else FETCH_RAISE
        mode.fetch(fetcher, instance)

    def __reduce__(self):
        return "N_PLUS_ONE_GUARD"


N_PLUS_ONE_GUARD = RaiseOnRepeatedFetch()
