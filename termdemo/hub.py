"""Files from the Hugging Face Hub or a folder, with errors that say what to do."""

import logging
from collections.abc import Sequence
from pathlib import Path

from huggingface_hub import HfApi, constants, get_cached_repo_tree, snapshot_download
from huggingface_hub.errors import (
    CachedRepoTreeNotFoundError,
    GatedRepoError,
    HFValidationError,
    LocalEntryNotFoundError,
    RepositoryNotFoundError,
    RevisionNotFoundError,
)

from termdemo.errors import ModelError

# No code and no pickles are ever fetched.
SAFE_FILES = ("*.json", "*.safetensors", "*.txt", "*.jinja", "*.model", "README.md")
UNUSED_FOLDERS = ("onnx/*", "openvino/*", "runs/*")
# Some set it very high to mean "no limit", but the client's transport overflows past 24 days.
constants.HF_HUB_ETAG_TIMEOUT = min(constants.HF_HUB_ETAG_TIMEOUT, 86_400)


def fetch(source: str, files: Sequence[str] = SAFE_FILES) -> Path:
    """The local folder of `source`: a folder, `org/repo` or `org/repo@revision`. Works offline once cached."""
    if (folder := Path(source).expanduser()).is_dir():
        return folder
    repo, _, revision = source.partition("@")
    try:
        return current_snapshot(repo, revision or None, files)
    except HFValidationError as error:
        raise ModelError(f"{source} is neither a folder nor a Hub id. Check the path.") from error
    except GatedRepoError as error:
        raise ModelError(f"{source} is gated. Accept its terms on the Hub, then run `hf auth login`.") from error
    except RevisionNotFoundError as error:
        raise ModelError(f"{repo} has no revision {revision!r}. Check the name after the @.") from error
    except RepositoryNotFoundError as error:
        raise ModelError(
            f"{source} is neither a folder nor on the Hub. Check the name or, if it is private, run `hf auth login`."
        ) from error
    except Exception as error:  # The client lets its transport's own errors through.
        remedy = "Unset HF_HUB_OFFLINE" if constants.HF_HUB_OFFLINE else "Check the connection and try again"
        raise ModelError(
            f"{source} could not be downloaded ({type(error).__name__}). {remedy}, or give a folder that holds it."
        ) from error


def current_snapshot(repo: str, revision: str | None, files: Sequence[str]) -> Path:
    """Asks the Hub nothing about a whole cached copy of a commit or of a pretrained model; else asks for the latest."""

    def snapshot(revision: str | None, offline: bool) -> Path:
        wanted, unused = list(files), list(UNUSED_FOLDERS)
        return Path(
            snapshot_download(
                repo, revision=revision, allow_patterns=wanted, ignore_patterns=unused, local_files_only=offline
            )
        )

    try:
        cached = snapshot(revision, offline=True)
    except LocalEntryNotFoundError:
        cached = None
    whole = cached if cached and is_listed(repo, revision) else None
    if whole and (whole.name == revision or is_pretrained(whole)):
        return whole

    hub = HfApi()
    try:  # Left to itself, the client would wait for ever on a network that drops packets.
        latest = hub.model_info(repo, revision=revision, timeout=constants.HF_HUB_ETAG_TIMEOUT).sha
    except Exception as error:
        if not cached:
            raise
        if not constants.HF_HUB_OFFLINE:
            logging.getLogger(__name__).warning(
                "%s could not be checked on the Hub (%s), so the cached copy is used.", repo, type(error).__name__
            )
        return cached
    if whole and whole.name == latest:
        return whole
    # The cache's branch moves only after the download, so a broken one leaves the old version usable offline.
    folder = snapshot(latest, offline=False)
    hub.resolve_revision(repo, revision=revision)
    return folder


def is_listed(repo: str, revision: str | None) -> bool:
    """Without the repo's list of files, the client cannot tell that a cached folder lacks some."""
    try:
        return bool(get_cached_repo_tree(repo, revision=revision))
    except CachedRepoTreeNotFoundError:
        return False


def is_pretrained(folder: Path) -> bool:
    """A transformers model. Checkpoints were fitted to its weights, so newer ones would be no gain."""
    config = folder / "config.json"
    return config.is_file() and b'"model_type"' in config.read_bytes()
