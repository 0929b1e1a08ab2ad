"""Write docs/cli.md from the texts that `--help` shows. Run: python docs/make_cli.py"""

import inspect
from collections.abc import Iterator
from enum import StrEnum
from pathlib import Path
from typing import Any

import typer

from fpig.cli.main import app
from fpig.cli.options import READING

INTRODUCTION = """\
# Command reference

This page is generated from `--help`: run `python docs/make_cli.py` after changing a command.

Results go to standard output; notes, warnings and progress go to standard error. The exit status
is 1 for a fault in the input, 2 for a wrong command line and 130 after Ctrl-C.
"""


def render() -> str:
    commands = list(_commands("fpig", typer.main.get_command(app)))
    parts = [INTRODUCTION, "| Command | Purpose |\n|---|---|"]
    for name, command in commands:
        purpose = inspect.cleandoc(command.help).split("\n\n")[0]
        parts[-1] += f"\n| [`{name}`](#{name.replace(' ', '-')}) | {_cell(purpose)} |"
    parts[-1] += "\n"
    parts += [_section(name, command) for name, command in commands]
    shared = [option for option in dict(commands)["fpig cluster"].params if option.name in READING]
    parts += ["## Reading options\n", "See [Files](files.md) for how tables are read.\n"]
    return "\n".join([*parts, _table(shared)])


def _commands(name: str, command: Any) -> Iterator[tuple[str, Any]]:
    if not hasattr(command, "commands"):
        yield name, command
        return
    for word, child in command.commands.items():
        yield from _commands(f"{name} {word}", child)


def _section(name: str, command: Any) -> str:
    reads = set(READING) <= {option.name for option in command.params}
    own = [option for option in command.params if not (reads and option.name in READING)]
    arguments = [_spelling(option) for option in own if option.param_type_name == "argument"]
    parts = [f"## {name}\n", f"`{' '.join([name, *arguments])} [OPTIONS]`\n"]
    for paragraph in inspect.cleandoc(command.help).split("\n\n"):
        verbatim = paragraph.startswith("\b")
        parts.append(f"```text{paragraph[1:]}\n```\n" if verbatim else f"{paragraph}\n")
    parts.append(_table(own))
    if reads:
        parts.append("It also takes the [reading options](#reading-options).\n")
    return "\n".join(parts)


def _table(options: list[Any]) -> str:
    rows = ["| Argument | Meaning |", "|---|---|"]
    for option in options:
        meaning = option.help or ""
        if option.required and option.param_type_name == "option":
            meaning += " Required."
        elif option.default is not None and not isinstance(option.default, bool):
            meaning += f" Default: {option.default}."
        rows.append(f"| `{_cell(_spelling(option))}` | {_cell(meaning)} |")
    return "\n".join(rows) + "\n"


def _spelling(option: Any) -> str:
    if option.param_type_name == "argument":
        return option.metavar or option.name.upper()
    choices = "|".join(type(option.default)) if isinstance(option.default, StrEnum) else ""
    value = "" if option.is_flag else option.metavar or choices or option.name.upper()
    return f"{', '.join(sorted(option.opts, key=len) + option.secondary_opts)} {value}".strip()


def _cell(text: str) -> str:
    return " ".join(text.split()).replace("|", "\\|")


if __name__ == "__main__":
    Path(__file__).with_name("cli.md").write_text(render(), encoding="utf-8")
