"""Reads the LLM's stored selection for a draft as a verdict on each story."""

from collections.abc import Iterable, Mapping

from digest.compose.types import ModelVerdict
from digest.models import Digest, Membership


class ModelSelection:
    """Stories are looked up through their main reports, so a verdict holds through merges and splits."""

    def __init__(self, digest: Digest) -> None:
        rows = digest.model_selection.get("verdicts", [])
        members = Membership.objects.filter(item__in=[row["item"] for row in rows])
        story_by_item = dict(members.values_list("item", "story")) if rows else {}
        self.verdicts: dict[int, ModelVerdict] = {}
        self._head_by_story: dict[int, int] = {}
        # Of two stories that have since been merged, the better verdict is stored last.
        for row in sorted(rows, key=lambda row: -row.get("rank", len(rows))):
            if story := story_by_item.get(row["item"]):
                self.verdicts[story] = ModelVerdict(
                    row.get("rank"), row.get("is_top", False), row.get("is_repeat", False), row.get("why", "")
                )
                self._head_by_story[story] = story_by_item.get(row.get("same_event_as", 0), story)

    def get_verdict(self, story_id: int) -> ModelVerdict | None:
        """Return None if there is no selection."""
        return self.verdicts.get(story_id, ModelVerdict(is_shortlisted=False)) if self.verdicts else None

    def regroup_events(self, gathered_under: Mapping[int, int], usable: Iterable[int]) -> dict[int, int]:
        """Return the ranker's `gathered_under` with the LLM's events for the stories that it saw.

        Only the stories in `usable` can be gathered or stand for an event.
        """
        heads = self._head_by_story
        merged = {story: heads.get(head, head) for story, head in gathered_under.items()} | heads
        allowed = set(usable)
        return {story: head for story, head in merged.items() if story != head and {story, head} <= allowed}
