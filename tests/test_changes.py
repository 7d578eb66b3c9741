import random

import pytest

from termdemo.changes import assign_speakers, handovers, possible_endings, tidy_turns
from termdemo.formats.turns import Turn
from termdemo.reading import Reading, stretches
from termdemo.transcript import Word


def follow(*turns, asks=False):
    found = handovers(tidy_turns([Turn(*turn) for turn in turns], 100), lambda _: asks)
    return [(h.outgoing.speaker + h.incoming.speaker, h.judged_at, h.gap, h.backchannel) for h in found]


@pytest.mark.parametrize(
    ("turns", "expected"),
    [
        ([("A", 0, 5), ("B", 5.5, 9)], [("AB", 5, 0.5, False)]),
        ([("A", 0, 5), ("B", 4, 9)], [("AB", 5, -1, False)]),
        ([("A", 0, 5), ("B", 3, 9)], [("AB", 3, -2, False)]),
        ([("A", 0, 2), ("A", 2, 5), ("B", 1.5, 9)], [("AB", 1.5, -3.5, False)]),
        ([("A", 0, 9), ("B", 3, 3.5), ("C", 10, 12)], [("AB", 3, -0.5, True), ("AC", 9, 1, False)]),
        ([("A", 0, 3), ("B", 3.2, 3.6), ("A", 3.8, 9)], [("AB", 3, 0.2, True)]),
        ([("A", 0, 9), ("B", 3, 6), ("C", 10, 12)], [("AB", 3, -3, False), ("AC", 9, 1, False)]),
        ([("A", 0, 3), ("A", 4, 6)], []),
    ],
)
def test_where_a_change_is_judged_and_who_keeps_the_floor(turns, expected):
    assert follow(*turns) == expected


def test_a_short_answer_is_no_backchannel():
    changes = follow(("A", 0, 3), ("B", 3.2, 3.6), ("A", 3.8, 9), asks=True)
    assert changes == [("AB", 3, 0.2, False), ("BA", 3.6, 0.2, False)]


@pytest.mark.parametrize(
    ("text", "b_starts", "expected"),
    [
        ("it is late. And I", 1.7, "AAABB"),
        ("it is late, and I", 1.7, "AAAAA"),
        ("it is late. And I", 2.4, "AAAAA"),
        ("Late. It is very late", 0.3, "AAAAA"),
    ],
)
def test_a_sentence_that_begins_in_a_short_overlap_is_the_newcomers(text, b_starts, expected):
    words = [Word(word, 4 * (at + 1) / 10, 4 * (at + 2) / 10) for at, word in enumerate(text.split())]
    assigned = assign_speakers(words, [Turn("A", 0, 2.4), Turn("B", b_starts, 6)])
    assert "".join(word.speaker for word in assigned) == expected


@pytest.mark.parametrize("seed", range(20))
def test_any_turns(seed):
    rng = random.Random(seed)
    starts = [round(rng.uniform(0, 40), 1) for _ in range(25)]
    turns = tidy_turns([Turn(rng.choice("ABC"), at, round(at + rng.uniform(0.1, 4), 1)) for at in starts], 42)
    for handover in handovers(turns, lambda _: rng.random() < 0.5):
        assert handover.outgoing.speaker != handover.incoming.speaker
        assert handover.judged_at in possible_endings(turns, None) & possible_endings(turns, handover.outgoing.speaker)

    words = assign_speakers([Word(f"w{'x' * (at % 7)}", at / 10, at / 10 + 0.1) for at in range(450)], turns)
    for word in words:
        best = max(turns, key=lambda turn: min(turn.end, word.end) - max(turn.start, word.start))
        assert word.speaker == best.speaker
    asked = []
    for indices, passages in stretches(Reading(words).words, "what happened"):
        flat = [([(m.judged, text) for m in dialogue for text in m.words], wanted) for dialogue, wanted in passages]
        assert [said[at] for said, wanted in flat for at in wanted] == [(True, words[at].text) for at in indices]
        asked += indices
    assert sorted(asked) == list(range(len(words)))
