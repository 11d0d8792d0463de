"""Evaluates scoring, categories, grouping and summaries against editors' decisions, and trains models on those
decisions.
"""
