"""Serve the page and the API."""

from argparse import ArgumentParser, Namespace
from dataclasses import fields

from termdemo.web.settings import ServerSettings, flag_of, variable_of


def add_arguments(parser: ArgumentParser) -> None:
    for each in fields(ServerSettings):
        default = f"; default {each.default:g}" if each.default else ""
        parser.add_argument(
            flag_of(each.name),
            metavar="TEXT" if isinstance(each.default, str) else "N",
            help=f"{each.metadata['meaning']} ({variable_of(each.name)}{default})",
        )


def run(args: Namespace) -> int:
    settings = ServerSettings.read(**vars(args))
    from termdemo.web.server import serve

    serve(settings)
    return 0
