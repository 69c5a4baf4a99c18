"""The parts of the report page, and of a batch's index."""
