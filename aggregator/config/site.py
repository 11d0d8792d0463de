"""Settings for the readers' site. Upper-case names here become Django settings."""

from aggregator.config.environment import text, whole_number

# Requests per minute from one client, counted separately for search, the API, MCP and proxied images.
READER_RATE_LIMIT = whole_number("COPYDESK_RATE_LIMIT", 600, least=1)
INDEXNOW_URL = text("COPYDESK_INDEXNOW_URL", "https://api.indexnow.org/indexnow")
