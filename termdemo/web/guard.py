"""Refuses, before Gradio sees them, the requests that Gradio would serve and a public app should not."""

import json
import re
from contextlib import suppress
from typing import Any

from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse, PlainTextResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from termdemo.errors import InputError
from termdemo.web.settings import ServerSettings
from termdemo.web.storage import Storage

# Gradio would relay any public URL, run ffmpeg on a posted video, and write a session's values to disk.
CLOSED_ROUTES = re.compile(r"/gradio_api/(file[=/]https?:|process_recording|deep_link)")
UPLOAD_ROUTE = "/gradio_api/upload"
SPARE_BYTES = 4 * 2**20  # For what is neither a file nor the text: headers of parts, options, a live chunk.
BYTES_PER_CHARACTER = 12  # An emoji, escaped in JSON.


class Guard:
    """ASGI middleware."""

    def __init__(self, app: ASGIApp, settings: ServerSettings, storage: Storage) -> None:
        self.app, self.settings, self.storage = app, settings, storage

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        answer = self.app
        if scope["type"] == "http":
            request = Request(scope, receive)
            if CLOSED_ROUTES.search(scope["path"]):
                answer = PlainTextResponse("This app does not serve that address.", 403)
            elif scope["path"].removeprefix(scope.get("root_path", "")) == UPLOAD_ROUTE:
                # Gradio stops at the limit too, but only once it has received that much.
                if int(request.headers.get("content-length", 0)) > self.settings.most_bytes + SPARE_BYTES:
                    limit = f"{self.settings.most_megabytes:g} MB"
                    answer = PlainTextResponse(f"The file is over the limit of {limit}. Compress or split it.", 413)
            elif request.method == "POST":
                try:
                    receive = replay(await self.checked_body(request), receive)
                except InputError as error:
                    answer = as_failed_validation(error)
                except ClientDisconnect:
                    return
        await answer(scope, receive, send)

    async def checked_body(self, request: Request) -> bytes:
        body, most_characters = bytearray(), self.settings.most_characters
        async for chunk in request.stream():
            body += chunk
            if len(body) > SPARE_BYTES + BYTES_PER_CHARACTER * most_characters:
                raise InputError(f"The request is too large. Text has a limit of {most_characters:,} characters.")
        with suppress(json.JSONDecodeError, UnicodeDecodeError):  # A form, such as the login's, names no file.
            json.loads(body, object_hook=self.check_file)
        return bytes(body)

    def check_file(self, item: dict[str, Any]) -> None:
        """Gradio takes an object with a path for a file, and downloads it if the path is a URL."""
        if isinstance(path := item.get("path"), str) and not self.storage.holds(path):
            raise InputError("This app reads only uploaded files, not URLs or paths on the server. Upload the file.")


def replay(body: bytes, receive: Receive) -> Receive:
    unread: list[Message] = [{"type": "http.request", "body": body}]

    async def receive_again() -> Message:
        return unread.pop() if unread else await receive()

    return receive_again


def as_failed_validation(error: InputError) -> Response:
    """The one form of refusal whose message Gradio's clients pass on."""
    detail = {"__type__": "validate", "is_valid": False, "parameter_name": "request", "message": str(error)}
    return JSONResponse({"detail": [detail]}, 422)
