"""Contact sheets of image search results and of clusters."""

import os
from pathlib import Path
from typing import Any

import pandas as pd

from fpig.images import ImageIndex
from fpig.images.batch import data_uri
from fpig.images.features import read_small, thumbnail
from fpig.reports.page import write_page

_MOST_IN_A_CLUSTER = 60


def write_search_sheet(
    index: ImageIndex, query: Path, hits: pd.DataFrame, path: str | os.PathLike[str]
) -> None:
    """Show a query picture and its hits, from the index's own thumbnails."""
    files = hits["file"].tolist()
    tiles = [
        _tile(file, picture, f"distance {distance:.2f}")
        for file, picture, distance in zip(
            files, index.thumbnails(files), hits["distance"], strict=True
        )
    ]
    groups = [
        {"title": "Query", "note": "", "tiles": [_tile(str(query), thumbnail(read_small(query)))]},
        {"title": "Most alike", "note": f"{len(tiles)} of {len(index):,} images.", "tiles": tiles},
    ]
    write_page(path, "images.html", heading=f"Images like {query.name}", groups=groups)


def write_cluster_sheet(clusters: pd.DataFrame, path: str | os.PathLike[str]) -> None:
    """Show the result of `cluster_images`: each cluster's pictures, the most typical first."""
    groups = []
    for cluster, members in clusters.groupby("cluster"):
        files = members.nsmallest(_MOST_IN_A_CLUSTER, "distance")["file"]
        shown = (
            "most typical first"
            if len(files) == len(members)
            else f"the {len(files)} most typical shown"
        )
        groups.append(
            {
                "title": f"Cluster {cluster}",
                "note": f"{len(members):,} of {len(clusters):,} images, {shown}.",
                "tiles": [_tile(file, thumbnail(read_small(file))) for file in files],
            }
        )
    write_page(path, "images.html", heading="Image clusters", groups=groups)


def write_duplicates_sheet(copies: pd.DataFrame, path: str | os.PathLike[str]) -> None:
    """Show the result of `find_duplicates`."""
    groups = [
        {
            "title": f"Group {group}",
            "note": f"{len(members):,} files, the largest first.",
            "tiles": [
                _tile(file, thumbnail(read_small(file)), f"{size:,} bytes")
                for _, file, size in members[:_MOST_IN_A_CLUSTER].itertuples(index=False)
            ],
        }
        for group, members in copies.groupby("group")
    ]
    write_page(path, "images.html", heading="Copies" if groups else "No copies", groups=groups)


def _tile(file: str, picture: bytes, note: str = "") -> dict[str, Any]:
    return {"file": file, "name": Path(file).name, "source": data_uri(picture), "note": note}
