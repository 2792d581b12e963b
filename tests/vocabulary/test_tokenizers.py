"""The bytes that we match are what each tokenizer decodes."""

import json
import pickle
import random
import re

import jsonschema
import pytest

import grammarkit as gk
from tests.vocabulary.real_tokenizers import GPT2, LOADERS, SMOLLM2, from_hub, package_file, real
from tests.vocabulary.support import allowed, random_output, replays

tokenizers = pytest.importorskip("tokenizers")

WITH_JSON = [name for name in LOADERS if not name.startswith("t5")]
SENTENCEPIECE = ["t5", "mistral-v1", "mistral-transformers"]

PERSON = {
    "type": "object",
    "properties": {"姓名": {"type": "string", "maxLength": 24}, "age": {"type": "integer"}},
    "required": ["姓名", "age"],
    "additionalProperties": False,
}


def text_ids(vocabulary):
    return [token_id for token_id in range(len(vocabulary)) if vocabulary.token_bytes(token_id)]


def is_utf8(data):
    return data.decode(errors="ignore").encode() == data


@pytest.mark.parametrize("name", LOADERS)
def test_every_token_decodes_to_its_bytes(name):
    subject = real(name)
    vocabulary = subject.vocabulary
    (anchor,) = subject.encode("the")
    whole = [token_id for token_id in text_ids(vocabulary) if is_utf8(vocabulary.token_bytes(token_id))]
    assert len(whole) > 0.96 * len(vocabulary)
    # With the anchor between tokens, two wrong neighbours cannot make up for each other.
    between = vocabulary.token_bytes(anchor)
    decoded = subject.decode([token_id for own in whole for token_id in (anchor, own)])
    expected = b"".join(between + vocabulary.token_bytes(token_id) for token_id in whole)
    assert decoded.encode() == (expected[1:] if vocabulary.strip_leading_space else expected)


@pytest.mark.parametrize("name", WITH_JSON)
def test_partial_characters_add_up(name):
    subject = real(name)
    text = "".join(
        map(chr, [*range(0xA1, 0x800, 7), *range(0x3000, 0xD000, 61), *range(0x1F300, 0x1F700, 5)])
    )
    spelled = [subject.vocabulary.token_bytes(token_id) for token_id in subject.encode(text)]
    assert not all(map(is_utf8, spelled))
    assert b"".join(spelled).decode().removeprefix(" ") == text


@pytest.mark.parametrize("name", WITH_JSON)
def test_the_tokenizers_own_split_is_allowed(name):
    subject = real(name)
    compiled = gk.compile(PERSON, subject.vocabulary)
    assert replays(compiled, subject.encode('{"姓名": "Ada  𝔏ovelace 🦜", "age": 36}'))
    assert not replays(compiled, subject.encode('{"姓名": "Ada", "age": "36"}'))


@pytest.mark.parametrize("name", WITH_JSON)
def test_random_outputs_decode_to_valid_json(name):
    subject, rng = real(name), random.Random(0)
    compiled = gk.compile(PERSON, subject.vocabulary)
    for _ in range(4):
        text = subject.decode(random_output(compiled.matcher(max_new_tokens=40), rng))
        assert text.startswith("{")
        jsonschema.validate(json.loads(text), PERSON)


@pytest.mark.parametrize("name", LOADERS)
def test_special_tokens_never_match_text(name):
    vocabulary = real(name).vocabulary
    mask = gk.compile(gk.Grammar.from_regex(r"[\s\S]{200}"), vocabulary).matcher().allowed_tokens()
    assert vocabulary.special_tokens
    assert not mask[list(vocabulary.special_tokens.values())].any()
    assert mask.count() > 0.9 * len(vocabulary)


@pytest.mark.parametrize(
    ("name", "size", "special_count", "eos_token_ids"),
    [
        ("gpt2", 50257, 1, [50256]),
        ("smollm2", 49152, 17, [2]),
        ("t5", 32100, 103, [1]),
        ("llama3", 128256, 256, [128001, 128008, 128009]),
        ("llama4", 202048, 2048, [200001, 200007, 200008]),
        ("qwen", 151646, 2, [151643, 151645]),
        ("mistral-v1", 32000, 3, [2]),
        ("tekken", 131072, 1000, [2]),
    ],
)
def test_sizes_and_special_ids(name, size, special_count, eos_token_ids):
    vocabulary = real(name).vocabulary
    assert len(vocabulary) == size
    assert len(vocabulary.special_tokens) == special_count
    assert vocabulary.eos_token_ids == eos_token_ids


@pytest.mark.parametrize("name", ["mistral-v1", "mistral-transformers"])
def test_both_ids_of_the_same_bytes_are_allowed(name):
    vocabulary = real(name).vocabulary
    twins = [token_id for token_id in text_ids(vocabulary) if vocabulary.token_bytes(token_id) == b"b"]
    matcher = gk.compile(gk.Grammar.from_regex("ab"), vocabulary).matcher()
    assert matcher.accept_text("a")
    assert len(twins) == 2
    assert allowed(matcher) == twins


@pytest.mark.parametrize("name", SENTENCEPIECE)
@pytest.mark.parametrize("pattern", ["yes|no", "[ab]{0,2}", "a| b", " {1,2}a", "( a)?"])
def test_outputs_hold_once_the_decoder_has_dropped_a_space(name, pattern):
    subject, rng = real(name), random.Random(0)
    compiled = gk.compile(gk.Grammar.from_regex(pattern), subject.vocabulary)
    for _ in range(40):
        assert re.fullmatch(pattern, subject.decode(random_output(compiled.matcher(), rng)))


@pytest.mark.parametrize("name", SENTENCEPIECE)
def test_a_host_that_keeps_the_leading_space(name):
    subject = real(name)
    kept = gk.Vocabulary.from_tokenizer(subject.tokenizer, strip_leading_space=False)
    spaced = subject.encode("yes")
    assert replays(gk.compile(gk.Grammar.from_choices(["yes"]), subject.vocabulary), spaced)
    assert not replays(gk.compile(gk.Grammar.from_choices(["yes"]), kept), spaced)
    assert replays(gk.compile(gk.Grammar.from_choices([" yes"]), kept), spaced)


def test_no_text_starts_with_a_space_where_the_decoder_drops_them_all():
    subject, rng = real("t5-sentencepiece"), random.Random(0)
    compiled = gk.compile(gk.Grammar.from_regex("[a ]b"), subject.vocabulary)
    assert {subject.decode(random_output(compiled.matcher(), rng)) for _ in range(40)} == {"ab"}
    with pytest.raises(gk.UnsupportedError, match="drops all leading spaces"):
        gk.compile(gk.Grammar.from_regex(" b"), subject.vocabulary)


def test_t5_cannot_write_a_json_object():
    with pytest.raises(gk.UnsupportedError, match=r"no token for '\{', '\}'"):
        gk.compile({"type": "object"}, real("t5").vocabulary)


def test_t5_writes_a_string_with_a_warning():
    (warning,) = gk.compile({"type": "string"}, real("t5").vocabulary).warnings
    assert "'{'" in warning


def test_smollm2_quietly_loses_the_bytes_that_it_lacks():
    compiled = gk.compile(gk.Grammar.from_regex("a[\x04b]|c\x04"), real("smollm2").vocabulary)
    assert compiled.warnings == []
    assert not compiled.matcher().accept_text("c")
    assert compiled.matcher().accept_text("ab")


def test_wordpiece_is_refused():
    with pytest.raises(gk.UnsupportedError, match="WordPiece"):
        gk.Vocabulary.from_tokenizer("google-bert/bert-base-uncased")


def test_added_tokens_follow_the_decoder():
    subject = from_hub(GPT2)
    before = gk.compile(True, subject.tokenizer).vocabulary
    assert gk.compile(True, subject.tokenizer).vocabulary is before

    subject.tokenizer.add_tokens(["<think>", "café", "é x", "日本"])
    subject.tokenizer.add_tokens(["<|secret|>"], special_tokens=True)
    vocabulary = gk.compile(True, subject.tokenizer).vocabulary
    added = [vocabulary.token_bytes(token_id) for token_id in range(len(before), len(vocabulary))]
    assert added == [b"<think>", b"caf\xe9", "é x".encode(), "日本".encode(), None]
    for token_id, token in enumerate(added[:-1], len(before)):
        assert subject.decode([token_id]) == token.decode(errors="replace")


def test_a_folder_adds_the_end_ids_of_its_generation_config(tmp_path):
    real("smollm2").tokenizer.save_pretrained(tmp_path)
    assert gk.compile(True, tmp_path).vocabulary.eos_token_ids == [2]
    (tmp_path / "generation_config.json").write_text('{"eos_token_id": [0, 2]}')
    assert gk.compile(True, tmp_path).vocabulary.eos_token_ids == [2, 0]


def test_a_tokenizer_json_as_an_editor_saves_it(tmp_path):
    path = tmp_path / "tokenizer.json"
    path.write_text(tokenizers.Tokenizer.from_pretrained(SMOLLM2).to_str(), encoding="utf-8-sig")
    (tmp_path / "generation_config.json").write_text('{"eos_token_id": 7}')
    vocabulary = gk.Vocabulary.from_tokenizer(path)
    assert vocabulary.eos_token_ids == [0, 2, 7]
    assert vocabulary.token_bytes(504) == real("smollm2").vocabulary.token_bytes(504)
    with pytest.raises(ValueError, match=r"generation_config\.json is not a tokenizer\.json"):
        gk.Vocabulary.from_tokenizer(tmp_path / "generation_config.json")


def around_tiktoken(shift=0):
    """A slow tokenizer of Kimi's kind, with Harmony's end tokens."""
    tiktoken, transformers = pytest.importorskip("tiktoken"), pytest.importorskip("transformers")
    names = {"<|return|>": 256, "<|call|>": 257, "<think>": 258}
    ranks = {bytes([byte]): byte for byte in range(256)}

    class Slow(transformers.PreTrainedTokenizer):
        vocab_size = 259

        def __init__(self):
            self.model = tiktoken.Encoding("slow", pat_str=".", mergeable_ranks=ranks, special_tokens=names)
            added = {
                id_: tokenizers.AddedToken(name, special=name != "<think>") for name, id_ in names.items()
            }
            super().__init__(eos_token="<|return|>", added_tokens_decoder=added)

        def get_vocab(self):
            return {chr(byte): byte for byte in range(256)} | names

        def decode(self, ids):
            return self.model.decode([token + shift for token in ids])

    return Slow()


def test_a_slow_tokenizer_around_tiktoken():
    vocabulary = gk.Vocabulary.from_tokenizer(around_tiktoken())
    assert [vocabulary.token_bytes(token) for token in (97, 200, 257, 258)] == [
        b"a",
        b"\xc8",
        None,
        b"<think>",
    ]
    assert (
        vocabulary.eos_token_ids
        == gk.Vocabulary.from_tokenizer(around_tiktoken().model).eos_token_ids
        == [256, 257]
    )
    with pytest.raises(gk.UnsupportedError, match="code of its own"):
        gk.Vocabulary.from_tokenizer(around_tiktoken(shift=1))


def test_a_hub_name_is_loaded_once():
    assert gk.compile(True, SMOLLM2).vocabulary is gk.compile({}, SMOLLM2).vocabulary


def test_end_ids_may_lie_past_the_tokenizers_own():
    vocabulary = gk.Vocabulary.from_tokenizer(real("t5").tokenizer, eos_token_ids=32110)
    assert (len(vocabulary), vocabulary.eos_token_ids) == (32111, [32110])


def test_mistrals_wrappers_are_looked_through():
    module = pytest.importorskip("mistral_common.tokens.tokenizers.mistral")
    wrapper = module.MistralTokenizer.from_file(package_file("mistral_common", "data/tokenizer.model.v1"))
    vocabulary, plain = gk.Vocabulary.from_tokenizer(wrapper), real("mistral-v1").vocabulary
    assert all(vocabulary.token_bytes(token_id) == plain.token_bytes(token_id) for token_id in range(32000))


@pytest.mark.parametrize("name", ["smollm2", "mistral-v1", "qwen"])
def test_a_pickled_vocabulary_still_tokenises(name):
    vocabulary = real(name).vocabulary
    grammar = gk.Grammar.from_regex("xThe answer is 4[0-9]")
    forced = []
    for candidate in (vocabulary, pickle.loads(pickle.dumps(vocabulary))):
        matcher = gk.compile(grammar, candidate).matcher()
        matcher.accept_text("x")
        forced.append(matcher.forced_tokens())
    assert forced[0] == forced[1] != []


def tiny_tokenizer(pieces, decoder):
    tokenizer = tokenizers.Tokenizer(tokenizers.models.WordLevel(pieces, unk_token="<unk>"))
    if decoder is not None:
        tokenizer.decoder = decoder
    tokenizer.add_special_tokens(["</s>"])
    return tokenizer


def test_gaps_and_the_unknown_token_have_no_bytes():
    tokenizer = tiny_tokenizer({"<unk>": 0, "</s>": 1, "a": 2, "b": 9}, tokenizers.decoders.Fuse())
    vocabulary = gk.Vocabulary.from_tokenizer(tokenizer)
    assert (len(vocabulary), text_ids(vocabulary), vocabulary.eos_token_ids) == (10, [2, 9], [1])


def test_metaspace_drops_every_mark_of_the_first_token():
    pieces = {piece: id_ for id_, piece in enumerate(["<unk>", "</s>", "▁", "a", "▁▁", "▁a", "a▁a"])}
    tokenizer, rng = tiny_tokenizer(pieces, tokenizers.decoders.Metaspace()), random.Random(0)
    compiled = gk.compile(gk.Grammar.from_regex(" a|a a"), tokenizer)
    assert {tokenizer.decode(random_output(compiled.matcher(), rng)) for _ in range(60)} == {" a", "a a"}


@pytest.mark.parametrize(
    ("decoder", "reason"),
    [
        (None, "no decoder"),
        (tokenizers.decoders.BPEDecoder(), "end-of-word"),
        (tokenizers.decoders.CTC(), "CTC"),
        (tokenizers.decoders.Strip(" ", 1, 0), "`Strip` step"),
        (tokenizers.decoders.Replace(tokenizers.Regex("a+"), "b"), "`Replace` step"),
        (
            tokenizers.decoders.Sequence(
                [tokenizers.decoders.Fuse(), tokenizers.decoders.Replace("ab", "c")]
            ),
            "`Replace` step",
        ),
        (tokenizers.decoders.Decoder.custom(object()), "custom code"),
    ],
)
def test_decoders_that_are_not_understood_are_refused(decoder, reason):
    with pytest.raises(gk.UnsupportedError, match=reason):
        gk.Vocabulary.from_tokenizer(tiny_tokenizer({"<unk>": 0, "a": 1}, decoder))


def test_something_else_is_not_a_tokenizer():
    with pytest.raises(TypeError, match="dict is not a tokenizer"):
        gk.compile(True, {"a": 0})
