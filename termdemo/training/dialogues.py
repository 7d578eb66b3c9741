"""Generate a corpus of service dialogues from `phrases.toml`: python -m termdemo.training.dialogues FOLDER"""

import random
import re
import sys
import tomllib
from pathlib import Path

from termdemo.training.corpus import Conversation, Utterance, write_conversations

CHOICE = re.compile(r"\{([^{}]*)\}")
SLOT = re.compile(r"<(\w+)>")
LABEL_OF_PAUSE = {"/": False, "~": None, "": True}
FRENCH_SHARE = 0.12


def expand(pattern: str, slots: dict[str, list[str]], rng: random.Random) -> str:
    while CHOICE.search(pattern):
        pattern = CHOICE.sub(lambda choice: rng.choice(choice[1].split("|")), pattern)
    return SLOT.sub(lambda slot: expand(rng.choice(slots[slot[1]]), slots, rng), pattern)


def generate(count: int, seed: int = 0) -> list[Conversation]:
    grammars = tomllib.loads(Path(__file__).with_name("phrases.toml").read_text(encoding="utf-8"))
    rng = random.Random(seed)
    conversations = []
    for number in range(count):
        language = "fr" if rng.random() < FRENCH_SHARE else "en"
        grammar = grammars[language]
        exchanges = rng.sample(grammar["exchanges"], rng.choice([1, 1, 2, 3, 4]))
        turns = expand(" >> ".join(exchanges), grammar["slots"], rng).split(">>")
        utterances = tuple(
            Utterance("AB"[index % 2], None, None, " ".join(text.split()), LABEL_OF_PAUSE[pause])
            for index, turn in enumerate(turns)
            for text, pause in re.findall(r"([^/~]+)([/~]?)", turn)
            if text.strip()
        )
        conversations.append(Conversation(f"dialogue-{number}", f"set-{number % 50}", language, None, utterances))
    return conversations


if __name__ == "__main__":
    write_conversations(generate(6000), Path(sys.argv[1]) / "train.jsonl.gz")
