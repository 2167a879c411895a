"""Dawn and browsers: one JavaScript executor in `js/`, and the Python that drives it."""
