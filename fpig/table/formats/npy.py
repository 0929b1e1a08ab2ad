"""NumPy's .npy files."""

from collections.abc import Iterator
from pathlib import Path
from tokenize import TokenError

import numpy as np
import pyarrow as pa

from fpig.errors import InputError
from fpig.table.formats.source import Source, numbered_table
from fpig.table.frames import check_width
from fpig.table.layout.rows import Batch

_BATCH_CELLS = 1_000_000


class Npy(Source):
    """A 1-D, 2-D or structured array, mapped into memory."""

    def __init__(self, path: Path) -> None:
        self.notes, self.left_out = [], []
        try:
            array = np.load(path, mmap_mode="r", allow_pickle=False)
        except (ValueError, EOFError, SyntaxError, TokenError) as error:
            raise InputError(
                f"it is damaged or holds Python objects, which fpig never loads ({error})."
            ) from error
        names = array.dtype.names
        if array.ndim not in ((1,) if names else (1, 2)):
            raise InputError(f"it holds a {array.ndim}-D array, not a table.")
        self.array = array if names or array.ndim == 2 else array[:, None]
        self.header = list(names) if names else None
        self.width, self.size = len(names) if names else self.array.shape[1], array.nbytes
        check_width(self.width)
        self.stored_bytes = path.stat().st_size

    def batches(self) -> Iterator[Batch]:
        step = max(1000, _BATCH_CELLS // max(1, self.width))
        for start in range(0, len(self.array), step):
            rows = self.array[start : start + step]
            columns = [rows[name] for name in self.header] if self.header else rows.T
            arrays = [pa.array(column.astype(column.dtype.newbyteorder("="))) for column in columns]
            yield Batch(numbered_table(arrays), (start + len(rows)) / len(self.array))
