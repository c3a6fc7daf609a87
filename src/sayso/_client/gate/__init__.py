"""Putting an approval in front of a function, and running the function at most once."""
