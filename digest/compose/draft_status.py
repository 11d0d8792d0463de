"""A draft's current status: its entries, and why a story is in or out."""

from collections.abc import Iterable
from dataclasses import replace
from functools import cached_property

from aggregator.text.messages import StoredMessage, stored_message
from digest.compose.candidates import CandidatePool
from digest.compose.entry_sync import build_entry_picks, current_entries
from digest.compose.reasons import LimitUsage, explain_included, explain_left_out, ineligible_reason, unmet_soft_limits
from digest.compose.story_ranking import MIN_POINTS_SHOWN, SHOWN_ELSEWHERE
from digest.compose.types import Candidate
from digest.models import Digest, Entry, Story

# Nearly every entry has points from these parts of its ranking, so they are its reason only if it has no other.
GENERIC_PARTS = ("subject", "wording", "source", "age")


class DraftStatus:
    def __init__(self, digest: Digest, also: Iterable[Story] = (), rank_entries: bool = True) -> None:
        """Loads the stories of the entries, and those in `also`. Without `rank_entries`, `picks` are unranked."""
        self.digest, self.pool = digest, CandidatePool(digest)
        self.limits = self.pool.limits
        self.entries = current_entries(digest.entries.all(), self.pool, as_candidates=rank_entries)
        self.picks = build_entry_picks(self.pool, self.entries)
        self.tally = LimitUsage(self.picks)
        # The candidates for the loaded stories that are not in the draft.
        self.others: dict[int, Candidate] = {}
        self.load(also)

    def load(self, stories: Iterable[Story]) -> None:
        self.pool.load(stories)
        new = self.pool.dossiers.keys() - self.tally.stories - self.others.keys()
        self.others |= {each.story: each for each in self.pool.candidates(only=new)}

    @cached_property
    def why_in(self) -> dict[int, list[StoredMessage]]:
        picks = [replace(pick, candidate=replace(pick.candidate, pinned=False)) for pick in self.picks]
        return explain_included(picks, self.limits)

    def get_main_reason(self, entry: Entry) -> StoredMessage | None:
        """Return one sentence, with no arithmetic, on why `entry` is in the draft."""
        if entry.pinned or "chosen" in entry.edited:
            return stored_message("Chosen by an editor")
        if not (pick := next((each for each in self.picks if each.candidate.story == entry.story_id), None)):
            return None
        if pick.candidate.is_model_pick:
            return self.why_in[pick.candidate.story][0]
        if pick.candidate.reserve:
            return stored_message("Held over from an earlier day")
        if entry.voices > 1:
            return stored_message("%(n)s independent sources", n=entry.voices)
        if (mention_count := len(self.pool.dossiers[pick.candidate.story].mentions)) > 1:
            return stored_message("%(n)s posts discuss it", n=mention_count)
        ranking = self.pool.ranker.rankings[pick.candidate.story]
        parts = {
            name: points
            for name, points in ranking.parts.items()
            if name not in SHOWN_ELSEWHERE and points >= MIN_POINTS_SHOWN
        }
        specific_parts = {name: points for name, points in parts.items() if name not in GENERIC_PARTS}
        reasons = replace(ranking, parts=specific_parts or parts).list_reasons(self.pool.ranker.field.kinds)
        return reasons[0][0] if reasons else stored_message("Among the day's best in its category")

    @cached_property
    def concessions(self) -> list[StoredMessage]:
        """The minimums that the machine's draft misses. There are none once an editor has shaped it."""
        unmet = unmet_soft_limits(self.picks, [], self.limits)
        return [] if not unmet or self.digest.is_shaped_by_hand() else unmet

    def can_add(self, candidate: Candidate) -> bool:
        """Whether the machine could pick `candidate` too, whatever the size of the issue."""
        limits = replace(self.limits, max_size=self.tally.size + 1)
        obstacle = ineligible_reason(candidate, limits) or self.tally.blocking_limit(candidate, limits)
        return not (obstacle or candidate.twins & self.tally.stories)

    def why_not(self, story: Story) -> StoredMessage | None:
        """Why a story passed in `also` is left out, or None if it is in the draft."""
        if story.pk in self.tally.stories:
            return None
        if not (candidate := self.others.get(story.pk)):
            return self.pool.barred(self.pool.dossiers[story.pk])
        obstacle = ineligible_reason(candidate, self.limits) or self.tally.blocking_limit(candidate, self.limits)
        if story.first_seen_at > self.digest.built_at and not obstacle:
            return stored_message("Came in after the draft was made")
        return explain_left_out([candidate], self.picks, self.limits)[story.pk]
