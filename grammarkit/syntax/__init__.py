"""The readers of regexes, EBNF and Lark grammars. Each makes the nodes of `tree`, and builds from those."""
