"""From context-free rules, whichever notation they came in, to expressions that the core can run."""
