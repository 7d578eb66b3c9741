"""The command line. Each command imports what is heavy only when it runs."""

import argparse
import os
import sys
from collections.abc import Sequence

from termdemo.commands import analyze, batch, evaluate, experiment, push, serve, text, train
from termdemo.commands.shared import report_error
from termdemo.errors import TermdemoError


def main(arguments: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(prog="termdemo", description="Is the speaker done?")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    for module in (analyze, text, serve, train, evaluate, experiment, batch, push):
        summary = (module.__doc__ or "").partition("\n")[0]
        command = commands.add_parser(module.__name__.rpartition(".")[2], help=summary, description=module.__doc__)
        module.add_arguments(command)
        command.set_defaults(run=module.run)
    args = parser.parse_args(arguments)
    try:
        return args.run(args)
    except TermdemoError as error:
        report_error(error)
        return 1
    except BrokenPipeError:  # As after `| head`. Python would complain again when it flushes at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1
    except KeyboardInterrupt:
        return 130
