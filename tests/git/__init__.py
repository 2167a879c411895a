"""A package, so that its tests share one head, which ends with them."""
