"""Methods that act during training, and write no text."""
