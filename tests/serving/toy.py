"""A tiny vocabulary in which every byte is its own token, and a way to read masks."""

import numpy as np

import grammarkit as gk

END, THINK_END, WORD = 256, 257, 258
SIZE = 259
WORDS = (SIZE + 31) // 32

# So ambiguous that a few letters in, it has more readings than `TIGHT` allows.
AMBIGUOUS = "root ::= " + " | ".join(f'"a" x{count}' for count in range(1, 9)) + "\n"
AMBIGUOUS += "".join(f'x{count} ::= "a" x{count} "{count}" | "b"\n' for count in range(1, 9))
TIGHT = gk.Limits(threads=3)


def toy_vocabulary():
    return gk.Vocabulary([bytes([byte]) for byte in range(256)] + [None, None, b"word"], eos_token_ids=[END])


def stale_mask():
    return np.full((2, WORDS), 0x55555555, np.int32)


def ids_in(row):
    return set(np.flatnonzero(np.unpackbits(row.view(np.uint8), bitorder="little")).tolist())
