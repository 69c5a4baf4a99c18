"""Human evaluation in one import: items, sheets, stored ratings and their summary."""

from textaug_kit.experiment.rating.items import rating_items
from textaug_kit.experiment.rating.read_sheet import import_sheet
from textaug_kit.experiment.rating.store import read_ratings, save_ratings
from textaug_kit.experiment.rating.write_sheet import export_sheet
from textaug_kit.metrics.human import summarise_ratings

__all__ = [
    "export_sheet",
    "import_sheet",
    "rating_items",
    "read_ratings",
    "save_ratings",
    "summarise_ratings",
]
