"""The models that a comparison trains and a user takes away. `catalogue.py` lists them."""
