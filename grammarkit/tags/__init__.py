"""Structural tags, tool calls and reasoning: grammars that mix free text with constrained parts."""

from grammarkit.tags.reasoning import build_after_reasoning
from grammarkit.tags.structural.lowering import build_structural_tag
from grammarkit.tags.tools import build_tools

__all__ = ["build_after_reasoning", "build_structural_tag", "build_tools"]
