"""The Text tab: a curve that follows the typing."""

from functools import partial
from typing import Any

import gradio as gr

from termdemo.options import TEXT_MODELS
from termdemo.text import parse_dialogue
from termdemo.web import markup
from termdemo.web.figure import text_figure, to_json
from termdemo.web.service import TEXT_LANE, Service
from termdemo.web.widgets import AT_ONCE, PRIVATE, VIEWER, Thresholds, Updates, html, model_menu, scripted

EXAMPLES = {
    "Finished": "I would like to book a table for two tonight",
    "Unfinished": "I would like to book a table for",
    "Hesitant": "well I was thinking maybe we could um",
    "A short answer": "Agent: Would you like a receipt?\nCaller: no thanks",
    "A phone number": "Agent: What is your phone number?\nCaller: it's four one five five five",
}
PLACEHOLDER = "Type what someone says. For a dialogue, write one turn a line: the last is judged."
NO_WORDS = markup.signal("off", "No words yet", "Type something, and the curve will follow.")
VIEWER_SCRIPT = """
const plot = new TermPlot(element);
const show = () => props.figure && plot.show(JSON.parse(props.figure));
watch("figure", show), show();
"""

Scores = dict[str, Any]


class TextTab:
    def __init__(self, service: Service) -> None:
        self.service = service
        self.scores = gr.State({})
        text = gr.Textbox(label="Text", container=False, lines=2, max_lines=8, placeholder=PLACEHOLDER, elem_id="text")
        with gr.Row(elem_classes="td-chips"):
            html(markup.hint("Or try:"))
            for label, example in EXAMPLES.items():
                gr.Button(label, size="sm").click(partial(str, example), None, text, **AT_ONCE)
        with gr.Column(elem_id="text-result", elem_classes="td-card"):
            self.verdict = html(NO_WORDS)
            with gr.Column(elem_id="text-details"):
                self.viewer = scripted(VIEWER.read_text("utf-8"), VIEWER_SCRIPT, figure="")
                self.shaded = html()
                self.thresholds = Thresholds(service.text_models)
        models = model_menu(service.text_models, TEXT_MODELS)

        judged = [self.verdict, self.viewer, self.shaded]
        self.thresholds.on_move(self.judge, self.scores, judged)
        inputs = [text, models, self.thresholds.chosen]
        outputs = [self.scores, *judged, *self.thresholds.sliders.values()]
        typing = [text.change, models.change]
        gr.on(typing, self.score, inputs, outputs, trigger_mode="always_last", **PRIVATE, **TEXT_LANE)

    def score(self, text: str | None, models: list[str], chosen: dict[str, float]) -> Updates:
        text = text or ""
        # While a new line has only its speaker's name, that is no error.
        empty = len(text) <= self.service.settings.most_characters and not parse_dialogue(text)[-1].words
        scores = {} if empty else self.service.analyze_text(text, models)["scores"]
        sliders = self.thresholds.show({model: score["threshold"] for model, score in scores.items()}, chosen)
        return {self.scores: scores} | self.judge(scores, chosen) | sliders

    def judge(self, own: Scores, chosen: dict[str, float]) -> Updates:
        if not own:
            return {self.verdict: NO_WORDS, self.shaded: ""}
        scores = {}
        for model, score in own.items():
            threshold = chosen.get(model, score["threshold"])
            scores[model] = score | {"threshold": threshold, "terminal": score["p"] >= threshold}
        return {
            self.verdict: markup.text_verdict(scores),
            self.viewer: gr.update(figure=to_json(text_figure(scores))),
            self.shaded: markup.shaded_words(scores),
        }
