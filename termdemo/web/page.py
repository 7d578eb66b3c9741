"""The page: a tab each for recordings, the microphone and text."""

from html import escape
from typing import Any

import gradio as gr

from termdemo.catalogue import describe
from termdemo.web import markup
from termdemo.web.audio_tab import AudioTab
from termdemo.web.figure import PLOTLY_SCRIPT, STATIC
from termdemo.web.live_tab import LiveTab
from termdemo.web.service import Service
from termdemo.web.text_tab import TextTab
from termdemo.web.widgets import html

HEADER = """
<header><h1>Is the speaker done?</h1>
<p>The curve is the probability, at each moment, that the turn is complete: that someone could come in without
interrupting.</p></header>
"""


def build_page(service: Service) -> None:
    gr.set_static_paths([STATIC, PLOTLY_SCRIPT])
    with gr.Column(elem_classes="td"):
        html(HEADER)
        with gr.Tab("Audio"):
            AudioTab(service)
        with gr.Tab("Live"):
            LiveTab(service)
        with gr.Tab("Text"):
            TextTab(service)
        models = "".join(f"<dt>{markup.model_name(name)}<dd>{escape(describe(name))}" for name in service.models)
        html(f'<section class="td-glossary"><h2>The models</h2><dl>{models}</dl></section>')


def launch_options() -> dict[str, Any]:
    # System fonts, so that nothing is asked of another host.
    theme = gr.themes.Base(
        primary_hue="blue",
        neutral_hue="slate",
        radius_size="lg",
        font=[gr.themes.Font("system-ui"), gr.themes.Font("sans-serif")],
        font_mono=[gr.themes.Font("ui-monospace"), gr.themes.Font("monospace")],
    )
    # Not given as `css`, which Gradio rewrites rule by rule.
    style = "".join((STATIC / name).read_text("utf-8") for name in ("result.css", "page.css"))
    return {"theme": theme, "head": f"<style>{style}</style>", "footer_links": ["api", "settings"]}
