"""Replacing words with what word vectors or a masked language model suggest."""
