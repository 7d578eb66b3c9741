"""The page and the API, put together and served."""

import gradio as gr
from starlette.responses import JSONResponse
from starlette.routing import Route

from termdemo.web.page import build_page, launch_options
from termdemo.web.service import Service
from termdemo.web.settings import ServerSettings


def serve(settings: ServerSettings) -> None:
    service = Service(settings)
    with gr.Blocks(title="termdemo", analytics_enabled=False) as blocks:
        build_page(service)
    name, _, password = settings.login.partition(":")
    blocks.queue(api_open=False).launch(
        server_name=settings.host,
        server_port=settings.port,
        auth=(name, password) if settings.login else None,
        max_file_size=int(settings.most_megabytes * 2**20),
        run_history=False,
        enable_monitoring=False,
        ssr_mode=False,
        app_kwargs={"routes": [Route("/health", lambda _: JSONResponse({"ready": True}))]},
        **launch_options(),
    )
