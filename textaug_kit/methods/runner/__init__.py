"""Runs a method over a table: seeds, guards, filters and output."""
