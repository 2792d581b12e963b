"""From the normal form, which describes values, to expressions, which describe their text."""
