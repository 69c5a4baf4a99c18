"""CoDa: generation under constraints that are checked."""

from textaug_kit.methods.coda.method import coda_drafts, constraint_rates

__all__ = ["coda_drafts", "constraint_rates"]
