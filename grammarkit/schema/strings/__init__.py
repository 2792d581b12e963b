"""The languages of strings: formats, patterns, and how their characters are spelt."""
