"""The scorecard: an augmented table in the survey's ten categories of metrics."""
