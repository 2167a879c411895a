"""ReadFile, checking and selecting case files."""
