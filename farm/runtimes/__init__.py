"""What runs a program on an adapter."""
