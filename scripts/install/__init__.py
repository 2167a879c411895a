"""What ./bootstrap and ./check install. It runs before anything is installed, so it uses the standard library alone."""
