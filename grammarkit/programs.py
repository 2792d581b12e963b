"""The inside of a `CompiledGrammar`: the core's program and the least budget, by the end tokens."""

from __future__ import annotations

from functools import cached_property

from grammarkit.core import Matcher, Program, tokens_needed
from grammarkit.errors import LimitError
from grammarkit.recipe.tree import Recipe
from grammarkit.vocabulary.fitting import fit
from grammarkit.vocabulary.inventory import Inventory


class Programs:
    """`usual` is for the vocabulary's own end tokens. Of any others, only the last is kept."""

    def __init__(self, recipe: Recipe, inventory: Inventory) -> None:
        self._recipe = recipe
        self.inventory = inventory
        self.usual = fit(recipe.built, inventory, recipe.limits, inventory.eos_token_ids)
        self._last_refit = inventory.eos_token_ids, self.usual

    @property
    def memory_bytes(self) -> int:
        return sum(program.memory_bytes for program in {self.usual, self._last_refit[1]})

    def ending_on(self, stop_ids: tuple[int, ...]) -> Program:
        """A grammar that names tokens cannot go on after one that ends the output, so it is fitted again."""
        recipe = self._recipe
        if stop_ids == self.inventory.eos_token_ids or not recipe.built.pool.token_labels():
            return self.usual
        known_ids, program = self._last_refit
        if stop_ids != known_ids:
            program = fit(recipe.built, self.inventory, recipe.limits, stop_ids)
            self._last_refit = stop_ids, program
        return program

    @cached_property
    def min_tokens(self) -> int:
        return self._tokens_needed(self.usual, self.inventory.eos_token_ids)

    def min_tokens_for(self, stop_ids: tuple[int, ...]) -> int:
        """An end id that is also text, or that the grammar names, cannot help to spell the output."""
        program = self.ending_on(stop_ids)
        is_usual = program is self.usual and not self._texts_of(stop_ids)
        return self.min_tokens if is_usual else self._tokens_needed(program, stop_ids)

    def _texts_of(self, ids: tuple[int, ...]) -> dict[int, bytes]:
        return {token: text for token in ids if (text := self.inventory.table.tokens[token])}

    def _tokens_needed(self, program: Program, stop_ids: tuple[int, ...]) -> int:
        needed = tokens_needed(Matcher(program, stop_ids, None))
        if needed is not None:
            return needed
        if as_text := self._texts_of(stop_ids):
            raise LimitError(
                f"no budget can be kept: the shortest output needs the text of the end tokens {as_text}",
                hint="an end token never counts as text, so choose one that the grammar does not need",
            )
        raise LimitError("no budget can be kept: the shortest output has more than a million tokens")
