"""Checkpoints and the app, uploaded to the Hugging Face Hub."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from huggingface_hub import CommitOperationAdd, CommitOperationDelete, HfApi, RepoCard, get_token
from huggingface_hub.errors import HfHubHTTPError, HFValidationError
from huggingface_hub.utils import filter_repo_objects, validate_repo_id

from termdemo.catalogue import DATA_FOLDER, DESCRIPTIONS, PUBLISHED_ADAPTER, configured_models, locate
from termdemo.errors import InputError, ModelError, TermdemoError
from termdemo.options import AUDIO_MODELS
from termdemo.scoring.checkpoint import load_model
from termdemo.scoring.config import CHECKPOINT_FILES, CONFIG_FILE, read_config

CARD_FILE = "README.md"
# A list of what goes, not of what stays: a clone often holds its owner's recordings and secrets too.
APP_FILES = (
    "app.py",
    "requirements.txt",
    "README.md",
    "LICENSE",
    "termdemo/**/*",
    "assets/*",
    "docs/**/*",
    *(f"models/{name}/{file}" for name in DESCRIPTIONS for file in CHECKPOINT_FILES),
)
REPLACED_IN_SPACE = ("termdemo/*", "assets/*", "docs/*", "models/*")


def push_model(name: str, repo: str, public: bool = False) -> str:
    """Publish a checkpoint with its card, and return the source that loads just this version: `org/repo@commit`."""
    check_repo_id(repo)
    files = checkpoint_files(name)
    with hub_errors(repo):
        open_repo(repo, "model", public)
        return f"{repo}@{commit(repo, 'model', files, CHECKPOINT_FILES)}"


def push_space(
    space: str, public: bool = False, read_token: str | None = None, hardware: str | None = None
) -> dict[str, str]:
    """Publish the models as `org/space-NAME`, and the app as a Space that loads them. Returns their sources.

    `read_token` becomes the Space's secret HF_TOKEN: a Space has no access of its own to private repos.
    """
    check_repo_id(space)
    if not public and not read_token:
        raise InputError(
            "A Space needs a token to read private models. Put a read-only one in TERMDEMO_SPACE_TOKEN, "
            "or add --public."
        )
    app, sources = app_files(DATA_FOLDER), served_sources()
    local = {name: checkpoint_files(name) for name, source in sources.items() if Path(source).expanduser().is_dir()}
    for name in local:
        check_repo_id(f"{space}-{name}")

    with hub_errors(space):
        open_repo(space, "space", public, hardware)
    for name, files in local.items():
        with hub_errors(repo := f"{space}-{name}"):
            open_repo(repo, "model", public)
            sources[name] = f"{repo}@{commit(repo, 'model', files, CHECKPOINT_FILES)}"
    for source in sources.values():
        check_readable(source.partition("@")[0], read_token)
    with hub_errors(space):
        hub = HfApi()
        if read_token:
            hub.add_space_secret(space, "HF_TOKEN", read_token)
        hub.add_space_variable(space, "TERMDEMO_MODELS", ",".join(map("=".join, sources.items())))
        commit(space, "space", app, REPLACED_IN_SPACE)
        if hardware:
            hub.request_space_hardware(space, hardware)  # type: ignore[arg-type]
    return sources


def served_sources() -> dict[str, str]:
    """The default models, and those that TERMDEMO_MODELS adds or moves. The other built-in ones travel in the app."""
    return {
        name: source
        for name, source in configured_models().items()
        if name in AUDIO_MODELS or source not in (str(DATA_FOLDER / "models" / name), PUBLISHED_ADAPTER)
    }


def checkpoint_files(name: str) -> dict[str, Path]:
    folder = locate(name)
    config = read_config(folder, name)
    if not (folder / CONFIG_FILE).is_file():
        raise ModelError(f"Model {name} is not a termdemo checkpoint. Give a folder that `termdemo train` wrote.")
    if not (folder / CARD_FILE).is_file():
        raise ModelError(f"Model {name} has no card. Give its data, licence and limits in {folder / CARD_FILE}.")
    for encoder in (config.audio_encoder, config.text_encoder):
        if encoder and Path(encoder).expanduser().is_dir():
            raise ModelError(
                f"Model {name} needs the local folder {encoder}, which others will not have. "
                f"Upload that encoder with `hf upload`, and put its id in {folder / CONFIG_FILE}."
            )
    load_model(name)  # A damaged checkpoint must not replace a good one under those who follow the repo.
    return {file: folder / file for file in CHECKPOINT_FILES if (folder / file).is_file()}


def app_files(clone: Path) -> dict[str, Path]:
    if not (clone / "app.py").is_file():
        raise InputError("A Space is made from the source. Run this in a clone of termdemo, after `pip install -e .`")
    if RepoCard.load(clone / CARD_FILE).data.get("sdk") != "gradio":
        raise InputError(f"{clone / CARD_FILE} has no `sdk: gradio` in its front matter. A Space needs it.")
    found = (path.relative_to(clone) for pattern in APP_FILES for path in clone.glob(pattern))
    return {
        path.as_posix(): clone / path
        for path in found
        if (clone / path).is_file() and not any(part.startswith((".", "__pycache__")) for part in path.parts)
    }


def check_repo_id(repo: str) -> None:
    try:
        validate_repo_id(repo)
        if "/" not in repo:
            raise HFValidationError
    except HFValidationError as error:
        raise InputError(f"{repo!r} is not a Hub id. Write OWNER/NAME, in letters, digits, - and _.") from error


def open_repo(repo: str, kind: str, public: bool, hardware: str | None = None) -> None:
    """Create it if need be. Who can see an existing one is never changed, nor assumed."""
    if not get_token():
        raise InputError(f"Publishing {repo} needs a token that can write. Run `hf auth login`, or set HF_TOKEN.")
    hub = HfApi()
    space: dict = {"space_sdk": "gradio", "space_hardware": hardware} if kind == "space" else {}
    hub.create_repo(repo, repo_type=kind, private=not public, exist_ok=True, **space)
    if hub.repo_info(repo, repo_type=kind).private == public:
        state, remedy = ("private", "Leave out") if public else ("public", "Add")
        raise InputError(f"{repo} exists and is {state}. {remedy} --public, or change that in its settings.")


def commit(repo: str, kind: str, files: Mapping[str, Path], replaced: tuple[str, ...]) -> str:
    """One commit, so that nobody loads half of each version. Other files that match `replaced` are deleted."""
    hub = HfApi()
    old = filter_repo_objects(hub.list_repo_files(repo, repo_type=kind), allow_patterns=list(replaced))
    deletions = [CommitOperationDelete(name) for name in old if name not in files]
    additions = [CommitOperationAdd(name, path) for name, path in files.items()]
    return hub.create_commit(repo, [*deletions, *additions], repo_type=kind, commit_message="Upload with termdemo").oid


def check_readable(repo: str, read_token: str | None) -> None:
    """As the Space will ask, so that a wrong token shows now and not in its logs."""
    with hub_errors(repo):
        try:
            HfApi().auth_check(repo, token=read_token or False)
        except HfHubHTTPError as error:
            if error.response.status_code not in (401, 403, 404):
                raise
            raise InputError(
                f"The Space could not read {repo}. Put a token that can in TERMDEMO_SPACE_TOKEN, and run this again."
            ) from error


@contextmanager
def hub_errors(repo: str) -> Iterator[None]:
    try:
        yield
    except TermdemoError:
        raise
    except Exception as error:  # The client lets its transport's own errors through.
        cause = " ".join(str(getattr(error, "server_message", None) or error).split())[:200].rstrip(".")
        refused = isinstance(error, HfHubHTTPError) and error.response.status_code in (401, 403)
        remedy = "Run `hf auth login` with a token that can write there." if refused else "Run this again to finish."
        raise TermdemoError(f"{repo} could not be published: {cause or type(error).__name__}. {remedy}") from error
