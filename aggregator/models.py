"""Imports this app's Django models, which are defined beside the code that uses them."""

from aggregator.db.locks import EditorialVersion  # noqa: F401
from aggregator.jobs.models import *  # noqa: F403
from aggregator.llm.models import *  # noqa: F403
from aggregator.ratelimit import *  # noqa: F403
from aggregator.signing_keys import *  # noqa: F403
from aggregator.spending.models import *  # noqa: F403
