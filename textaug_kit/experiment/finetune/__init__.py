"""Learners that fine-tune an encoder."""
