"""Shapes as networks have them. Each family's module has DRAW: for each operator, a function that draws a case."""
