"""llguidance's dialect of Lark, with its meaning.

    scanner, reader    the text becomes rules, whose `leaves` hold Rust's regexes; `uses` checks them
    lowering           each terminal becomes an expression; `values` has the parts of `%json`, and `stop`
    lists, parameters  a parametric rule becomes one list in any order, or a plain rule for each value
    rows, gaps, lexer  which terminals are rivals, and what the greedy lexer then makes of each
    greedy             rules that hold just the texts which that lexer lets through; `doubts` warns
    late               a lazy match that llguidance misses
    neighbours         the same without conditions on the next byte

`signs` tells the dialect from lark's own, and loads none of these.
"""
