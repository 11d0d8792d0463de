"""Messages that an earlier release stored in the database, and the words in which they are shown now.

A stored message keeps its English text as its translation key. When you reword one, add its released text here; when
you delete one, map it to itself, which keeps it in the catalogue. The new text may use only the old one's values.
"""

from django.utils.translation import gettext_noop

CURRENT_WORDING = {
    "The model's headline was refused. %(why)s": gettext_noop(
        "The model's headline was refused, and is not printed. %(why)s"
    ),
    "The model's summary was refused. %(why)s": gettext_noop(
        "The model's summary was refused, and is not printed. %(why)s"
    ),
    "The reviewing model objected: %(words)s": gettext_noop("The reviewing model objected: %(words)s"),
    "It and the sources disagree at “%(words)s”: only one of them says “not”.": gettext_noop(
        "It and the sources disagree at “%(words)s”: only one of them says “not”."
    ),
    "It says “%(ours)s” where the sources say “%(theirs)s”.": gettext_noop(
        "It says “%(ours)s” where the sources say “%(theirs)s”."
    ),
    "The check compares names and figures with the source. It cannot see a change of meaning.": gettext_noop(
        "The check compares names and figures with the source. It cannot see a change of meaning."
    ),
    "The language model would make “%(title)s” a top story.": gettext_noop(
        "The language model would make “%(title)s” a top story."
    ),
    "The model's reason to read was refused. %(why)s": gettext_noop("The model's reason to read was refused. %(why)s"),
    "The quotation “%(words)s” is not in the sources.": gettext_noop(
        "The quotation “%(words)s” is not in the sources."
    ),
    "%(count)s more sources are on the watch list or paused.": gettext_noop(
        "%(count)s more sources are in poor health or paused."
    ),
    "%(source)s is on the watch list: %(why)s.": gettext_noop("%(source)s is in poor health: %(why)s."),
    "%(category)s has %(n)s of its %(least)s": gettext_noop(
        "Too few entries in %(category)s: %(n)s, and the minimum is %(least)s"
    ),
    "%(far)s of %(errors)s errors are far from the threshold: change the standard (words, weights, rules, "
    "prompt).": gettext_noop(
        "%(far)s of %(errors)s errors are far from the threshold: change the keywords, points, rules or prompt."
    ),
    "%(host)s answered %(status)s: this is gone for good, so the source is retired.": gettext_noop(
        "%(host)s answered %(status)s: the address is permanently gone, so the source is switched off."
    ),
    "%(keywords)s; reads as chatter (%(word)s)": gettext_noop(
        "%(keywords)s; looks like opinion or discussion (%(word)s)"
    ),
    "%(n)s items have waited over ten minutes and are not in the draft's reach.": gettext_noop(
        "%(n)s articles have waited over ten minutes to be processed, so the draft cannot use them yet."
    ),
    "%(near)s of %(errors)s errors are within 10 points of the threshold: move the number.": gettext_noop(
        "%(near)s of %(errors)s errors are within 10 points of the threshold: change the threshold."
    ),
    "%(source)s already leads %(n)s": gettext_noop("Entries with %(source)s as main source are at their limit: %(n)s"),
    "%(source)s is gone for good (410), and has been retired.": gettext_noop(
        "%(source)s is permanently gone (410), and has been switched off."
    ),
    "%(source)s is paused, and probed once a day: %(why)s.": gettext_noop(
        "%(source)s is paused, and tried again once a day: %(why)s."
    ),
    "Already %(n)s about %(subject)s": gettext_noop("Entries about %(subject)s are at their limit: %(n)s"),
    "An editor was asked, and placed it here.": gettext_noop("An editor confirmed that it belongs to this story."),
    "Back catalogue: it was already old when its source was first read": gettext_noop(
        "Old article: it was already old when its source was first fetched"
    ),
    "Blocked by the rule “%(rule)s”: fewer than %(count)s.": gettext_noop(
        "Blocked by the rule “%(rule)s”: its engagement is below %(count)s."
    ),
    "Blocked: it matches no rule that allows (%(rules)s).": gettext_noop(
        "Blocked: it matches no Allow rule (%(rules)s)."
    ),
    "Both speak of %(words)s.": gettext_noop("Both mention %(words)s."),
    "Every report of it was rejected or has no headline": gettext_noop(
        "All of its articles were rejected or have no headline"
    ),
    "From the discovery pool": gettext_noop("From a trial source"),
    "From the reserve": gettext_noop("Held over from an earlier day"),
    "Given up by an editor.": gettext_noop("Cancelled by an editor."),
    "It and the sources differ by a “not” before “%(words)s”.": gettext_noop(
        "It and the sources disagree at “%(words)s”: only one of them says “not”."
    ),
    "It could not be made: %(why)s": gettext_noop("It could not be finished: %(why)s"),
    "It did better than learning nothing, but by so little that it may be luck.": gettext_noop(
        "It did better than without learning, but by so little that it may be chance."
    ),
    "It did no better than learning nothing.": gettext_noop("It did no better than without learning."),
    "It did no better than the one in use on the newer decisions.": gettext_noop(
        "It did no better than the one in use on the newer examples."
    ),
    "It has not been grouped yet, so it stands alone for the time being.": gettext_noop(
        "It has not been grouped yet, so for now it is a story of its own."
    ),
    "It is waiting for approval, and goes out once it has it.": gettext_noop(
        "It is waiting for approval, and will be sent once it is approved."
    ),
    "It won on decisions that it had not seen.": gettext_noop("It did better on examples that it was not trained on."),
    "Items in %(category)s": gettext_noop("Articles in %(category)s"),
    "Items set aside after three tries: %(count)s. You can retry them under Status.": gettext_noop(
        "Articles whose processing failed three times: %(count)s. You can retry them under Status."
    ),
    "Items that were selected": gettext_noop("Articles that were selected"),
    "Its headline is too long to compare, so it stands alone.": gettext_noop(
        "Its headline is too long to compare, so it is a story of its own."
    ),
    "Its headline says too little to compare, so it stands alone.": gettext_noop(
        "Its headline says too little to compare, so it is a story of its own."
    ),
    "Its source counts no votes, which is taken as average": gettext_noop(
        "Its source has no vote counts, so it gets the average"
    ),
    "Learned categories, against none": gettext_noop("Categories, with and without learning"),
    "Learned selection, against none": gettext_noop("Selection, with and without learning"),
    "Learned tags, against none": gettext_noop("Tags, with and without learning"),
    "Led by %(source)s so that sources take turns": gettext_noop(
        "%(source)s is the main source, so that no source appears too often"
    ),
    "Like stories that you kept": gettext_noop("Similar to stories that you kept"),
    "Like stories that you took out": gettext_noop("Similar to stories that you took out"),
    "May be the same story as one that is in": gettext_noop("May be the same story as an entry in the issue"),
    "Most errors are near the threshold, but on both sides of it: change the standard.": gettext_noop(
        "Most errors are near the threshold, but on both sides of it: change the selection settings."
    ),
    "No chat model is set up.": gettext_noop("No language model is set up."),
    "No longer wanted it.": gettext_noop("The subscriber no longer gets this edition."),
    "No other report of this event had been seen when it was grouped.": gettext_noop(
        "No other article about this event had been seen when it was grouped."
    ),
    "No report in this edition's language, and that section is full: %(n)s of %(most)s": gettext_noop(
        "No article in this edition's language, and “In other languages” is full: %(n)s of %(most)s"
    ),
    "No source can be read. Check this machine's network, COPYDESK_NETWORKS and COPYDESK_PROXY.": gettext_noop(
        "No source can be fetched. Check this machine's network, COPYDESK_NETWORKS and COPYDESK_PROXY."
    ),
    "No source has been read for %(n)s hours.": gettext_noop("No source has been fetched for %(n)s hours."),
    "No source has been read yet.": gettext_noop("No source has been fetched yet."),
    "Only %(n)s entries of the %(aim)s aimed for: no more that are good enough fit": gettext_noop(
        "Only %(n)s entries of the %(aim)s aimed for: no other story is good enough and fits"
    ),
    "Only %(n)s top stories of %(least)s": gettext_noop("Too few top stories: %(n)s, and the minimum is %(least)s"),
    "Possibly already told: “%(title)s”": gettext_noop("Possibly printed already: “%(title)s”"),
    "Reading the sources": gettext_noop("Fetching the sources"),
    "Reading, scoring and grouping the items": gettext_noop("Reading, scoring and grouping the articles"),
    "Reads as a promotion": gettext_noop("Looks like a promotion"),
    "Scores %(score)s, below the floor of %(floor)s": gettext_noop(
        "Scores %(score)s, below the minimum score of %(floor)s"
    ),
    "Scores run up to 100, and one of 10 or less is only for an item outside our field.": gettext_noop(
        "Scores run up to 100, and one of 10 or less is only for an article outside our field."
    ),
    "Sending broke off. The log has the cause.": gettext_noop("Sending was interrupted. The log has the cause."),
    "That article was collected long ago, and has since been pruned.": gettext_noop(
        "That article was collected long ago, and the clean-up has since deleted it."
    ),
    "The answer under this id was about another item.": gettext_noop(
        "The answer under this id was about another article."
    ),
    "The budget of %(limit)s has only its share for writing left until %(until)s.": gettext_noop(
        "The budget of %(limit)s is nearly spent. Until %(until)s, the rest is kept for writing entries."
    ),
    "The categories need %(needed)s entries, but the most is %(most)s.": gettext_noop(
        "The categories need %(needed)s entries, but the maximum is %(most)s."
    ),
    "The chat model gave no usable answer.": gettext_noop("The language model gave no usable answer."),
    "The chat model has %(n)s things left to do; extracts stand in for them.": gettext_noop(
        "The language model has %(n)s tasks left. Extracts are used until they are done."
    ),
    "The chat model was asked, and placed it here.": gettext_noop(
        "The language model decided that it belongs to this story."
    ),
    "The chat model's budget of %(limit)s is spent until %(until)s.": gettext_noop(
        "The language model's budget of %(limit)s is spent until %(until)s."
    ),
    "The difference is small enough to be luck.": gettext_noop("The difference is small enough to be chance."),
    "The discovery pool has %(n)s of its %(most)s places": gettext_noop(
        "Trial sources fill %(n)s of their %(most)s places"
    ),
    "The edition aims for more entries than it may have. Lower the aim or raise the most.": gettext_noop(
        "The edition aims for more entries than its maximum. Lower the aim or raise the maximum."
    ),
    "The embedding model could not be had (%(cause)s).": gettext_noop(
        "The embedding model could not be downloaded (%(cause)s)."
    ),
    "The feed is malformed or cut off, and no entry in it could be read.": gettext_noop(
        "The feed is malformed or cut off, and no article in it could be read."
    ),
    "The fewest in %(category)s are more than the most.": gettext_noop(
        "The minimum for %(category)s is above the maximum."
    ),
    "The fewest top stories are more than the most. Change one of the two.": gettext_noop(
        "The minimum number of top stories is above the maximum. Change one of the two."
    ),
    "The later run is better.": gettext_noop("The later test did better."),
    "The later run is worse.": gettext_noop("The later test did worse."),
    "The mapping finds no headline, text or link in any entry. The service may have changed.": gettext_noop(
        "The mapping finds no headline, text or link in any article. The service may have changed."
    ),
    "The place for core source %(source)s": gettext_noop("Fills the place kept for core source %(source)s"),
    "The reply has more than %(count)s entries, so it was refused.": gettext_noop(
        "The reply has more than %(count)s articles, so it was refused."
    ),
    "The reply is not a list. Give the path to its list of entries.": gettext_noop(
        "The reply is not a list. Give the path to its list of articles."
    ),
    "The weekly check found drift in the news or in what editors correct.": gettext_noop(
        "The weekly check found a change in the news or in what editors correct."
    ),
    "The worker stopped three times while making it.": gettext_noop("The worker stopped three times during this job."),
    "There is room, but it was not needed": gettext_noop("There is room, but the issue has enough entries"),
    "They came out %(hours)s h apart.": gettext_noop("They were published %(hours)s h apart."),
    "They came out together.": gettext_noop("They were published at about the same time."),
    "This item has nothing to ask about, so it would cost no call.": gettext_noop(
        "This article gives the model nothing to work on, so no call is needed."
    ),
    "Too few examples by people: %(count)s of %(needed)s.": gettext_noop(
        "Too few examples labelled by people: %(count)s of %(needed)s."
    ),
    "Too few examples to tell: %(count)s, where it takes %(needed)s.": gettext_noop(
        "Too few examples to tell: %(count)s of the %(needed)s needed."
    ),
    "Too few examples to tell: it takes five to select and five to reject.": gettext_noop(
        "Too few examples to tell: five to select and five to reject are needed."
    ),
    "Waiting in the reserve for a slow day": gettext_noop("Held over for a day with little news"),
    "Work on items is more than an hour behind. Items waiting: %(count)s. Status shows at which stage.": gettext_noop(
        "Processing is more than an hour behind. Articles waiting: %(count)s. Status shows at which stage."
    ),
    "it has been silent for much longer than usual": gettext_noop(
        "it has published nothing for much longer than usual"
    ),
    "its items score badly": gettext_noop("its articles score badly"),
    "%(name)s has %(n)s entries, above its maximum of %(most)s, because "
    "they are among the biggest stories": gettext_noop(
        "%(name)s has %(n)s entries, above its maximum of %(most)s, because they are among the biggest stories"
    ),
    "%(reason)s (%(words)s)": gettext_noop("%(reason)s (%(words)s)"),
    "About a company that you tag": gettext_noop("About a company that you tag"),
    "About a country or place": gettext_noop("About a country or place"),
    "From sources whose stories others often report": gettext_noop("From sources whose stories others often report"),
    "From sources whose stories others seldom report": gettext_noop("From sources whose stories others seldom report"),
    "Has a summary": gettext_noop("Has a summary"),
    "Headline is an opinion or a question": gettext_noop("Headline is an opinion or a question"),
    "Linked or reprinted by other sources": gettext_noop("Linked or reprinted by other sources"),
    "Long headline": gettext_noop("Long headline"),
    "Several independent sources": gettext_noop("Several independent sources"),
    "Several sources in this edition's language": gettext_noop("Several sources in this edition's language"),
    "Short headline": gettext_noop("Short headline"),
    "Subject of its headlines": gettext_noop("Subject of its headlines"),
    "This page names no feed, and its site has none in the usual places.": gettext_noop(
        "This page names no feed, and its site has none in the usual places."
    ),
    "Words in its headlines": gettext_noop("Words in its headlines"),
    "“%(title)s” is no longer a top story.": gettext_noop("“%(title)s” is no longer a top story."),
    "Edited, so a rebuild keeps it": gettext_noop("Edited, so a rebuild keeps it"),
    "%(reason)s (%(points)s)": gettext_noop("%(reason)s (%(points)s)"),
    "“%(title)s” is now a top story.": gettext_noop("“%(title)s” is now a top story."),
}
