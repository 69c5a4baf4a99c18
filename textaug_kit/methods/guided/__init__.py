"""Edits guided by each word's importance to the class."""
