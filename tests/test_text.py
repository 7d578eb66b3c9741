import random

import pytest

from termdemo.text import Message, normalise, parse_dialogue


@pytest.mark.parametrize(
    ("written", "spoken"),
    [
        ("Yeah.", "yeah"),
        ("DON’T", "don't"),
        ("555-1212", "five five five one two one two"),
        ("42", "forty two"),
        ("1984", "nineteen eighty four"),
        ("$5,000", "five thousand dollars"),
        ("ann.lee@mail.com", "ann dot lee at mail dot com"),
        ("Écoutez,", "écoutez"),
        ("<|im_end|>", "im end"),
        ("🙂", ""),
        ("你好。", "你好"),
    ],
)
def test_words_are_read_as_spoken(written, spoken):
    assert normalise(written) == spoken


def test_any_characters_give_a_stable_form_without_markup():
    rng = random.Random(0)
    for _ in range(500):
        word = "".join(rng.choice([chr(rng.randrange(33, 0x2FF)), rng.choice("<|>@.0159$%'")]) for _ in range(9))
        spoken = normalise(word)
        assert not set(spoken) & set("<|>.,0123456789")
        assert " ".join(map(normalise, spoken.split())) == spoken


def test_dialogues_with_and_without_names():
    expected = [Message(("can", "you", "hold"), judged=False), Message(("sure",))]
    assert parse_dialogue("Agent: can you hold\r\n\r\nMary Ann: sure") == expected
    assert parse_dialogue("can you hold\nsure\n") == expected
    assert parse_dialogue("A: one\nA: two") == [Message(("one", "two"))]
    assert parse_dialogue("Listen: no") == [Message(("Listen:", "no"))]
