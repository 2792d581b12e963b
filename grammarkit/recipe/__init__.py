"""How a grammar was made: a `tree` of `steps`, which is also what its pickle holds (`storage`)."""
