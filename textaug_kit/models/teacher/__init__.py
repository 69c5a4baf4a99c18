"""The teacher that labels texts for `auto`."""
