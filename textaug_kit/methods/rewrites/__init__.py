"""Rewriting whole texts: back-translation and paraphrase."""
