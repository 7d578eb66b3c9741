"""What a visitor and the log are told when a request fails."""

import logging
import traceback
from collections.abc import Iterator
from contextlib import contextmanager

import gradio as gr

from termdemo.errors import TermdemoError

log = logging.getLogger(__name__)


@contextmanager
def visitor_errors() -> Iterator[None]:
    """Raise everything as a `gr.Error`. Messages may quote the visitor's words, so the log gets none of them."""
    try:
        yield
    except gr.Error:
        raise
    except Exception as error:
        # Gradio keeps errors in cycles, and these frames may hold hours of samples.
        traceback.clear_frames(error.__traceback__)
        if isinstance(error, TermdemoError):
            message = str(error).replace("<", "&lt;")  # Gradio shows it as HTML.
        else:
            log.error("%s at\n%s", type(error).__name__, "".join(traceback.format_tb(error.__traceback__)))
            message = "The server failed on this request. Its log says where."
        raise gr.Error(message, print_exception=False) from None
