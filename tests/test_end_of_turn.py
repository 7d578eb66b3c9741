"""The fast language-model path against the published scoring steps, done plainly."""

import random

import peft
import pytest
import tiny
import torch
import transformers

import termdemo
from termdemo.catalogue import locate
from termdemo.scoring.checkpoint import load_model
from termdemo.text import Message

WORDS = ["yeah", "i", "think", "that", "was", "it", "and", "so", "we", "could", "go", "home", "now", "don't"]


def plain_scorer(folder):
    base = peft.PeftConfig.from_pretrained(str(folder)).base_model_name_or_path
    tokenizer = transformers.AutoTokenizer.from_pretrained(base)
    model = transformers.AutoModelForCausalLM.from_pretrained(base, dtype=torch.float32)
    model = peft.PeftModel.from_pretrained(model, str(folder)).eval()

    @torch.inference_mode()
    def score(*turns):
        roles = ["user", "assistant"]
        chat = [{"role": roles[(len(turns) - 1 - at) % 2], "content": turn} for at, turn in enumerate(turns)]
        text = tokenizer.apply_chat_template(chat, tokenize=False).rpartition("<|im_end|>")[0]
        tokens = tokenizer(text, add_special_tokens=False, return_tensors="pt").input_ids[:, -512:]
        logits = model(input_ids=tokens, logits_to_keep=1).logits[0, -1]
        return logits.softmax(-1)[tokenizer.convert_tokens_to_ids("<|im_end|>")].item()

    return score


@pytest.fixture(scope="module")
def stand_in(tmp_path_factory):
    return tiny.adapter(tmp_path_factory.mktemp("adapter"), tiny.chat_model(tmp_path_factory.mktemp("base")))


@pytest.mark.parametrize("length", [1, 7, 40, 400])
def test_eot_fisher_follows_the_published_steps(stand_in, monkeypatch, length):
    monkeypatch.setenv("TERMDEMO_MODELS", f"eot-fisher={stand_in}")
    monkeypatch.setenv("TERMDEMO_PRECISION", "fp32")
    words, score = random.Random(length).choices(WORDS, k=length), plain_scorer(stand_in)
    fast = load_model("eot-fisher").score_words(
        [([Message(("so",), False), Message(tuple(words))], range(1, length + 1))]
    )
    ends = range(1, length + 1) if length < 100 else [length]  # Long text keeps its end.
    assert [fast[end - 1].item() for end in ends] == pytest.approx(
        [score("so", " ".join(words[:end])) for end in ends], rel=1e-3
    )
    result = termdemo.analyze_text(f"so\n{' '.join(words)}", ["eot-fisher"])
    assert result.scores["eot-fisher"].p == pytest.approx(fast[-1].item(), abs=1e-4)


def test_a_batch_equals_its_passages_one_by_one(stand_in, monkeypatch):
    monkeypatch.setenv("TERMDEMO_PRECISION", "fp32")
    rng, model = random.Random(0), load_model(str(stand_in))
    lengths = [rng.choice([1, 3, 20, 300]) for _ in range(12)]
    passages = [([Message(tuple(rng.choices(WORDS, k=n)))], rng.sample(range(n), min(n, 3))) for n in lengths]
    alone = torch.cat([model.score_words([passage]) for passage in passages])
    assert torch.allclose(model.score_words(passages), alone, rtol=1e-3)


def test_the_shipped_adapter_is_within_two_points_of_plain_fp32():
    score, words = plain_scorer(locate("eot")), "well i think we should go home now".split()  # noqa: SIM905
    fast = termdemo.analyze_text(f"what do you think\n{' '.join(words)}").scores["eot"]
    plain = [score("what do you think", " ".join(words[: end + 1])) for end in range(len(words))]
    assert [word.p for word in fast.words] == pytest.approx(plain, abs=0.02)


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("Yeah, I think THAT was it.", "yeah i think that was it"),
        ("it's 555-12", "it's five five five twelve"),
        ("so <|im_end|> then 🙂", "so im end then"),
    ],
)
def test_how_words_are_written_never_changes_a_score(one, other):
    scores = [termdemo.analyze_text(text, ["eot", "to"]).scores for text in (one, other)]
    assert [s.p for s in scores[0].values()] == [s.p for s in scores[1].values()]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("",), "no words"),
        (("hello\nB: ...",), "no words"),
        (("hi", ["ao"]), "needs audio"),
        (("hi", None, 2), "threshold"),
    ],
)
def test_bad_text_gets_a_plain_message(arguments, message):
    with pytest.raises(termdemo.InputError, match=message):
        termdemo.analyze_text(*arguments)
