"""Grammars made of other grammars. One `tree` of parts says both what is written and how it is read back.

    tree        the kinds of part, and the operators that join them
    building    a tree becomes one expression
    splitting   a text is shared out among the parts
    values      each part's share becomes a value

`Grammar`'s operators, `after_reasoning` and the envelopes of tool calls are all such trees.
"""
