"""`fpig words`: search scanned books by typed word, without OCR."""

import json
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from fpig.cli.console import note, print_frame, progress
from fpig.cli.options import AsJson, IndexPath, Output
from fpig.cli.outputs import check_outputs
from fpig.cli.scans import exit_if_left_out, printable_name, write_files_table
from fpig.cli.upkeep import add_upkeep
from fpig.errors import InputError

if TYPE_CHECKING:
    from fpig.words import Hit, WordIndex

app = typer.Typer(
    no_args_is_help=True,
    rich_markup_mode=None,
    help="""Search scanned books by typed word, without OCR.

    \b
    Examples:
      fpig words index book.fpig scans/
      fpig words search book.fpig France --report france.html
    """,
)


class Zoning(StrEnum):
    gradient = "gradient"
    grey = "grey"


Fonts = Annotated[
    list[Path] | None,
    typer.Option("--font", metavar="FILE", help="A font like the book's type. May be repeated."),
]
Features = Annotated[
    Zoning | None,
    typer.Option(help="Default: gradient. The paper's grey zoning finds far less."),
]


@app.command("index")
def build(
    index: IndexPath,
    pages: Annotated[
        list[Path] | None,
        typer.Argument(metavar="PAGES...", help="PNG, JPEG, JPEG 2000, TIFF, PDF, or folders."),
    ] = None,
    fonts: Fonts = None,
    features: Features = None,
    replace: Annotated[bool, typer.Option("--replace", help="Start afresh.")] = False,
) -> None:
    """Index pages. On an existing index, add pages or fonts, or resume after an interruption.

    The exit status is 1 if a page cannot be read; the others are indexed.

    \b
    Examples:
      fpig words index book.fpig scans/
      fpig words index book.fpig volume2.pdf --font Fraktur.ttf
    """
    from fpig.words import WordIndex

    if index.exists() and not replace:
        book = WordIndex.open(index)
        if features and features != book.features:
            raise InputError(f"{index} has {book.features} features. Use --replace to change them.")
        book.add(pages or [], fonts, progress=progress)
    else:
        zoning: Any = (features or Zoning.gradient).value
        book = WordIndex.create(
            index, pages or [], fonts, features=zoning, replace=replace, progress=progress
        )
    fitted = f" Nearest fonts: {', '.join(book.fonts)}." if book.fonts else ""
    note(f"{index}: {len(book):,} pages, about {book.pages['words'].sum():,} words.{fitted}")
    exit_if_left_out(book.unreadable)


@app.command()
def remove(
    index: IndexPath,
    files: Annotated[
        list[Path], typer.Argument(metavar="FILE...", help="Indexed scans, or folders of them.")
    ],
    page: Annotated[
        list[int] | None,
        typer.Option(metavar="N", min=1, help="Only this page of a PDF or TIFF. Repeatable."),
    ] = None,
) -> None:
    """Remove pages from an index. Their files are not touched.

    \b
    Example:
      fpig words remove book.fpig volume2.pdf --page 1 --page 2
    """
    book = _open(index)
    note(f"Removed {book.remove(files, page or None):,}; {index} holds {len(book):,} pages.")


@app.command()
def search(
    index: IndexPath,
    text: Annotated[
        list[str] | None, typer.Argument(metavar="TEXT", help="A word or phrase.")
    ] = None,
    image: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Search for the word in this picture, or in its --box."),
    ] = None,
    box: Annotated[
        str | None,
        typer.Option(metavar="X0,Y0,X1,Y1", help="A word's place in --image, in pixels."),
    ] = None,
    page: Annotated[
        int, typer.Option(metavar="N", min=1, help="The --box's page in a PDF or TIFF.")
    ] = 1,
    k: Annotated[int, typer.Option("-k", metavar="N", min=1, help="The most hits.")] = 100,
    min_score: Annotated[
        float | None,
        typer.Option(
            metavar="S", help="Show all hits from this score (at most 1) up, good or not."
        ),
    ] = None,
    books: Annotated[
        list[str] | None,
        typer.Option("--book", metavar="NAME", help="Search only this book. Repeatable."),
    ] = None,
    as_json: AsJson = False,
    iiif: Annotated[bool, typer.Option("--iiif", help="Print IIIF Content Search JSON.")] = False,
    canvas: Annotated[
        str | None,
        typer.Option(metavar="URI", help="IIIF canvases, with {book}, {name}, {page} and such."),
    ] = None,
    output: Output = None,
    report: Annotated[
        Path | None,
        typer.Option(metavar="FILE.html", help="Write a page of snippets and highlighted scans."),
    ] = None,
) -> None:
    """Find a typed word or phrase, or the word in a picture.

    \b
    Examples:
      fpig words search book.fpig France --report france.html
      fpig words search book.fpig "droit coutumier" --json
      fpig words search book.fpig --image scans/p012.jpg --box 410,880,560,925
    """
    if bool(text) == bool(image):
        raise InputError("Give either a TEXT or an --image to search for.")
    if box and not image:
        raise InputError("--box needs the page's file: give it as --image.")
    if sum([as_json, iiif or bool(canvas), str(output) == "-"]) > 1:
        raise InputError("Only one of --json, --iiif and -o - can be printed.")
    from fpig.words import WordIndex
    from fpig.words.hits import hits_frame

    check_outputs([index, *filter(None, [image])], output, page=report)
    book = WordIndex.open(index)
    sought = image.name if image else " ".join(text or [])
    if image is None:
        hits = book.find(sought, k, min_score=min_score, book=books)
    elif box:
        hits = book.find_like(image, _corners(box), page, k, min_score=min_score, book=books)
    else:
        hits = book.find_image(image, k, min_score=min_score, book=books)
    if output:
        write_files_table(hits_frame(hits), output)
    if report or as_json or iiif or canvas:
        _publish(book, hits, sought, report, as_json, iiif or bool(canvas), canvas)
    if hits and not (as_json or iiif or canvas or output):
        frame = hits_frame(hits).round(3)
        frame["file"] = [printable_name(_short(hit.page.file)) for hit in hits]
        frame["book"] = frame["book"].map(printable_name)
        print_frame(frame.assign(sure=frame["sure"].map({True: "yes", False: "doubtful"})))
    if not hits:
        hint = " --min-score 0.4 shows the nearest." if min_score is None else ""
        note(f"No good match for {sought!r}.{hint}")
    elif not any(hit.sure for hit in hits):
        note(f"No sure match for {sought!r}: all hits are doubtful.")
    elif len(hits) == k:
        note(f"There may be more than {k:,}; raise -k to see them.")


@app.command()
def evaluate(
    folder: Annotated[Path, typer.Argument(metavar="FOLDER", help="Scans, and their words.csv.")],
    fonts: Fonts = None,
    features: Features = None,
    experiment: Annotated[
        bool, typer.Option(help="Also compare the clustering methods, as the paper does.")
    ] = True,
    as_json: AsJson = False,
    report: Annotated[
        Path | None, typer.Option(metavar="FILE.html", help="Write a page with the curves.")
    ] = None,
) -> None:
    """Score word search against a transcription, and repeat the paper's experiment.

    words.csv has a row for each word: page (the file's name), x0, y0, x1, y1, text, and box
    ("word" if the rectangle is the word's own, "line" if it is its line's).

    \b
    Example:
      fpig words evaluate scans/ --report evaluation.html
    """
    from fpig.evaluation.words import evaluate_book

    check_outputs([], page=report)
    zoning: Any = (features or Zoning.gradient).value
    result = evaluate_book(folder, fonts, zoning, experiment=experiment, progress=progress)
    if report:
        from fpig.reports.words_evaluation import write_evaluation_page

        write_evaluation_page(folder.resolve().name, result, report)
    if as_json:
        print(json.dumps(result.to_json(), indent=2))
    else:
        for title, table in result.tables().items():
            print(title)
            print_frame(table.round(3))
            print()
    exit_if_left_out(result.unreadable)


def _publish(
    book: "WordIndex",
    hits: "list[Hit]",
    sought: str,
    report: Path | None,
    as_json: bool,
    iiif: bool,
    canvas: str | None,
) -> None:
    from fpig.reports.words import hits_json, iiif_annotations, write_hits_page

    if report:
        write_hits_page(book, hits, sought, report)
    if as_json:
        print(json.dumps(hits_json(hits), indent=2))
    if iiif:
        print(json.dumps(iiif_annotations(book, hits, sought, canvas), indent=2))


def _corners(box: str) -> list[float]:
    try:
        return [float(side) for side in box.split(",")]
    except ValueError:
        raise InputError(f"--box is four numbers, such as 410,880,560,925, not {box!r}.") from None


def _short(file: str) -> str:
    """Name a file from the current folder, if it lies in there."""
    path = Path(file)
    return str(path.relative_to(Path.cwd())) if path.is_relative_to(Path.cwd()) else file


def _open(index: Path) -> "WordIndex":
    from fpig.words import WordIndex

    return WordIndex.open(index)


add_upkeep(app, "fpig words {} book.fpig", _open)
