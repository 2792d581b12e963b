import grammarkit as gk

LIST = 'root ::= "(" item* ")"\nitem ::= "yes" | root'


def test_it_prints_the_grammars_own_dump(cli):
    expected = gk.Grammar.builtin("person", whitespace="compact").dump()
    assert cli("dump", "person", "--whitespace", "compact") == (0, expected + "\n", "")


def test_a_prefix_adds_the_stack(cli, write):
    status, out, _ = cli("dump", write("a.ebnf", LIST), "--prefix", "((y")
    frames = [
        "0: 'es', then 1",
        "1: item*, then 2",
        "2: ')', then 3",
        "3: item*, then 4",
        "4: ')', then the end",
    ]
    assert status == 0 and out.splitlines()[-6:] == ["# The stack", *frames]


def test_a_tokenizer_adds_the_mask(cli, write, small_tokenizer):
    status, out, _ = cli("dump", write("a.ebnf", LIST), "--prefix", "(", "--tokenizer", small_tokenizer)
    split = ["0: 4 context-independent: 'y' '(' 'ye' 'yes'", "1: 1 context-independent: ')'"]
    assert status == 0 and out.splitlines()[-2:] == split


def test_faults_of_the_grammar_and_the_prefix_have_their_place(cli, write):
    status, out, err = cli("dump", write("a.ebnf", "root ::= item"))
    assert (status, out) == (1, "") and err.startswith("a.ebnf:1:10: error")
    status, out, err = cli("dump", write("a.ebnf", LIST), "--prefix", "(no")
    assert (status, out) == (1, "") and err.startswith("<prefix>:1:2: error: unexpected `n`")


def test_a_key_cannot_steer_the_terminal(cli, write):
    out = cli("dump", write("a.json", '{"properties": {"\\u001b[2J\\u202e": {"const": 1}}}')).out
    assert "[2J" in out and out.replace("\n", "").isprintable()


def test_the_version(cli):
    assert cli("--version") == (0, f"grammarkit {gk.__version__}\n", "")
