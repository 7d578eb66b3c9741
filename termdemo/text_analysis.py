"""Typed text in, the probability after each word of its last turn out."""

from termdemo.catalogue import needs_audio
from termdemo.errors import InputError
from termdemo.options import TEXT_MODELS, Models, check_threshold, model_names
from termdemo.results import TextResult, TextScore, WordScore
from termdemo.scoring.checkpoint import load_model
from termdemo.text import parse_dialogue


def analyze_text(text: str, models: Models = None, threshold: float | None = None) -> TextResult:
    """Judge an utterance, or the last turn of a dialogue with one turn a line. The default model is eot."""
    check_threshold(threshold)
    if not isinstance(text, str):
        raise InputError(f"The text is a {type(text).__name__}. Give a string.")
    dialogue = parse_dialogue(text)
    if not (words := dialogue[-1].words):
        raise InputError("There are no words to judge. Type an utterance, such as: yeah i think that was it")
    names = model_names(models, TEXT_MODELS)
    if listeners := [name for name in names if needs_audio(name)]:
        raise InputError(f"Model {listeners[0]} needs audio. For text, use eot or to.")
    chosen = [load_model(name) for name in names]
    total = sum(len(message.words) for message in dialogue)
    passages = [(dialogue, range(total - len(words), total))]
    vectors = {encoder: encoder.encode(passages) for encoder in {model.text_encoder for model in chosen}}
    scores = {}
    for model in chosen:
        p = [round(p, 4) for p in model.probabilities(model.text_parts(vectors[model.text_encoder])).tolist()]
        limit = model.threshold if threshold is None else float(threshold)
        scores[model.name] = TextScore(p[-1], limit, p[-1] >= limit, list(map(WordScore, words, p)))
    return TextResult(text, scores)
