"""The page and the API, put together and served."""

import gc
import os
import signal
import time
from contextlib import suppress

import gradio as gr
import gradio.utils
from starlette.middleware import Middleware
from starlette.requests import Request
from starlette.responses import JSONResponse
from starlette.routing import Route

from termdemo.errors import InputError
from termdemo.memory import release_free_memory, use_one_heap
from termdemo.web.api import add_api
from termdemo.web.api_streams import ClientStreams
from termdemo.web.guard import Guard
from termdemo.web.page import build_page, launch_options
from termdemo.web.service import Service
from termdemo.web.settings import ServerSettings
from termdemo.web.storage import Storage, private_storage

TIDY_SECONDS = 10.0
MOST_SESSIONS = 1000
# Gradio would keep a record of each request, and summarise them all with pandas after every one.
NO_USAGE_RECORDS = {"GRADIO_ANALYTICS_MAX_EVENTS": "1", "GRADIO_ANALYTICS_CACHE_FREQUENCY": str(2**62)}


def serve(settings: ServerSettings) -> None:
    """Until Ctrl+C or SIGTERM."""
    use_one_heap()
    os.environ.update(NO_USAGE_RECORDS)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with suppress(KeyboardInterrupt), private_storage(settings.keep_seconds) as storage:
        service = Service(settings)
        streams = ClientStreams(service)
        with gr.Blocks(title="termdemo", analytics_enabled=False) as blocks:
            build_page(service)
            add_api(blocks, service, streams)
        storage.keep_present_files()
        print(f"Serving on {launch(blocks, service, storage)} Loading the models...", flush=True)
        service.warm_up()
        print("Ready.", flush=True)
        while True:
            time.sleep(min(TIDY_SECONDS, settings.keep_seconds, settings.idle_seconds))
            streams.close_idle()
            storage.delete_old_files()
            storage.forget_old_sessions(blocks.app.state_holder)
            gc.collect()  # What Gradio leaves of a cancelled request lies in a cycle.
            release_free_memory()


def launch(blocks: gr.Blocks, service: Service, storage: Storage) -> str:
    async def health(_: Request) -> JSONResponse:
        return JSONResponse(service.health(), 200 if service.ready else 503)

    settings = service.settings
    name, _, password = settings.login.partition(":")
    blocks.queue(api_open=False, max_size=settings.most_waiting)
    # Gradio polls its queue 1,000 times a second, each time taking a core and the GIL from the models.
    blocks._queue.sleep_when_free, blocks._queue.progress_update_sleep_when_free = 0.01, 0.1
    # Gradio's page applies each output's diff to the last in place, which loses one that it has not drawn yet.
    gradio.utils.diff = lambda old, new: [["replace", [], new]]
    try:
        _, url, _ = blocks.launch(
            server_name=settings.host or None,
            server_port=settings.port or None,
            auth=(name, password) if settings.login else None,
            max_file_size=settings.most_bytes,
            state_session_capacity=MOST_SESSIONS,
            share=False,
            run_history=False,
            enable_monitoring=False,
            ssr_mode=False,
            quiet=True,
            prevent_thread_lock=True,
            app_kwargs={"routes": [Route("/health", health)], "middleware": [Middleware(Guard, settings, storage)]},
            **launch_options(),
        )
    except OSError as error:
        address = f"{settings.host or '127.0.0.1'}, port {settings.port or '7860 or above'}"
        raise InputError(f"Cannot listen on {address}. Choose another --host or --port.") from error
    return url
