"""Edits that change a text's label, or who it is about."""
