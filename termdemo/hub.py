"""Files from the Hugging Face Hub or a folder, with errors that say what to do."""

from collections.abc import Sequence
from pathlib import Path

from huggingface_hub import snapshot_download
from huggingface_hub.errors import GatedRepoError, HFValidationError, RepositoryNotFoundError, RevisionNotFoundError

from termdemo.errors import ModelError

# No code and no pickles are ever fetched.
SAFE_FILES = ("*.json", "*.safetensors", "*.txt", "*.jinja", "*.model", "README.md")
UNUSED_FOLDERS = ("onnx/*", "openvino/*", "runs/*")


def fetch(source: str, files: Sequence[str] = SAFE_FILES) -> Path:
    """The local folder of `source`: a folder, `org/repo` or `org/repo@revision`. Works offline once cached."""
    if (folder := Path(source).expanduser()).is_dir():
        return folder
    repo, _, revision = source.partition("@")
    try:
        return Path(
            snapshot_download(
                repo, revision=revision or None, allow_patterns=list(files), ignore_patterns=list(UNUSED_FOLDERS)
            )
        )
    except HFValidationError as error:
        raise ModelError(f"{source} is neither a folder nor a Hub id. Check the path.") from error
    except GatedRepoError as error:
        raise ModelError(f"{source} is gated. Accept its terms on the Hub, then run `hf auth login`.") from error
    except RevisionNotFoundError as error:
        raise ModelError(f"{repo} has no revision {revision!r}. Check the name after the @.") from error
    except RepositoryNotFoundError as error:
        raise ModelError(
            f"{source} is not on the Hub. Check the name or, if it is private, run `hf auth login`."
        ) from error
    except Exception as error:  # The client lets its transport's own errors through.
        raise ModelError(
            f"{source} could not be downloaded ({type(error).__name__}). Check the connection and try again, "
            "or give a folder that holds it."
        ) from error
