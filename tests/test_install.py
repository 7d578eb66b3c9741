"""The package as users install it: outside the checkout, and with no programs on PATH.

Each new environment borrows this one's dependencies, which take minutes to install, but not its copy of termdemo.
"""

import ast
import json
import re
import shutil
import socket
import subprocess
import sys
import sysconfig
import venv
import zlib
from importlib.metadata import packages_distributions
from pathlib import Path

import httpx
import pytest
from gradio_client import handle_file
from serving import START_SECONDS, connect, is_ready, wait_until

ROOT = Path(__file__).parent.parent
EXTRAS = {"piper", "ray", "spaces"}  # Those of pyproject.toml, and the one that a Space brings along.


def run(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stderr
    return done.stdout


def install(folder, requirement):
    """The new environment's programs, and its package."""
    venv.create(folder, symlinks=True)
    packages = Path(sysconfig.get_path("purelib", vars={"base": folder}))
    # Python reads no .pth files in a folder that a .pth file names, so the editable install stays out of sight.
    (packages / "dependencies.pth").write_text(sysconfig.get_path("purelib"))
    pip = ["-m", "pip", "install", "--no-deps", "--no-build-isolation", "--ignore-installed", "--no-compile"]
    run(folder / "bin/python", "-I", *pip, requirement, cwd=folder)
    where = run(folder / "bin/python", "-IBc", "import termdemo.catalogue as c; print(c.DATA_FOLDER)", cwd=folder)
    assert Path(where.strip()) == (packages / "termdemo").resolve()
    return folder / "bin", packages / "termdemo"


def contents(package):
    paths = (path for path in package.rglob("*") if path.is_file() and "__pycache__" not in path.parts)
    return {path.relative_to(package).as_posix(): zlib.crc32(path.read_bytes()) for path in paths}


@pytest.fixture(scope="module")
def from_wheel(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    run(sys.executable, "-m", "pip", "wheel", "--no-deps", "--no-build-isolation", "--wheel-dir", folder, ROOT)
    return install(folder / "environment", next(folder.glob("termdemo-*.whl")))


@pytest.fixture(autouse=True)
def outside_the_checkout(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("PYTHONPATH", raising=False)


def test_a_wheel_analyses_and_serves(from_wheel, monkeypatch):
    analyse_and_serve(*from_wheel, monkeypatch)


@pytest.mark.skipif(not (ROOT / ".git").exists() or not shutil.which("git"), reason="this needs git and a clone")
def test_a_git_url_installs_the_same_files_or_others_that_work(from_wheel, tmp_path, monkeypatch):
    programs, package = install(tmp_path / "environment", f"git+{ROOT.as_uri()}")
    assert "analyze" in run(programs / "termdemo", "--help")
    if contents(package) != contents(from_wheel[1]):  # Some changes are not committed, so it needs a run of its own.
        analyse_and_serve(programs, package, monkeypatch)


def analyse_and_serve(programs, package, monkeypatch):
    assert {"training/phrases.toml", "models/ao/README.md", "assets/dialogue.rttm"} <= contents(package).keys()
    example = shutil.copy(package / "assets/finished.flac", Path.cwd())
    monkeypatch.setenv("PATH", str(programs))
    assert not shutil.which("ffmpeg")
    with socket.create_server(("127.0.0.1", 0)) as probe:
        url = f"http://127.0.0.1:{(port := probe.getsockname()[1])}"
    with subprocess.Popen(["termdemo", "serve", "--port", str(port)]) as server:
        try:
            result = json.loads(run("termdemo", "analyze", example, "--json"))
            wait_until(lambda: server.poll() is not None or is_ready(url), START_SECONDS)
            assert "Two speakers" in httpx.get(url).text  # An example. The server has read another to warm up.
            served = connect(url).predict(handle_file(example), api_name="/analyze_audio")
        finally:
            server.terminate()
    assert result["words"] and list(result["curves"]) == ["ao", "ef", "eot"]
    assert served == result


def test_the_requirements_cover_every_import():
    imported = set()
    for path in [ROOT / "app.py", *(ROOT / "termdemo").rglob("*.py")]:
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.Import | ast.ImportFrom):
                modules = [node.module] if isinstance(node, ast.ImportFrom) else [alias.name for alias in node.names]
                imported |= {module.partition(".")[0] for module in modules}

    def plain(names):
        return {name.lower().replace("_", "-") for name in names}

    required = plain(re.findall(r"^[\w-]+", (ROOT / "requirements.txt").read_text(), re.MULTILINE))
    providers = packages_distributions()
    outside = imported - sys.stdlib_module_names - EXTRAS - {"termdemo"}
    assert {module for module in outside if not plain(providers.get(module, [])) & required} == set()
