"""Mends the selectors of a source after a redesign, by the values that it collected before."""
