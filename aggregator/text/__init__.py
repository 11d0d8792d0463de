"""Text utilities for Chinese and English: normalization, tokens, sentences, keywords, CSV and stored messages."""
