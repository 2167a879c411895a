"""Reading, checking and selecting case files."""
