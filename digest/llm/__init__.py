"""Tasks for the chat model (LLM): scoring items, comparing them, and writing summaries."""
