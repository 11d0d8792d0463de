"""Adding sources: importing lists, OPML, and finding the feed behind a URL."""
