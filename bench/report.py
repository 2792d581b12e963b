"""Tables in the form that the docs use."""


def figure(value):
    """Three significant digits, or all of those before the point."""
    if isinstance(value, float):
        return f"{value:,.0f}" if value >= 100 else f"{value:.1f}" if value >= 10 else f"{value:.2f}"
    return f"{value:,}" if isinstance(value, int) else str(value)


def print_table(header, rows):
    for row in (header, ["---"] * len(header), *rows):
        print("| " + " | ".join(map(figure, row)) + " |")
    print(flush=True)


def over(theirs, ours):
    """A peer's figure with its ratio to ours. Either may be a word that says why there is no figure."""
    if isinstance(theirs, str) or isinstance(ours, str):
        return figure(theirs)
    return f"{figure(theirs)} ({figure(theirs / ours)}×)"
