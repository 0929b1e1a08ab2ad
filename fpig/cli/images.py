"""`fpig images`: search and cluster folders of pictures."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from fpig.cli.console import note, print_frame, print_json, progress
from fpig.cli.options import AsJson, IndexPath, Output
from fpig.cli.outputs import check_outputs
from fpig.cli.scans import exit_if_left_out, write_files_table
from fpig.cli.upkeep import add_upkeep

if TYPE_CHECKING:
    from fpig.images import ImageIndex

app = typer.Typer(
    no_args_is_help=True,
    rich_markup_mode=None,
    help="""Search and cluster folders of pictures by their colours and shapes.

    \b
    Examples:
      fpig images index photos.fpig photos/
      fpig images search photos.fpig sunset.jpg --report alike.html
      fpig images cluster photos/ --report clusters.html
    """,
)


Images = Annotated[
    list[Path], typer.Argument(metavar="FOLDER...", help="Folders of images, or image files.")
]
Model = Annotated[
    str | None,
    typer.Option(metavar="NAME", help="A pretrained network: its Hugging Face name, or folder."),
]
Sheet = Annotated[
    Path | None, typer.Option("--report", metavar="FILE.html", help="Write a contact sheet.")
]


@app.command("index")
def build(
    index: IndexPath,
    images: Images,
    model: Model = None,
    replace: Annotated[bool, typer.Option("--replace", help="Start afresh.")] = False,
) -> None:
    """Index pictures, or bring an index up to date with its folders.

    Pictures deleted from a FOLDER are dropped. The exit status is 1 if any cannot be read.

    \b
    Example:
      fpig images index photos.fpig photos/
    """
    from fpig.images import ImageIndex

    if index.exists() and not replace:
        album = ImageIndex.open(index).add(images, model=model, progress=progress)
    else:
        album = ImageIndex.create(index, images, model=model, replace=replace, progress=progress)
    note(f"{index} holds {len(album):,} images.")
    exit_if_left_out(album.unreadable)


@app.command()
def remove(index: IndexPath, images: Images) -> None:
    """Remove pictures from an index. Their files are not touched.

    \b
    Example:
      fpig images remove photos.fpig photos/2019/
    """
    album = _open(index)
    note(f"Removed {album.remove(images):,}; {index} holds {len(album):,} images.")


@app.command()
def search(
    index: IndexPath,
    image: Annotated[Path, typer.Argument(metavar="IMAGE", help="The picture to look for.")],
    k: Annotated[int, typer.Option("-k", metavar="N", min=1, help="How many to find.")] = 10,
    as_json: AsJson = False,
    output: Output = None,
    report: Sheet = None,
) -> None:
    """Find the pictures most like one.

    \b
    Example:
      fpig images search photos.fpig sunset.jpg -k 20 --report alike.html
    """
    from fpig.images import ImageIndex

    check_outputs([index, image], output, page=report, as_json=as_json)
    album = ImageIndex.open(index)
    hits = album.search(image, k)
    if report:
        from fpig.reports.images import write_search_sheet

        write_search_sheet(album, image, hits, report)
    if output:
        write_files_table(hits, output)
    if as_json:
        print_json([hits])
    elif not output:
        print_frame(hits.astype({"distance": float}).round(3))


@app.command()
def cluster(
    images: Images,
    k: Annotated[
        int | None, typer.Option("-k", metavar="N", min=1, help="Clusters. Default: automatic.")
    ] = None,
    model: Model = None,
    output: Output = None,
    report: Sheet = None,
) -> None:
    """Group pictures that look alike. The exit status is 1 if any cannot be read.

    \b
    Example:
      fpig images cluster photos/ -o clusters.csv --report clusters.html
    """
    from fpig.images import cluster_images

    check_outputs([path for path in images if not path.is_dir()], output, page=report)
    clusters = cluster_images(images, k or "auto", model=model, progress=progress)
    if report:
        from fpig.reports.images import write_cluster_sheet

        write_cluster_sheet(clusters, report)
    if output:
        write_files_table(clusters, output)
    if output or report:
        typical = clusters.sort_values("distance").groupby("cluster")["file"]
        summary = typical.agg(images="size", typical="first").reset_index()
        print_frame(summary, stderr=str(output) == "-")
    else:
        print_frame(clusters.sort_values(["cluster", "distance"]).round(3))
    exit_if_left_out(clusters.attrs["unreadable"])


@app.command()
def duplicates(
    images: Images,
    threshold: Annotated[
        float, typer.Option(metavar="T", help="How well the details must agree, at most 1.")
    ] = 0.8,
    as_json: AsJson = False,
    output: Output = None,
    report: Sheet = None,
) -> None:
    """List groups of resized, recompressed, mirrored, bordered or lightly cropped copies.

    No file is changed. The exit status is 1 if any cannot be read.

    \b
    Example:
      fpig images duplicates photos/ --report copies.html
    """
    from fpig.images import find_duplicates

    files = [path for path in images if not path.is_dir()]
    check_outputs(files, output, page=report, as_json=as_json)
    copies = find_duplicates(images, threshold, progress=progress)
    if report:
        from fpig.reports.images import write_duplicates_sheet

        write_duplicates_sheet(copies, report)
    if output:
        write_files_table(copies, output)
    if as_json:
        print_json([copies])
    elif len(copies) and not output:
        print_frame(copies)
    groups = copies["group"].nunique()
    note(f"{len(copies):,} files in {groups:,} group{'s' * (groups != 1)} of copies.")
    exit_if_left_out(copies.attrs["unreadable"])


def _open(index: Path) -> "ImageIndex":
    from fpig.images import ImageIndex

    return ImageIndex.open(index)


add_upkeep(app, "fpig images {} photos.fpig", _open)
