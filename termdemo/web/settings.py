"""What the owner of a served app can change. Each field is a flag of `termdemo serve` and an environment variable."""

import math
import os
from dataclasses import dataclass, field, fields
from typing import Any, Self

from termdemo.errors import InputError


def setting(default: Any, meaning: str) -> Any:
    return field(default=default, metadata={"meaning": meaning})


def variable_of(name: str) -> str:
    return f"TERMDEMO_{name.upper()}"


def flag_of(name: str) -> str:
    return "--" + name.replace("_", "-")


@dataclass(frozen=True)
class ServerSettings:
    host: str = setting("", "address to listen on, such as 0.0.0.0 for every network; else loopback, but for a Space")
    port: int = setting(0, "port to listen on; else the first free one from 7860")
    login: str = field(default="", repr=False, metadata={"meaning": "NAME:PASSWORD that visitors must give"})
    most_megabytes: float = setting(500.0, "largest upload")
    most_seconds: float = setting(7200.0, "longest recording")
    most_characters: int = setting(20_000, "longest text or context")
    most_waiting: int = setting(32, "most requests waiting in the queue")
    most_streams: int = setting(8, "most live streams at once")
    idle_seconds: float = setting(60.0, "silence from a client after which its live stream is freed")
    keep_seconds: float = setting(3600.0, "age at which uploads and downloads are deleted")
    gpu_seconds: int = setting(60, "on ZeroGPU, the GPU time asked for each recording")

    def __post_init__(self) -> None:
        if not 0 <= self.port < 2**16:
            raise refusal("port", self.port, "a port from 1 to 65535")
        for name, value in vars(self).items():
            if name not in ("host", "port", "login") and not 0 < value < math.inf:
                raise refusal(name, value, "a number above 0")
        if self.login and not all(self.login.partition(":")):
            raise InputError(f"{flag_of('login')} or {variable_of('login')} must have the form NAME:PASSWORD.")

    @property
    def most_bytes(self) -> int:
        return int(self.most_megabytes * 2**20)

    @classmethod
    def read(cls, **flags: Any) -> Self:
        """Flags come first, then the environment, then the defaults."""
        values: dict[str, Any] = {"host": "0.0.0.0"} if os.environ.get("SPACE_ID") else {}
        kinds: dict[str, Any] = {each.name: type(each.default) for each in fields(cls)}
        for name, kind in kinds.items():
            given = flags.get(name)
            if (given := os.environ.get(variable_of(name), "") if given is None else given) != "":
                try:
                    values[name] = kind(given)
                except ValueError:
                    raise refusal(name, given, "a whole number" if kind is int else "a number") from None
        return cls(**values)


def refusal(name: str, value: Any, wanted: str) -> InputError:
    return InputError(f"{flag_of(name)} or {variable_of(name)} is {value!r}: give {wanted}.")
