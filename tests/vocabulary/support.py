import grammarkit as gk

BYTES = [bytes([byte]) for byte in range(256)]


def toy_vocabulary(tokens, **options):
    """These tokens, then the end token."""
    return gk.Vocabulary([*tokens, None], eos_token_ids=[len(tokens)], **options)


def allowed(matcher):
    return list(matcher.allowed_tokens().search(1))


def replays(compiled, token_ids):
    """Whether each token is in the mask and accepted, and the output is then complete."""
    matcher = compiled.matcher()
    for token_id in token_ids:
        in_mask = bool(matcher.allowed_tokens()[token_id])
        assert matcher.accept_token(token_id) == in_mask
        if not in_mask:
            return False
    return matcher.can_stop


def random_output(matcher, rng):
    """The tokens of a random walk through the masks, without the end token."""
    token_ids = []
    while not matcher.is_finished:
        token_ids.append(rng.choice(allowed(matcher)))
        assert matcher.accept_token(token_ids[-1])
    return token_ids[:-1]
