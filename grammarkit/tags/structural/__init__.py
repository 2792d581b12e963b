"""XGrammar's structural tags."""
