"""The processes that hold a GPU driver or run users' code, and how the farm calls them."""
