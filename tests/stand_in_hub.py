"""As much of the Hugging Face Hub's HTTP API as the client needs to upload and download, on loopback."""

import base64
import hashlib
import json
import re
import threading
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote, urlsplit

import httpx2
import pytest
from huggingface_hub import constants, set_client_factory
from huggingface_hub.utils._http import default_client_factory, hf_request_event_hook

WRITE_TOKEN, READ_TOKEN = "hf_stand_in_write", "hf_stand_in_read"
REPO = r"(?P<id>[\w.-]+/[\w.-]+?)"
API = rf"/api/(?P<kind>model|space)s/{REPO}"
ROUTES = {
    ("POST", "/api/repos/create"): "create",
    ("POST", "/api/validate-yaml"): "validate",
    ("GET", rf"{API}(/revision/(?P<revision>.+))?"): "info",
    ("GET", rf"{API}/auth-check"): "may_read",
    ("GET", rf"{API}/tree/(?P<revision>.+)"): "tree",
    ("POST", rf"{API}/preupload/main"): "preupload",
    ("POST", rf"{API}/commit/main"): "commit",
    ("POST", rf"{API}/(?P<name>variables|secrets|hardware)"): "setting",
    ("POST", rf"(/(?P<kind>space)s)?/{REPO}\.git/info/lfs/objects/batch"): "offer_storage",
    ("PUT", r"/storage/(?P<oid>\w+)"): "store",
    ("GET", rf"/{REPO}/resolve/(?P<revision>[^/]+)/(?P<name>.+)"): "download",
}


class Refusal(Exception):
    """A status and the Hub's code for the error."""


@dataclass
class Repo:
    private: bool = False
    gated: bool = False
    commits: dict = field(default_factory=dict)
    refs: dict = field(default_factory=dict)
    settings: dict = field(default_factory=dict)

    def add_commit(self, files):
        sha = hashlib.sha1(f"{id(self)} {len(self.commits)}".encode()).hexdigest()
        self.commits[sha], self.refs["main"] = files, sha
        return sha

    @property
    def files(self):
        return self.commits[self.refs["main"]]


class Hub(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.repos, self.storage, self.requests = {}, {}, []
        self.breaks_weights = False
        self.answering = threading.Event()
        self.answering.set()
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()

    def add(self, repo_id, files, kind="model", **options):
        self.repos[kind, repo_id] = repo = Repo(**options)
        repo.add_commit(files)
        return repo

    def stop(self):
        self.answering.set()
        self.shutdown()
        self.server_close()

    def handle_error(self, request, client_address):
        """A client that has given up is expected."""


class Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def answer(self):
        self.server.answering.wait()
        path, method = unquote(urlsplit(self.path).path), self.command.replace("HEAD", "GET")
        self.body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.token = self.headers.get("Authorization", "").removeprefix("Bearer ")
        try:
            for (wanted, pattern), name in ROUTES.items():
                if wanted == method and (found := re.fullmatch(pattern, path)):
                    self.server.requests.append(name)
                    if method == "POST" and self.token != WRITE_TOKEN:
                        raise Refusal(403 if self.token == READ_TOKEN else 401, "Forbidden")
                    return getattr(self, name)(**self.look_up(**found.groupdict()))
            raise Refusal(404, "NoSuchRoute")
        except Refusal as refusal:
            status, code = refusal.args
            self.send({"error": code}, status, {"X-Error-Code": code})

    do_GET = do_HEAD = do_POST = do_PUT = answer

    def look_up(self, id=None, kind=None, revision=None, **rest):
        if id:
            self.id, self.repo = id, self.server.repos.get((kind or "model", id))
            if not self.repo or self.repo.private and self.token not in (READ_TOKEN, WRITE_TOKEN):
                raise Refusal(404 if self.token else 401, "RepoNotFound")
            self.sha = self.repo.refs.get(revision or "main", revision)
            if self.sha not in self.repo.commits:
                raise Refusal(404, "RevisionNotFound")
            self.files = self.repo.commits[self.sha]
        return rest

    def send(self, content, status=200, headers=None, cut=False):
        data = content if isinstance(content, bytes) else json.dumps(content).encode()
        self.send_response(status)
        for name, value in {"Content-Length": len(data), **(headers or {})}.items():
            self.send_header(name, value)
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(data[: len(data) // 2] if cut else data)

    def create(self):
        asked = json.loads(self.body)
        kind, repo_id = asked.get("type", "model"), f"{asked['organization']}/{asked['name']}"
        exists = (kind, repo_id) in self.server.repos
        if not exists:
            private = asked.get("private", asked.get("visibility") == "private")
            self.server.add(repo_id, {".gitattributes": b""}, kind, private=private, settings={"created": asked})
        self.send({"url": f"{self.server.url}/{'spaces/' * (kind == 'space')}{repo_id}"}, 409 if exists else 200)

    def validate(self):
        self.send({"errors": [], "warnings": []})

    def info(self):
        self.send({"id": self.id, "sha": self.sha, "private": self.repo.private})

    def may_read(self):
        self.send({})

    def tree(self):
        self.send([{"type": "file", "path": n, "size": len(data), "oid": oid(data)} for n, data in self.files.items()])

    def preupload(self):
        files = json.loads(self.body)["files"]
        for file in files:
            file.update(
                uploadMode="lfs" if b"\0" in base64.b64decode(file["sample"]) else "regular", shouldIgnore=False
            )
            file["oid"] = oid(self.files[file["path"]]) if file["path"] in self.files else None
        self.send({"files": files})

    def offer_storage(self):
        objects = json.loads(self.body)["objects"]
        for entry in objects:
            entry["actions"] = {"upload": {"href": f"{self.server.url}/storage/{entry['oid']}"}}
        self.send({"transfer": "basic", "objects": objects})

    def store(self, oid):
        self.server.storage[oid] = self.body
        self.send({})

    def commit(self):
        files = dict(self.files)
        for line in self.body.splitlines():
            match json.loads(line):
                case {"key": "file", "value": {"path": path, "content": content}}:
                    files[path] = base64.b64decode(content)
                case {"key": "lfsFile", "value": {"path": path, "oid": stored}}:
                    files[path] = self.server.storage[stored]
                case {"key": "deletedFile", "value": {"path": path}}:
                    del files[path]
        sha = self.repo.add_commit(files)
        self.send({"commitOid": sha, "commitUrl": f"{self.server.url}/{self.id}/commit/{sha}"})

    def setting(self, name):
        asked = json.loads(self.body)
        self.repo.settings[name] = asked.get("flavor") or {asked["key"]: asked["value"]}
        self.send({"stage": "BUILDING"} if name == "hardware" else {})

    def download(self, name):
        if self.repo.gated:  # Its list of files is open to all.
            raise Refusal(403, "GatedRepo")
        if name not in self.files:
            raise Refusal(404, "EntryNotFound")
        headers = {"X-Repo-Commit": self.sha, "ETag": f'"{oid(self.files[name])}"'}
        self.send(self.files[name], 200, headers, cut=self.server.breaks_weights and name.endswith(".safetensors"))


def oid(data):
    """SHA-256 for binary files, which go to large-file storage, and git's id for the others."""
    if b"\0" in data[:512]:
        return hashlib.sha256(data).hexdigest()
    return hashlib.sha1(b"blob %d\0" % len(data) + data).hexdigest()


@pytest.fixture
def hub(monkeypatch, tmp_path):
    """A stand-in Hub, and the real client with an empty cache, logged in there and unable to reach any other host."""
    server = Hub()

    class OnlyTheStandIn(httpx2.HTTPTransport):
        def handle_request(self, request):
            if not str(request.url).startswith(f"{server.url}/"):
                pytest.fail(f"a request for {request.url}")
            return super().handle_request(request)

    settings = {
        "ENDPOINT": server.url,
        "HUGGINGFACE_CO_URL_TEMPLATE": server.url + "/{repo_id}/resolve/{revision}/{filename}",
        "HF_HUB_CACHE": str(tmp_path / "cache"),
        "HF_TOKEN_PATH": str(tmp_path / "token"),
        "HF_HUB_OFFLINE": False,
        "HF_HUB_DISABLE_XET": True,
    }
    for name, value in settings.items():
        monkeypatch.setattr(constants, name, value)
    monkeypatch.setenv("HF_TOKEN", WRITE_TOKEN)
    hooks = {"request": [hf_request_event_hook]}
    set_client_factory(lambda: httpx2.Client(transport=OnlyTheStandIn(verify=False), event_hooks=hooks, timeout=None))
    yield server
    set_client_factory(default_client_factory)
    server.stop()
