"""Finds the commands, gives each of them `--config`, and turns refusals into messages."""

import atexit
import gc
import io
import os
import sys
from functools import cached_property
from typing import TYPE_CHECKING, Any

import click

from pipserver.discovery import modules_in
from pipserver.errors import Refusal

if TYPE_CHECKING:
    from pipserver.config import Settings
    from pipserver.db.database import Database


def settings() -> "Settings":
    from pipserver.config import load_settings

    kept = click.get_current_context().meta
    if "settings" not in kept:
        kept["settings"] = load_settings(kept.get("config"))
    return kept["settings"]


def database() -> "Database":
    """Created or upgraded if need be, and closed when the command ends."""
    from pipserver.db.migrating import open_database

    context = click.get_current_context()
    if "database" not in context.meta:
        context.meta["database"] = open_database(settings().database_url)
        context.call_on_close(context.meta["database"].close)
    return context.meta["database"]


def database_as_it_is() -> "Database":
    """For commands that must change nothing: one that an earlier release left is not upgraded."""
    from pipserver.db.database import connect
    from pipserver.db.migrating import stored_format

    db = connect(settings().database_url)
    click.get_current_context().call_on_close(db.close)
    return db if stored_format(db) else database()


def fitted_database() -> "Database":
    """For commands that show or move figures. No server may have run since an upgrade, to take up its method."""
    from pipserver.fitting.refitting import take_up_method

    take_up_method(database(), settings().assumed_sigma_l2)
    return database()


def _note_config(context: click.Context, _: click.Parameter, path: str | None) -> None:
    if path:
        context.meta["config"] = path


_config_option = click.option(
    "--config",
    metavar="FILE",
    expose_value=False,
    is_eager=True,
    callback=_note_config,
    help="Read settings from FILE.",
)


def _below(command: click.Command) -> list[click.Command]:
    children = command.commands.values() if isinstance(command, click.Group) else []
    return [found for child in children for found in (child, *_below(child))]


class Commands(click.Group):
    @cached_property
    def found(self) -> dict[str | None, click.Command]:
        modules = modules_in("pipserver.cli")
        every = {value for module in modules for value in vars(module).values() if isinstance(value, click.Command)}
        nested = {child for command in every for child in _below(command)}
        for command in (every | nested) - {self}:
            _config_option(command)
        return {command.name: command for command in every - nested - {self}}

    def main(self, *args: Any, **options: Any) -> Any:
        # Redirected output on Windows gets the local code page, which lacks σ and most people's names.
        for stream in (sys.stdout, sys.stderr):
            if isinstance(stream, io.TextIOWrapper):
                stream.reconfigure(encoding="utf-8", errors="backslashreplace")
        os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # the matrices are small, and the other cores have work
        gc.set_threshold(200_000)  # loading the libraries makes about that many objects, and no garbage
        atexit.register(gc.freeze)  # or Python searches every library for garbage before it ends, for 60 ms
        return super().main(*args, **options)

    def list_commands(self, ctx: click.Context) -> list[str]:
        return sorted(map(str, self.found))

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        return self.found.get(cmd_name)

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            raise  # click ends quietly when the reader of a pipe has had enough
        except OSError as fault:
            cause = f"{fault.filename}: {fault.strerror}." if fault.filename else str(fault)
            raise click.ClickException(cause) from fault
        except Refusal as refusal:
            raise click.ClickException(str(refusal)) from refusal


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
@_config_option
@click.version_option(package_name="pipserver")
def main() -> None:
    """Probabilistic Information Processing: analysts judge the evidence, Bayes' theorem combines it."""
