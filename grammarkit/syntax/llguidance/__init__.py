"""llguidance's dialect of Lark, with its meaning.

    scanner, reader    the text becomes rules, whose `leaves` hold Rust's regexes; `uses` checks them
    lowering           each terminal becomes an expression, and each parametric rule plain ones
    rows, lexer        which terminals are rivals, and what the greedy lexer then makes of each
    greedy             rules that hold just the texts which that lexer lets through
    neighbours         the same without conditions on the next byte

`signs` tells the dialect from lark's own, and loads none of these.
"""
