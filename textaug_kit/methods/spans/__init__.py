"""Edits of labelled spans, and mixing spans between texts."""
