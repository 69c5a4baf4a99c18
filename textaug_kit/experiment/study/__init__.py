"""What a report finds out: which model and which augmentation to use, and how sure that is."""
