"""Checking that an index's postings, clusters and counts follow from its rows."""

import numpy as np

from fpig.index.catalogue import Catalogue
from fpig.index.editor import stored_model
from fpig.index.ids import IdFinder
from fpig.index.postings import Postings, encode_postings
from fpig.index.scales import Scales
from fpig.index.settling import without_strays
from fpig.index.view import Contents
from fpig.store.connection import damaged
from fpig.store.file import Transaction


def audit(tx: Transaction) -> None:
    """Derive everything again, a segment at a time, and raise `StoreError` if any differs."""
    scales, model = Scales.from_json(tx.get_json("scales")), stored_model(tx)
    left = model.counts_
    for segment in Catalogue.read(tx).segments:
        contents, live = Contents(tx, segment, scales), segment.live(tx)
        fresh = Postings(encode_postings(scales, contents.values), scales.tokeniser)
        for position in range(len(scales.pairs)):
            if not np.array_equal(fresh.at(position), contents.postings.at(position)):
                raise damaged(tx.path, "its postings do not match its rows")
        which, rows = segment.find(tx, IdFinder(contents.ids[live]))
        if len(rows) != len(segment) or not np.array_equal(np.flatnonzero(live)[which], rows):
            raise damaged(tx.path, "its ids do not lead to their rows")
        frame = without_strays(scales.schema, segment.live_frame(tx))
        clusters, counts = model.label_and_count(frame)
        if not np.array_equal(clusters, contents.clusters[live]):
            raise damaged(tx.path, "its clusters do not match its model")
        left = left - counts
    if left.sizes.any() or left.nodes.any() or left.edges.any():
        raise damaged(tx.path, "its graph's counts do not match its rows")
