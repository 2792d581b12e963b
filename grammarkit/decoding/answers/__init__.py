"""One call from a prompt to an answer: `ask`, `ask_stream` and `choose`."""
