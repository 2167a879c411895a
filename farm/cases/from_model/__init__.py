"""Cases with a real model's shapes and attributes."""
