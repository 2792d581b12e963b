"""Structural tags, tool calls and reasoning: grammars that mix free text with constrained parts."""
