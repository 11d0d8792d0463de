"""The API and the MCP server. They load pydantic and more, so only the first request for one imports them."""
