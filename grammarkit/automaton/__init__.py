"""From rules and character classes to expressions that the core can run."""
