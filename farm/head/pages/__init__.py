"""The pages that the head shows a browser."""
