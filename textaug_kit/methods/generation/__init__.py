"""New texts for a class, from a generator, a chat model or a grammar."""
