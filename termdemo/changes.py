"""Speaker changes: where each is judged, and which kind it is."""

from bisect import bisect_left
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate

from termdemo.formats.turns import Turn
from termdemo.text import SENTENCE_ENDS
from termdemo.transcript import Word

MOST_OVERLAP_SECONDS = 1.0  # A longer overlap is judged where it begins.
BACKCHANNEL_SECONDS = 1.0
RESUME_SECONDS = 1.0
WORD_SLACK_SECONDS = 0.2  # Word times and turns disagree by about this much.


@dataclass(frozen=True)
class Handover:
    outgoing: Turn
    incoming: Turn
    backchannel: bool

    @property
    def judged_at(self) -> float:
        long_overlap = round(self.outgoing.end - self.incoming.start, 3) > MOST_OVERLAP_SECONDS
        return self.incoming.start if long_overlap else self.outgoing.end

    @property
    def gap(self) -> float:
        return round(self.incoming.start - min(self.outgoing.end, self.incoming.end), 3)


def tidy_turns(turns: Sequence[Turn], duration: float) -> list[Turn]:
    """In order and within the recording. One speaker's turns that touch are one: transcripts cut them at sentences."""
    tidy: list[Turn] = []
    latest: dict[str, int] = {}
    for turn in sorted(turns, key=lambda turn: (turn.start, -turn.end)):
        end, index = min(turn.end, duration), latest.get(turn.speaker)
        if index is not None and turn.start <= tidy[index].end:
            tidy[index] = replace(tidy[index], end=max(end, tidy[index].end))
        elif turn.start < end:
            latest[turn.speaker] = len(tidy)
            tidy.append(replace(turn, end=end))
    return tidy


def possible_endings(turns: Sequence[Turn], speaker: str | None) -> set[float]:
    """Every time at which a speaker (or anyone) may have to be judged; which of them, only the words can tell."""
    endings: set[float] = set()
    busy_until = 0.0
    for turn in turns:
        if busy_until - turn.start >= MOST_OVERLAP_SECONDS:
            endings.add(turn.start)
        if speaker in (None, turn.speaker):
            endings.add(turn.end)
            busy_until = max(busy_until, turn.end)
    return endings


def handovers(turns: Sequence[Turn], asks: Callable[[Turn], bool]) -> Iterator[Handover]:
    """Follow who holds the floor. `asks` tells if a turn ends in a question: a short answer is no backchannel."""
    holder = turns[0] if turns else None
    for turn, following in zip(turns[1:], (*turns[2:], None), strict=False):
        assert holder
        backchannel = False
        if turn.speaker != holder.speaker:
            resumes = following and following.speaker == holder.speaker and following.start - turn.end <= RESUME_SECONDS
            goes_on = turn.end < holder.end - RESUME_SECONDS or (
                (resumes or turn.end < holder.end) and not asks(holder)
            )
            backchannel = bool(round(turn.end - turn.start, 3) <= BACKCHANNEL_SECONDS and goes_on)
            yield Handover(holder, turn, backchannel)
        if turn.end >= holder.end and not backchannel:
            holder = turn


def assign_speakers(words: Sequence[Word], turns: Sequence[Turn]) -> list[Word]:
    """Each word goes to the turn that covers most of it, or is nearest; of equals, to the one that began first.

    But a sentence that begins where one turn is ending and the next has started is the next one's.
    """
    starts = [turn.start for turn in turns]
    reaches = list(accumulate((turn.end for turn in turns), max))
    assigned: list[Word] = []
    heirs: dict[Turn, Turn] = {}
    sentence_ended_in = None
    for word in words:
        begun = bisect_left(starts, word.end)
        first = bisect_left(reaches, min(word.start, reaches[max(0, begun - 1)]))
        nearby = turns[first : begun + 1]
        turn = max(nearby, key=lambda turn: min(turn.end, word.end) - max(turn.start, word.start))
        if turn == sentence_ended_in and 0 < turn.end - word.start <= MOST_OVERLAP_SECONDS:
            begun_by = min(turn.end, word.start + WORD_SLACK_SECONDS)
            heirs[turn] = next((other for other in nearby if other.start < begun_by and other.end > turn.end), turn)
        turn = heirs.get(turn, turn)
        assigned.append(replace(word, speaker=turn.speaker))
        sentence_ended_in = turn if word.text.endswith(SENTENCE_ENDS) else None
    return assigned
