"""The methods, in folders by kind of work. Importing one enters it in the catalogue."""

from importlib import import_module
from pkgutil import walk_packages

from textaug_kit.methods.catalogue import CATALOGUE, Method, list_methods, method
from textaug_kit.methods.runner.combining import MethodLike, as_method, chain, one_of

for _module in walk_packages(__path__, f"{__name__}."):
    import_module(_module.name)

__all__ = [
    "CATALOGUE",
    "Method",
    "MethodLike",
    "as_method",
    "chain",
    "list_methods",
    "method",
    "one_of",
]
