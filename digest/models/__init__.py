"""Imports this app's Django models from the modules that define them."""

from digest.models.assessment import *  # noqa: F403
from digest.models.audience import *  # noqa: F403
from digest.models.blocks import *  # noqa: F403
from digest.models.calibration import *  # noqa: F403
from digest.models.decisions import *  # noqa: F403
from digest.models.delivery import *  # noqa: F403
from digest.models.editions import *  # noqa: F403
from digest.models.field import *  # noqa: F403
from digest.models.housekeeping import *  # noqa: F403
from digest.models.images import *  # noqa: F403
from digest.models.issues import *  # noqa: F403
from digest.models.ranking import *  # noqa: F403
from digest.models.references import *  # noqa: F403
from digest.models.site import *  # noqa: F403
from digest.models.stories import *  # noqa: F403
from digest.models.taxonomy import *  # noqa: F403
from digest.models.two_factor import *  # noqa: F403
from digest.models.watches import *  # noqa: F403
from digest.models.writing import *  # noqa: F403
