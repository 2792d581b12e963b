"""Grammars made of other grammars. One `tree` of parts says both what is written and how it is read back.

    tree        the kinds of part, and the operators that join them
    building    a tree becomes one expression
    marks       a tree gets marks where its values begin and end
    splitting   a text is shared out among the parts, and so gets those marks
    agreement   the marks that are sure while a text still grows
    values      marks become a value

`Grammar`'s operators, `after_reasoning` and the envelopes of tool calls are all such trees.
"""
