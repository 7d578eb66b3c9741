"""The report's plots."""

import html
from collections.abc import Iterator
from itertools import cycle

import plotly.graph_objects as go
from plotly.colors import qualitative
from sklearn.metrics import precision_recall_curve, roc_curve

from termdemo.evaluation.metrics import reliability
from termdemo.evaluation.results import Evaluation
from termdemo.evaluation.summary import TIMER

DASHES = ("solid", "dash", "dot", "dashdot", "longdash")
GUIDE = {"color": "grey", "width": 1}


def empty_plot(title: str, across: str, up: str, diagonal: bool = False) -> go.Figure:
    figure = go.Figure(layout={"title": title, "template": "plotly_white", "height": 420, "showlegend": True})
    figure.update_layout(xaxis_title=across, yaxis_title=up, margin={"l": 50, "r": 10, "t": 50, "b": 50})
    return figure.add_shape(type="line", x0=0, y0=0, x1=1, y1=1, line=GUIDE) if diagonal else figure


def draw(evaluation: Evaluation) -> Iterator[go.Figure]:
    """A colour for each model and a dash for each condition. Plots with nothing to show are left out."""
    roc = empty_plot("ROC", "non-terminal points called done", "terminal points called done", diagonal=True)
    precision_recall = empty_plot("Precision and recall", "recall", "precision")
    calibration = empty_plot("Calibration, classes balanced", "mean score", "share that is terminal", diagonal=True)
    waits = empty_plot("Waiting against cutting in", "mean wait at the end of a turn (s)", "mid-turn pauses cut")
    waits.update_yaxes(tickformat=".0%")
    colours = dict(zip(dict.fromkeys(r.model for r in evaluation.results), cycle(qualitative.D3)))
    dashes = dict(zip(dict.fromkeys(r.condition for r in evaluation.results), cycle(DASHES)))

    def add_frontier(frontier: list[tuple[float, float]], name: str, line: dict) -> None:
        across, up = zip(*reversed(frontier), strict=True)
        waits.add_scatter(x=across, y=up, name=name, line=line, line_shape="hv", mode="lines+markers", marker_size=3)

    for result, scores in zip(evaluation.results, evaluation.scores, strict=True):
        # Plotly reads names as HTML.
        name = html.escape(f"{result.model}, {result.condition}" if len(dashes) > 1 else result.model, quote=False)
        line = {"color": colours[result.model], "dash": dashes[result.condition]}
        labelled = scores.labelled()
        if result.overall.terminal and result.overall.non_terminal:
            terminal, p = labelled.terminal, labelled.p
            alarms, recall, _ = roc_curve(terminal, p)
            roc.add_scatter(x=alarms, y=recall, name=name, line=line, mode="lines")
            precision, recall, _ = precision_recall_curve(terminal, p, drop_intermediate=True)
            precision_recall.add_scatter(x=recall, y=precision, name=name, line=line, line_shape="hv", mode="lines")
            mean, share = reliability(terminal, p)
            calibration.add_scatter(x=mean, y=share, name=name, line=line, mode="lines+markers")
        if result.waits:
            add_frontier(result.waits.frontier, name, line)
    if evaluation.silence_timer:
        add_frontier(evaluation.silence_timer.frontier, TIMER, {"color": "grey"})
    return (figure for figure in (roc, precision_recall, calibration, waits) if figure.data)
