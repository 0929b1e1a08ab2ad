"""The `fpig` command: its sub-commands, and how faults reach the user."""

import typer

app = typer.Typer(no_args_is_help=True)


def main() -> None:
    app()
