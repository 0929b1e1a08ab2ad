"""Refusing, before any work, a result that could not be written after it."""

from collections.abc import Sequence
from pathlib import Path

from fpig.errors import InputError


def check_outputs(
    inputs: Sequence[Path | str | None],
    table: Path | None = None,
    model: Path | None = None,
    page: Path | None = None,
    others: Sequence[Path] = (),
    as_json: bool = False,
) -> None:
    """Check the names of a command's outputs, and that each may take its place."""
    if "-" in (str(model), str(page)):
        raise InputError("Only -o can write to standard output. Give a file name.")
    if as_json and str(table) == "-":
        raise InputError("Only one of --json and -o - can be printed.")
    if outputs := [path for path in (table, model, page, *others) if path and str(path) != "-"]:
        _check_places(inputs, outputs, model)
    if table:
        from fpig.table.writing import output_format

        output_format(table)
    if page and page.suffix.lower() not in (".html", ".htm"):
        raise InputError(f"Cannot write {page}: a report is a web page, so end its name in .html.")


def _check_places(
    inputs: Sequence[Path | str | None], outputs: list[Path], model: Path | None
) -> None:
    from fpig.store.atomic import check_not_database, check_writable
    from fpig.store.file import file_kind

    taken = {Path(path): "an input" for path in inputs if path and str(path) != "-"}
    if "-" in map(str, inputs) and Path("/dev/stdin").is_file():
        taken[Path("/dev/stdin")] = "an input"
    for path in outputs:
        for other, role in taken.items():
            linked = path.exists() and other.exists() and path.samefile(other)
            if linked or path.resolve().is_relative_to(other.resolve()):
                raise InputError(f"Cannot write {path}: it is also {role}. Choose another name.")
        check_writable(path)
        taken[path] = "another output"
        if path != model:
            check_not_database(path)
        elif path.exists() and path.stat().st_size and file_kind(path) != "model":
            raise InputError(f"Cannot write {path}: it holds an fpig index. Choose another name.")
