"""A bug bundle's web page, which runs its shaders in a browser."""
