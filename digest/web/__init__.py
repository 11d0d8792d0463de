"""The public site: pages, feeds, the API and MCP."""
