"""Evaluations as files: JSON, each label's scores, and one HTML page that needs no network."""

import base64
import io
import json
from collections.abc import Iterator, Sequence
from itertools import groupby
from operator import itemgetter
from pathlib import Path
from typing import Any

import av
import jinja2
import numpy as np
from plotly.offline import get_plotlyjs

from termdemo.audio import SAMPLE_RATE, load_audio
from termdemo.evaluation.plots import draw
from termdemo.evaluation.results import Evaluation, Scores
from termdemo.evaluation.summary import main_tables, slice_tables
from termdemo.formats.files import write_text
from termdemo.training.degrade import CONDITIONS

EXCERPT_SECONDS = 6


def as_mp3(samples: np.ndarray) -> str:
    """In base 64, raised to a level that can be heard."""
    file = io.BytesIO()
    with av.open(file, "w", "mp3") as container:
        stream: Any = container.add_stream("libmp3lame", SAMPLE_RATE, layout="mono", bit_rate=40_000)
        frame = av.AudioFrame.from_ndarray((0.8 * samples / (np.abs(samples).max() + 1e-9))[None], "fltp", "mono")
        frame.sample_rate = SAMPLE_RATE
        container.mux([*stream.encode(frame), *stream.encode(None)])
    return base64.b64encode(file.getvalue()).decode()


def errors_to_hear(evaluation: Evaluation) -> list[tuple[Scores, list[dict[str, Any]]]]:
    """Each result's worst errors, with the sound that leads up to them."""
    listed = [(worst, worst.records()) for worst in map(Scores.worst_errors, evaluation.scores)]
    audible = [
        (str(point.conversation.audio), worst.condition, point.judged_at, record)
        for worst, records in listed
        for point, record in zip(worst.points, records, strict=True)
        if point.conversation.audio
    ]
    for path, errors in groupby(sorted(audible, key=itemgetter(0)), itemgetter(0)):
        samples = load_audio(path).channels[0]
        for _, condition, time, record in errors:
            excerpt = samples[: max(1, round(min(time * SAMPLE_RATE, len(samples))))][-EXCERPT_SECONDS * SAMPLE_RATE :]
            record["sound"] = as_mp3(CONDITIONS[condition](excerpt))
    return listed


def render(evaluations: Sequence[Evaluation]) -> str:
    environment = jinja2.Environment(loader=jinja2.FileSystemLoader(Path(__file__).parent), autoescape=True)
    settings = {"displaylogo": False, "responsive": True}
    sections = [
        {
            "evaluation": evaluation,
            "tables": main_tables(evaluation),
            "slices": slice_tables(evaluation.results),
            "plots": [plot.to_html(settings, include_plotlyjs=False, full_html=False) for plot in draw(evaluation)],
            "errors": errors_to_hear(evaluation),
        }
        for evaluation in evaluations
    ]
    return environment.get_template("report.html").render(sections=sections, plotly=get_plotlyjs())


def score_lines(evaluations: Sequence[Evaluation]) -> Iterator[str]:
    for evaluation in evaluations:
        for scores in evaluation.scores:
            run = {"corpus": evaluation.corpus, "model": scores.model, "condition": scores.condition}
            yield from (json.dumps(run | record) + "\n" for record in scores.labelled().records())


def write_report(evaluations: Sequence[Evaluation], folder: Path) -> None:
    write_text(folder / "results.json", json.dumps([evaluation.to_dict() for evaluation in evaluations], indent=1))
    write_text(folder / "scores.jsonl", "".join(score_lines(evaluations)))
    write_text(folder / "report.html", render(evaluations))
