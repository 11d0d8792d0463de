from sources.models.genre import MENTION_GENRES, UNCLUSTERED_GENRES, Genre
from sources.models.item import Alias, Body, Item, Sighting, Stage, Verdict
from sources.models.links import LinkedPage, OutboundLink
from sources.models.mail import MailMessage, MailSender
from sources.models.reference import ReferenceIssue
from sources.models.rule import Rule
from sources.models.source import FetchRun, Source, Tier

__all__ = [
    "MENTION_GENRES",
    "UNCLUSTERED_GENRES",
    "Alias",
    "Body",
    "FetchRun",
    "Genre",
    "Item",
    "LinkedPage",
    "MailMessage",
    "MailSender",
    "OutboundLink",
    "ReferenceIssue",
    "Rule",
    "Sighting",
    "Source",
    "Stage",
    "Tier",
    "Verdict",
]
