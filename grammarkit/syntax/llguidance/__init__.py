"""llguidance's dialect of Lark, with its meaning.

    scanner, reader    the text becomes rules, whose `leaves` hold Rust's regexes; `uses` checks them
    lowering           each terminal becomes an expression; `values` has the parts of `%json`, and `stop`
    lists, parameters  a parametric rule becomes one list in any order, or a plain rule for each value
    rows, gaps, lexer  which terminals are rivals, and what the greedy lexer then makes of each
    readings           one lexeme among its rivals, with the gap before it
    greedy             rules that hold just the texts which that lexer lets through; `doubts` warns
    neighbours         the same without conditions on the next byte
    late               a lazy match that llguidance misses

`signs` tells the dialect from lark's own, and loads none of these.

Whether the greedy lexer lets a prefix finish cannot be decided in general: that a rival is *not* expected is
the complement of a context-free language. So where the rows are in doubt, texts are left out, never added.

Two faults of llguidance 1.9.1 are not followed: it can crash on ignored text before a nested grammar, and can
confuse the values of a parametric rule that is called twice in a row.
"""
