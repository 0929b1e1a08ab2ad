"""The inverted index: for each node of the graph, the rows that pass it.

A node is (position, coarse bin, next coarse bin), and every row passes one at each position. The
rows on an edge or a path are those on all of its nodes.
"""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from fpig.pairs.binning import COARSE_SLOTS
from fpig.pairs.tokens import chain_windows, tokenise

Node = tuple[int, int, int]
_NODES = COARSE_SLOTS**2  # At each position.
_SCHEMA = pa.schema([pa.field("posting", pa.int64(), nullable=False)])


def encode_postings(coarse_bins: np.ndarray) -> bytes:
    """Return the postings of (n_columns, n_rows) bins, as a Parquet file.

    Each position is a row group of `token × n_rows + row`, ascending and stored as differences.
    """
    n_rows, sink = coarse_bins.shape[1], pa.BufferOutputStream()
    options = {"column_encoding": "DELTA_BINARY_PACKED", "compression": "none"}
    with pq.ParquetWriter(
        sink, _SCHEMA, use_dictionary=False, write_statistics=False, **options
    ) as writer:
        for tokens in tokenise(coarse_bins, COARSE_SLOTS, 2):
            # Bytes sort by radix.
            rows = np.argsort((tokens % _NODES).astype(np.uint8), kind="stable")
            postings = tokens[rows] * np.int64(n_rows) + rows
            writer.write_table(pa.table([postings], schema=_SCHEMA), n_rows)
    return sink.getvalue().to_pybytes()


class Postings:
    """The posting lists of some rows. Each position is decoded when it is first needed."""

    def __init__(self, encoded: bytes) -> None:
        self._encoded = encoded
        self._decoded: dict[int, list[np.ndarray]] = {}

    def at(self, position: int) -> list[np.ndarray]:
        """Return the ascending rows of each node at a position, in the order of their tokens."""
        if position not in self._decoded:
            file = pq.ParquetFile(pa.BufferReader(self._encoded))
            postings = file.read_row_group(position, use_threads=False)[0].to_numpy()
            firsts = (position * _NODES + np.arange(_NODES)) * len(postings)
            lists = np.split(postings, np.searchsorted(postings, firsts[1:]))
            self._decoded[position] = [
                (own - first).astype(np.int32) for own, first in zip(lists, firsts, strict=True)
            ]
        return self._decoded[position]

    def on_node(self, node: Node) -> np.ndarray:
        position, first, second = node
        return self.at(position)[first * COARSE_SLOTS + second]

    def on_path(self, nodes: Sequence[Node]) -> np.ndarray:
        """Return, ascending, the rows that pass all of the nodes."""
        rows, *others = sorted(map(self.on_node, nodes), key=len)
        for other in others:
            rows = rows[np.isin(rows, other, kind="table")] if len(rows) else rows
        return rows

    def coarse_bins(self, n_columns: int) -> np.ndarray:
        """Return the (n_columns, n_rows) bins that the lists imply; 255 for a row in no list."""
        bins = np.full((n_columns, sum(map(len, self.at(0)))), 255, np.uint8)
        for position, (column, following) in enumerate(chain_windows(n_columns, 2)):
            for token, rows in enumerate(self.at(position)):
                bins[column, rows], bins[following, rows] = divmod(token, COARSE_SLOTS)
        return bins
