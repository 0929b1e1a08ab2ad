"""A segment's inverted index: for each position and pair token, the rows that hold it."""

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from fpig.index.scales import Scales
from fpig.index.values import Values
from fpig.pairs.tokens import Tokeniser

_SCHEMA = pa.schema([pa.field("posting", pa.int64(), nullable=False)])


def invert(tokens: np.ndarray) -> np.ndarray:
    """Return `token * rows + row` for each row's token at one position, ascending."""
    # A position's tokens and a segment's rows are few enough for 32 bits, which sort fastest.
    least, rows = int(tokens.min()), len(tokens)
    keys = (tokens - least).astype(np.uint32) * np.uint32(rows) + np.arange(rows, dtype=np.uint32)
    keys.sort()
    return keys + np.int64(least * rows)


def encode_postings(scales: Scales, values: Values) -> bytes:
    """Return a Parquet file with a row group of postings, as differences, for each position."""
    bins, sink = scales.bins(values), pa.BufferOutputStream()
    with pq.ParquetWriter(
        sink,
        _SCHEMA,
        use_dictionary=False,
        column_encoding="DELTA_BINARY_PACKED",
        compression="none",
        write_statistics=False,
    ) as writer:
        for tokens in scales.tokeniser.tokens(bins):
            writer.write_table(pa.table([invert(tokens)], schema=_SCHEMA), len(tokens))
    return sink.getvalue().to_pybytes()


class Postings:
    """Encoded postings, each position decoded when it is first needed."""

    def __init__(self, encoded: bytes, tokeniser: Tokeniser) -> None:
        self._encoded = encoded
        self._tokeniser = tokeniser
        self._decoded: dict[int, np.ndarray] = {}

    def at(self, position: int) -> np.ndarray:
        if position not in self._decoded:
            file = pq.ParquetFile(pa.BufferReader(self._encoded))
            self._decoded[position] = file.read_row_group(position, use_threads=False)[0].to_numpy()
        return self._decoded[position]

    def rows(self, position: int, bins: np.ndarray) -> np.ndarray:
        """Return, ascending, the rows whose pair at `position` has the bins of one given row."""
        postings = self.at(position)
        first = int(self._tokeniser.tokens(bins)[position, 0]) * len(postings)
        start, stop = np.searchsorted(postings, [first, first + len(postings)])
        return postings[start:stop] - first
