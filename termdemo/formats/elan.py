"""ELAN files, to and from tiers. Their times are whole milliseconds."""

import os
from pathlib import Path, PureWindowsPath
from urllib.parse import unquote

from pympi.Elan import Eaf

from termdemo.errors import InputError
from termdemo.formats.files import atomic_path
from termdemo.formats.tiers import Interval, Tier


def read_elan(path: Path) -> list[Tier]:
    """The top-level tiers. Dependent ones hold words, glosses or translations of those."""
    document = _open(path)
    media = _media_descriptors(document)
    tiers = []
    for name, (_, _, attributes, _) in document.tiers.items():
        if attributes.get("PARENT_REF"):
            continue
        try:
            origin = int(media[0].get("TIME_ORIGIN", 0)) if media else 0  # where ELAN's zero is in the recording
            intervals = [
                Interval((start + origin) / 1000, (end + origin) / 1000, label.strip())
                for start, end, label in document.get_annotation_data_for_tier(name)
            ]
        except (KeyError, TypeError, ValueError) as error:
            raise InputError(f"{path.name}, tier {name!r}: an annotation has no time; align it in ELAN") from error
        tiers.append(Tier(name, sorted(intervals), attributes.get("PARTICIPANT", "").strip()))
    return tiers


def linked_media(path: str | Path) -> Path | None:
    """The recording that an ELAN file links to, if it exists. None for any other kind of file."""
    path = Path(path)
    if path.suffix.lower() != ".eaf":
        return None
    for media in _media_descriptors(_open(path)):
        for url in (media.get("RELATIVE_MEDIA_URL", ""), media.get("MEDIA_URL", "")):
            link = url.removeprefix("file:").removeprefix("//")
            # ELAN does not escape its links, but other tools do. Files that were moved together end up side by side.
            for candidate in (link, unquote(link), PureWindowsPath(link).name):
                if (path.parent / candidate).is_file():
                    return (path.parent / candidate).resolve()
    return None


def write_elan(path: Path, tiers: list[Tier], media: Path | None) -> None:
    document = Eaf(author="termdemo")
    document.remove_tier("default")
    document.header.update(MEDIA_FILE="", TIME_UNITS="milliseconds")
    if media:
        media = media.resolve()
        relative = Path(os.path.relpath(media, path.resolve().parent)).as_posix()
        mime_type = Eaf.MIMES.get(media.suffix.lower().lstrip("."), "audio/*")
        document.add_linked_file(unquote(media.as_uri()), f"./{relative}", mime_type)
    for tier in tiers:
        document.add_tier(tier.name, part=tier.participant or None)
        for start, end, label in tier.intervals:
            document.add_annotation(tier.name, round(start * 1000), round(end * 1000), label)
    document.properties = [("lastUsedAnnotationId", document.maxaid)]  # ELAN numbers new annotations from here
    with atomic_path(path) as draft:
        document.to_file(draft)


def _open(path: Path) -> Eaf:
    try:
        # pympi parses with ElementTree, which never fetches a DTD or an external entity.
        return Eaf(str(path), suppress_version_warning=True)
    except OSError as error:
        raise InputError(f"{path.name}: cannot be read ({error.strerror}); check the path {path}") from error
    except Exception as error:  # pympi raises the base class
        raise InputError(f"{path.name}: not a valid ELAN file; open it in ELAN and save it again") from error


def _media_descriptors(document: Eaf) -> list[dict[str, str]]:
    """The linked media, audio before video."""
    return sorted(document.media_descriptors, key=lambda media: not media.get("MIME_TYPE", "").startswith("audio"))
