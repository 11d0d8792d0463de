"""Admin screens for the LLM, its prompts, and spending on paid services."""
