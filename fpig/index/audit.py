"""Proving an index's postings from its rows, and its graph's counts from its postings."""

import numpy as np

from fpig.index.catalogue import Catalogue
from fpig.index.ids import IdFinder
from fpig.index.ranges import Ranges
from fpig.index.stored_model import read_counts, read_labeller
from fpig.index.view import Contents
from fpig.pairs.counts import GraphCounts
from fpig.pairs.postings import Postings, encode_postings
from fpig.pairs.tokens import chain_windows
from fpig.store.connection import damaged
from fpig.store.file import Transaction
from fpig.table.coercion import coerced


def audit(tx: Transaction) -> None:
    """Derive everything again, a segment at a time, and raise `StoreError` if any differs."""
    ranges, labeller, left = Ranges.read(tx), read_labeller(tx), read_counts(tx)
    binning, n_columns = labeller.binning, len(labeller.binning.columns)
    for segment in Catalogue.read(tx).segments:
        contents, live = Contents(tx, segment, ranges), segment.live(tx)
        which, rows = segment.find(tx, IdFinder(contents.ids[live]))
        if len(rows) != len(segment) or not np.array_equal(np.flatnonzero(live)[which], rows):
            raise damaged(tx.path, "its ids do not lead to their rows")
        frame, stored = coerced(ranges.schema, segment.cells(tx)), contents.postings(tx)
        fresh = Postings(encode_postings(binning.coarse_bins(frame)))
        for position in range(len(chain_windows(n_columns, 2))):
            if not all(map(np.array_equal, fresh.at(position), stored.at(position))):
                raise damaged(tx.path, "its postings do not match its rows")
        if not labeller.could_label(frame, contents.clusters):
            raise damaged(tx.path, "its clusters do not match its model")
        bins = stored.coarse_bins(n_columns)[:, live]
        left = left - GraphCounts.of(bins, contents.clusters[live], labeller.n_labels)
    if left.sizes.any() or left.nodes.any() or left.edges.any():
        raise damaged(tx.path, "its graph's counts do not match its postings")
