"""`fpig images`: search and cluster folders of pictures."""

import json
from pathlib import Path
from typing import Annotated

import typer

from fpig.cli.console import note, print_frame, progress
from fpig.cli.options import Output
from fpig.cli.scans import check_results, exit_if_left_out, write_files_table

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

IndexPath = Annotated[Path, typer.Argument(metavar="INDEX", help="The index file.")]
Images = Annotated[
    list[Path], typer.Argument(metavar="FOLDER...", help="Folders of images, or image files.")
]
Sheet = Annotated[
    Path | None, typer.Option("--report", metavar="FILE.html", help="Write a contact sheet.")
]


@app.command("index")
def build(
    index: IndexPath,
    images: Images,
    replace: Annotated[bool, typer.Option("--replace", help="Start afresh.")] = False,
) -> None:
    """Index pictures, or add them to an index. The exit status is 1 if any cannot be read.

    \b
    Example:
      fpig images index photos.fpig photos/
    """
    from fpig.images import ImageIndex

    if index.exists() and not replace:
        album = ImageIndex.open(index).add(images, progress=progress)
    else:
        album = ImageIndex.create(index, images, replace=replace, progress=progress)
    note(f"{index} holds {len(album):,} images.")
    exit_if_left_out(album.unreadable)


@app.command()
def search(
    index: IndexPath,
    image: Annotated[Path, typer.Argument(metavar="IMAGE", help="The picture to look for.")],
    k: Annotated[int, typer.Option("-k", metavar="N", min=1, help="How many to find.")] = 10,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON.")] = False,
    output: Output = None,
    report: Sheet = None,
) -> None:
    """Find the pictures most like one.

    \b
    Example:
      fpig images search photos.fpig sunset.jpg -k 20 --report alike.html
    """
    from fpig.images import ImageIndex

    check_results([index, image], output, report)
    album = ImageIndex.open(index)
    hits = album.search(image, k)
    if report:
        from fpig.reports.images import write_search_sheet

        write_search_sheet(album, image, hits, report)
    if output:
        write_files_table(hits, output)
    if as_json:
        print(json.dumps(hits.to_dict("records"), indent=2))
    elif not output:
        print_frame(hits.astype({"distance": float}).round(3))


@app.command()
def cluster(
    images: Images,
    k: Annotated[
        int | None, typer.Option("-k", metavar="N", min=1, help="Clusters. Default: automatic.")
    ] = None,
    output: Output = None,
    report: Sheet = None,
) -> None:
    """Group pictures that look alike. The exit status is 1 if any cannot be read.

    \b
    Example:
      fpig images cluster photos/ -o clusters.csv --report clusters.html
    """
    from fpig.images import cluster_images

    check_results([path for path in images if not path.is_dir()], output, report)
    clusters = cluster_images(images, k or "auto", progress=progress)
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
