"""Parquet and NumPy files, whose columns have types already."""

import copy
from collections.abc import Iterator
from pathlib import Path
from tokenize import TokenError

import numpy as np
import pyarrow as pa
import pyarrow.dataset
import pyarrow.parquet

from fpig.errors import InputError
from fpig.table.formats.source import Batch, Source, numbered_table
from fpig.table.formats.streams import open_bytes
from fpig.table.frames import check_width

_BATCH_CELLS = 1_000_000


class Parquet(Source):
    """One file, or a folder of them as Spark and Dask write it, with `key=value` sub-folders."""

    def __init__(self, path: Path) -> None:
        self.notes = []
        self.files: list[tuple[Path, dict]] = [(path, {})]
        if path.is_dir():
            names = sorted(map(str, path.rglob("*.parquet")), key=lambda name: (len(name), name))
            if not names:
                raise InputError("it is a folder, and holds no .parquet files.")
            folder = pyarrow.dataset.dataset(
                names, partitioning="hive", partition_base_dir=str(path)
            )
            self.schema = folder.schema
            self.files = [
                (Path(part.path), pyarrow.dataset.get_partition_keys(part.partition_expression))
                for part in folder.get_fragments()
            ]
        else:
            self.schema = _open(path).schema_arrow
        self.header, self.width = self.schema.names, len(self.schema)
        self.row_labels = tuple(name for name in self.header if name.startswith("__index_level_"))
        self.groups = []  # The file, the row group and the rows of each part.
        for at, (file, _) in enumerate(self.files):
            facts = _open(file).metadata
            groups = range(facts.num_row_groups)
            self.groups += [(at, group, facts.row_group(group).num_rows) for group in groups]
        self.size = 10 * self.width * sum(rows for *_, rows in self.groups)

    def batches(self) -> Iterator[Batch]:
        done, total = 0, sum(rows for *_, rows in self.groups)
        opened = -1
        for at, group, _ in self.groups:
            path, keys = self.files[at]
            if at != opened:
                opened, file = at, _open(path)
            for batch in file.iter_batches(max(1000, _BATCH_CELLS // self.width), [group]):
                table = pa.Table.from_batches([batch])
                for name, value in keys.items():
                    if name not in table.column_names:
                        table = table.append_column(name, pa.repeat(value, len(table)))
                if table.column_names != self.header:
                    if set(table.column_names) != set(self.schema.names):
                        raise InputError(f"{path.name} has other columns than the first file.")
                    table = table.select(self.header)
                done += len(table)
                yield table.cast(self.schema), done / total

    def pieces(self, size: int) -> list[Source]:
        pieces: list[Source] = []
        filled = size
        for group in self.groups:
            if filled >= size:
                piece, filled = copy.copy(self), 0
                piece.groups = []
                pieces.append(piece)
            piece.groups.append(group)
            filled += 10 * self.width * group[2]
        return pieces


def _open(path: Path) -> pyarrow.parquet.ParquetFile:
    return pyarrow.parquet.ParquetFile(open_bytes(path), buffer_size=1 << 16, pre_buffer=False)


class Npy(Source):
    """A 1-D, 2-D or structured array, mapped into memory."""

    def __init__(self, path: Path) -> None:
        self.notes = []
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

    def batches(self) -> Iterator[Batch]:
        step = max(1000, _BATCH_CELLS // max(1, self.width))
        for start in range(0, len(self.array), step):
            rows = self.array[start : start + step]
            columns = [rows[name] for name in self.header] if self.header else rows.T
            arrays = [pa.array(column.astype(column.dtype.newbyteorder("="))) for column in columns]
            yield numbered_table(arrays), (start + len(rows)) / len(self.array)
