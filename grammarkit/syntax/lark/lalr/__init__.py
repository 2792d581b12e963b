"""What lark's LALR parser accepts, with its contextual or basic lexer.

The core runs lark's own table, so conflicts are settled as lark settles them. The lexer is worked out here:

    table         lark's terminals and table
    matches       where Python's `re` ends each terminal, as texts and the guards that they leave
    scanner       which terminal wins among several: lark's order, and its reserved words
    indentation   what an `Indenter` makes of line breaks
    machine       a menu of moves for each lexer and guard that can meet
"""
