"""Running and training a model: batches, caches, precision and the training loop."""
