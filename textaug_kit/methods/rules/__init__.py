"""Edits that need no model: EDA, the thesaurus, surface noise and plain copies."""
