"""The rule engine: decides whether an item is blocked, pinned or boosted. Pure, given the rules."""

import re
import unicodedata
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

lazy import re2

from aggregator.text.keywords import KeywordMatcher, split_keywords
from aggregator.text.messages import StoredMessage, stored_message
from aggregator.text.normalize import fold, simplified
from sources.models import Rule, Tier, Verdict

TEXT_SEARCHED = 20_000
Action = Rule.Action


@dataclass(frozen=True)
class ItemSource:
    """A source that carried the item, with the item's engagement count there."""

    source_id: int
    tier: str
    engagement: int | None = None


@dataclass(frozen=True)
class RuleInput:
    title: str
    text: str
    url: str
    carriers: Sequence[ItemSource]


@dataclass(frozen=True)
class RuleResult:
    verdict: str = Verdict.NONE
    boost: int = 0
    notes: list[StoredMessage] = field(default_factory=list)


def compile_pattern(pattern: str) -> Any:
    """Raises ValueError with RE2's reason."""
    options = re2.Options()
    options.case_sensitive, options.log_errors = False, False
    # Text is normalized before it is searched, so normalize the pattern too, escaping what would become an operator.
    narrow = re.sub(r"[^\x00-\x7f]", lambda found: re.escape(unicodedata.normalize("NFKC", found[0])), pattern)
    try:
        return re2.compile(simplified(narrow), options)
    except re2.error as fault:
        reason = fault.args[0]
        raise ValueError(reason.decode(errors="replace") if isinstance(reason, bytes) else reason) from None


class RuleSet:
    def __init__(self, rules: Iterable[Rule]) -> None:
        self.rules = [rule for rule in rules if rule.enabled]
        numbered = list(enumerate(self.rules))
        by_word = [(number, rule) for number, rule in numbered if rule.test == Rule.Test.KEYWORDS]
        self._keywords = {
            place: KeywordMatcher(
                # An address spells acronyms in lower case.
                (word.lower() if place == Rule.Place.ADDRESS else word, n)
                for n, rule in by_word
                if rule.place == place
                for word in split_keywords(rule.keywords)
            )
            for place in {rule.place for _, rule in by_word}
        }
        self._patterns = {n: compile_pattern(rule.pattern) for n, rule in numbered if rule.test == Rule.Test.PATTERN}
        self.needs_text = any(rule.place == Rule.Place.TEXT for rule in self.rules)

    def judge(self, subject: RuleInput) -> RuleResult:
        """A pin beats a block. An item is blocked only if it is blocked in every source that carried it."""
        worded = self._worded(subject)

        def holds(number: int, carrier: ItemSource) -> bool:
            rule = self.rules[number]
            if rule.test != Rule.Test.ENGAGEMENT:
                return number in worded
            return carrier.engagement is not None and carrier.engagement >= (rule.minimum or 0)

        met = [
            rule
            for number, rule in enumerate(self.rules)
            if any(_applies_to(rule, carrier) and holds(number, carrier) for carrier in subject.carriers)
        ]
        boosts = [rule for rule in met if rule.action == Action.BOOST]
        notes = [
            stored_message("Rule “%(rule)s”: %(points)s points.", rule=rule.name, points=f"{rule.points:+}")
            for rule in boosts
        ]
        boost = max(-100, min(100, sum(rule.points for rule in boosts)))
        if pin := next((rule for rule in met if rule.action == Action.PIN), None):
            return RuleResult(
                Verdict.PINNED, boost, [stored_message("Pinned by the rule “%(rule)s”.", rule=pin.name), *notes]
            )
        objections = [self._objection(carrier, holds) for carrier in subject.carriers]
        if objections and all(objections):
            return RuleResult(Verdict.BLOCKED, boost, [objections[0], *notes])
        return RuleResult(Verdict.NONE, boost, notes)

    def _worded(self, subject: RuleInput) -> set[int]:
        texts: dict[str, str] = {
            Rule.Place.HEADLINE: subject.title,
            Rule.Place.TEXT: f"{subject.title}\n{subject.text[:TEXT_SEARCHED]}",
            Rule.Place.ADDRESS: subject.url,
        }
        found = {number for place, keywords in self._keywords.items() for number in keywords.find(texts[place])}
        folded = {place: fold(texts[place]) for place in {self.rules[number].place for number in self._patterns}}
        return found | {n for n, pattern in self._patterns.items() if pattern.search(folded[self.rules[n].place])}

    def _objection(self, carrier: ItemSource, holds: Callable[[int, ItemSource], bool]) -> StoredMessage:
        allowed: dict[str, bool] = {}
        for number, rule in enumerate(self.rules):
            if rule.action not in (Action.BLOCK, Action.ALLOW) or not _applies_to(rule, carrier):
                continue
            if rule.test == Rule.Test.ENGAGEMENT:
                if carrier.engagement is not None and not holds(number, carrier):
                    return stored_message(
                        "Blocked by the rule “%(rule)s”: its engagement is below %(count)s.",
                        rule=rule.name,
                        count=rule.minimum,
                    )
            elif rule.action == Action.ALLOW:
                allowed[rule.name] = allowed.get(rule.name) or holds(number, carrier)
            elif holds(number, carrier):
                return stored_message("Blocked by the rule “%(rule)s”.", rule=rule.name)
        if allowed and not any(allowed.values()):
            return stored_message("Blocked: it matches no Allow rule (%(rules)s).", rules=", ".join(allowed))
        return {}


def _applies_to(rule: Rule, carrier: ItemSource) -> bool:
    if rule.source_id:
        return rule.source_id == carrier.source_id
    if rule.tier:
        return rule.tier == carrier.tier
    return carrier.tier != Tier.CORE or rule.action not in (Action.BLOCK, Action.ALLOW)
