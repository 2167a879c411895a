"""What runs programs on an adapter. `runtime` is the interface, and `choice` picks an implementation of it."""
