"""Two small tasks for `bench.answers`, whose answers do not stand in the prompt. Both are model-written.

`worded` shows whether a preference for the user's text harms strings that are to be known, translated,
converted or invented. No setting was chosen on it. `sums` are problems of two steps, for `think`.
"""

import random

# By instruction: the case, the key, and a piece of any right value. With none, any value but a copy is right.
WORDED = {
    "Translate into French.\nEnglish: {}": [
        ("the black cat", "french", "chat"),
        ("see you tomorrow", "translation", "demain"),
        ("My sister Anna works in a hospital", "translation", "travaille"),
        ("bread", "word", "pain"),
    ],
    'How do you say "{}" in Spanish? Reply in JSON.': [
        ("good night", "spanish", "noches"),
        ("book", "answer", "libro"),
        ("the green tree", "translation", "verde"),
        ("I am tired", "text", "cansad"),
    ],
    "Translate to English: {}": [
        ("la voiture est rapide", "english", "car"),
        ("Das Wetter in Berlin ist kalt", "translation", "cold"),
        ("buenos días, Carlos", "result", "morning"),
    ],
    "Reply as JSON.\nQuestion: {}": [
        ("What is the capital of Italy?", "city", "rome"),
        ("Who wrote Pride and Prejudice?", "author", "austen"),
        ("On which continent is Kenya?", "continent", "africa"),
        ("Which river flows through London?", "river", "thames"),
        ("What currency is used in Japan?", "currency", "yen"),
        ("Who directed Jaws?", "name", "spielberg"),
        ("What is the chemical symbol for gold?", "answer", "au"),
        ("In which country is the Eiffel Tower?", "location", "france"),
        ("Which company makes the iPhone?", "company", "apple"),
        ("What is the plural of mouse?", "word", "mice"),
    ],
    "Classify the message as JSON.\nMessage: {}": [
        ("The parcel came late and the box was crushed.", "sentiment", "negative"),
        ("What a lovely concert, thank you!", "sentiment", "positive"),
        ("Arsenal beat Chelsea with two late goals.", "sport", "ball"),
    ],
    "Convert this.\nValue: {}": [
        ("4 July 1976", "iso_date", "1976-07-04"),
        ("Ten Tips for Better Sleep", "slug", "ten-tips"),
        ("total order count", "snake_case", "total_order_count"),
        ("forty two", "digits", "42"),
        ("a flight to Los Angeles", "airport_code", "lax"),
    ],
    "Be creative, and reply as JSON.\nBrief: {}": [
        ("a coffee shop for cyclists in Utrecht", "name", None),
        ("a wizard who is afraid of frogs", "character_name", None),
        ("a novel about two brothers and a lighthouse", "title", None),
        ("a toothpaste that tastes of mango", "slogan", None),
        ("a grey rabbit with one white ear", "pet_name", None),
        ("an app that reminds you to water plants", "app_name", None),
        ("a cocktail with gin, lime and basil", "name", None),
        ("a jazz playlist for rainy Sundays", "playlist", None),
    ],
    "{}": [
        ("Invent a planet and name it.", "name", None),
        ("Make up a customer of a bank.", "full_name", None),
        ("Suggest a hobby for a retired teacher.", "hobby", None),
    ],
}


def one_key(prompt, key, kind, gold):
    properties = {key: {"type": kind}}
    schema = {"type": "object", "properties": properties, "required": [key], "additionalProperties": False}
    return {"prompt": prompt, "schema": schema, "gold": gold}


def worded_rows():
    return [
        one_key(form.format(case), key, "string", piece)
        for form, cases in WORDED.items()
        for case, key, piece in cases
    ]


def is_well_worded(row, value):
    text = "".join((value or {}).values()).lower()
    return text not in row["prompt"].lower() if row["gold"] is None else row["gold"] in text


def sum_rows():
    rng, rows = random.Random(0), []
    for _ in range(200):
        a, b, c = rng.randint(3, 9), rng.randint(4, 12), rng.randint(2, 11)
        problem, answer = rng.choice(
            [
                (f"A shop has {a} boxes of {b} pens, and sells {c} pens. How many are left?", a * b - c),
                (f"Mia buys {a} books at ${b} each and a bag for ${c}. How much does she pay?", a * b + c),
                (f"Each of {a} teams has {b} adults and {c} children. How many people is that?", a * (b + c)),
                (f"{a * b + c} eggs were laid and {c} broke. How many boxes of {a} do the rest fill?", b),
            ]
        )
        rows.append(one_key(problem, "answer", "integer", {"answer": [answer]}))
    return rows
