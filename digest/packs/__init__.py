"""Packs: the categories, tags, keywords, prompts and starter sources for one field of news, as TOML files."""
