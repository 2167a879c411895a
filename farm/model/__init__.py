"""Validated data that every other layer shares."""
