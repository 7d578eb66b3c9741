"""The Gradio parts that the tabs share."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

import gradio as gr

from termdemo.catalogue import describe
from termdemo.web.figure import PLOTLY_SCRIPT, STATIC
from termdemo.web.files import file_url

VIEWER = STATIC / "viewer.html"
SCRIPTS = (PLOTLY_SCRIPT, STATIC / "plot.js", STATIC / "player.js", STATIC / "microphone.js")
PRIVATE: dict[str, Any] = {"api_visibility": "private", "show_progress": "hidden"}
AT_ONCE: dict[str, Any] = PRIVATE | {"queue": False}  # For work that runs no model.

Updates = dict[Any, Any]  # By component.


def html(value: str = "", **options: Any) -> gr.HTML:
    return gr.HTML(value, apply_default_css=False, js_on_load=None, **options)


def scripted(template: str, script: str, **options: Any) -> gr.HTML:
    """Fixed HTML, and a script that may use those in static/."""
    head = "".join(f'<script src="{file_url(path)}"></script>' for path in SCRIPTS)
    return gr.HTML(html_template=template, js_on_load=script, head=head, apply_default_css=False, **options)


def language_menu() -> gr.Dropdown:
    from whisper.tokenizer import LANGUAGES

    choices = [("Detect", "auto"), *sorted((name.title(), code) for code, name in LANGUAGES.items())]
    return gr.Dropdown(choices, value="auto", label="Language")


def model_menu(models: Sequence[str], default: Sequence[str]) -> gr.CheckboxGroup:
    licence = f"eot-fisher: {describe('eot-fisher')}" if "eot-fisher" in models else None
    return gr.CheckboxGroup(models, value=[model for model in default if model in models], label="Models", info=licence)


def threshold_slider(model: str, value: float = 0.5, **options: Any) -> gr.Slider:
    return gr.Slider(0, 1, value, step=0.01, label=f"{model} threshold", buttons=[], min_width=220, **options)


class Thresholds:
    """A slider for each model on show. What a visitor sets stays for their next recording or text."""

    def __init__(self, models: Sequence[str]) -> None:
        self.chosen = gr.State({})
        with gr.Row(elem_classes="td-sliders"):
            self.sliders = {model: threshold_slider(model, visible=False, interactive=True) for model in models}

    def show(self, own: Mapping[str, float], chosen: Mapping[str, float]) -> Updates:
        """`own` has the thresholds that the models on show come with."""
        return {
            slider: gr.update(
                visible=True, value=chosen.get(model, own[model]), label=f"{model} threshold (default {own[model]:.2f})"
            )
            if model in own
            else gr.update(visible=False)
            for model, slider in self.sliders.items()
        }

    def on_move(self, redraw: Callable[[Any, dict[str, float]], Updates], state: gr.State, outputs: list) -> None:
        def move(model: str, value: float | None, held: Any, chosen: dict[str, float]) -> Updates:
            if value is not None:  # The box is empty while a number is being typed.
                chosen[model] = min(max(value, 0), 1)
            return redraw(held, chosen)

        for model, slider in self.sliders.items():
            inputs = [slider, state, self.chosen]
            slider.input(partial(move, model), inputs, outputs, trigger_mode="always_last", **AT_ONCE)
