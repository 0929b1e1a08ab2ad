"""Parquet files and folders."""

import copy
from collections.abc import Iterator
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.dataset
import pyarrow.parquet

from fpig.errors import InputError
from fpig.table.cells import is_text
from fpig.table.formats.source import Source, most_bytes
from fpig.table.formats.streams import open_bytes
from fpig.table.layout.rows import Batch

_BATCH_CELLS = 1_000_000
_BATCH_BYTES = 32 << 20
_PROBE_ROWS = 16
_LONG_TEXT = 100
_FREE_CELLS, _CELLS_A_BYTE = 200_000_000, 1000
# In nanoseconds, Spark's usual 9999-12-31 would wrap around to 1816.
_INT96_UNIT = "us"


class Parquet(Source):
    """One file, or a folder of them as Spark and Dask write it, with `key=value` sub-folders."""

    def __init__(self, path: Path) -> None:
        self.notes, self.left_out = [], []
        self.files, partition_fields = self._parts(path) if path.is_dir() else ([(path, {})], [])
        self.stored_bytes = sum(file.stat().st_size for file, _ in self.files)
        self.groups = []  # The file, the row group and the rows of each part.
        schemas, unpacked, self.longest = [], 0, dict[str, int]()
        for at, (name, _) in enumerate(self.files):
            file = _open(name)
            groups = list(map(file.metadata.row_group, range(file.num_row_groups)))
            self.groups += [(at, number, group.num_rows) for number, group in enumerate(groups)]
            unpacked += sum(group.total_byte_size for group in groups)
            schemas.append(file.schema_arrow)
            if set(schemas[-1].names) != set(schemas[0].names):
                raise InputError(f"{name.name} has other columns than the first file.")
        own = pa.unify_schemas(schemas, promote_options="permissive") if schemas[1:] else schemas[0]
        n_rows = sum(rows for *_, rows in self.groups)
        self._check_growth(n_rows * len(own), unpacked)
        self._find_long_texts(n_rows)
        fields = [
            *map(self._as_read, own),
            *(f for f in partition_fields if f.name not in own.names),
        ]
        self.schema = pa.schema(fields, own.metadata)
        self.header, self.width = self.schema.names, len(self.schema)
        self.row_labels = tuple(name for name in self.header if name.startswith("__index_level_"))
        self.declared = {field.name: "text" for field in fields[: len(own)] if is_text(field.type)}
        self.size = max(10 * self.width * n_rows, unpacked)

    def batches(self) -> Iterator[Batch]:
        done, total = 0, sum(rows for *_, rows in self.groups)
        opened = -1
        for at, group, rows in self.groups:
            path, keys = self.files[at]
            if at != opened:
                opened, file = at, _open(path, list(self.longest))
            for batch in file.iter_batches(self._batch_rows(file, group), [group]) if rows else ():
                table = pa.Table.from_batches([batch])
                for name, value in keys.items():
                    if name not in table.column_names:
                        table = table.append_column(name, pa.repeat(value, len(table)))
                if table.column_names != self.header:
                    table = table.select(self.header)
                done += len(table)
                yield Batch(table.cast(self.schema), done / total)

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

    def _parts(self, folder: Path) -> tuple[list[tuple[Path, dict]], list[pa.Field]]:
        """Return the files that Arrow would read, each with its keys, and the keys' fields."""
        if (folder / "_delta_log").is_dir():
            raise InputError(
                "it is a Delta Lake table, whose folder also holds rows that were deleted. "
                "Export it as plain Parquet."
            )
        names, others = list[Path](), list[Path]()
        for path in sorted(folder.rglob("*"), key=lambda path: (len(str(path)), path)):
            is_hidden = any(part[0] in "._" for part in path.relative_to(folder).parts)
            if path.is_file() and not is_hidden:
                (names if _is_parquet(path) else others).append(path)
        if not names:
            raise InputError("it is a folder, and holds no Parquet files.")
        if others:
            self.left_out.append(
                f"{len(others):,} of its files, such as {others[0].name}, are left out: "
                "they are not Parquet."
            )
        dataset = pyarrow.dataset.dataset(
            list(map(str, names)), partitioning="hive", partition_base_dir=str(folder)
        )
        files = [
            (Path(part.path), pyarrow.dataset.get_partition_keys(part.partition_expression))
            for part in dataset.get_fragments()
        ]
        keys = {key for _, keys in files for key in keys}
        return files, [field for field in dataset.schema if field.name in keys]

    def _check_growth(self, cells: int, unpacked: int) -> None:
        too_many = cells > max(_FREE_CELLS, _CELLS_A_BYTE * self.stored_bytes)
        if too_many or unpacked > most_bytes(self.stored_bytes):
            raise InputError(
                f"its {self.stored_bytes:,} bytes unpack to {cells:,} cells in {unpacked:,} bytes, "
                "past the limit for a file of that size. Drop constant columns and repeated rows."
            )

    def _find_long_texts(self, n_rows: int) -> None:
        """Note the dictionary-coded columns that would grow too much if they were spelled out."""
        if n_rows * _LONG_TEXT * 1000 < _BATCH_BYTES:
            return
        for path, _ in self.files:
            facts = _open(path).metadata
            for number, group in enumerate(map(facts.row_group, range(facts.num_row_groups))):
                coded = {
                    chunk.path_in_schema: chunk.total_uncompressed_size
                    for chunk in map(group.column, range(group.num_columns))
                    if chunk.physical_type == "BYTE_ARRAY" and chunk.has_dictionary_page
                }
                if not coded or not group.num_rows:
                    continue
                # The first row comes with the whole dictionary.
                file = _open(path, list(coded))
                first = next(file.iter_batches(1, [number], list(coded), use_threads=False))
                for name, cells in zip(first.column_names, first.columns, strict=True):
                    if name in coded and pa.types.is_dictionary(cells.type):
                        longest = pc.max(pc.binary_length(cells.dictionary)).as_py() or 0
                        grows = longest * group.num_rows > 20 * coded[name]
                        if grows and longest > _LONG_TEXT and longest * n_rows > 4 * _BATCH_BYTES:
                            self.longest[name] = max(longest, self.longest.get(name, 0))

    def _as_read(self, field: pa.Field) -> pa.Field:
        if field.name not in self.longest or pa.types.is_dictionary(field.type):
            return field
        return field.with_type(pa.dictionary(pa.int32(), field.type))

    def _batch_rows(self, file: pyarrow.parquet.ParquetFile, group: int) -> int:
        """Return how many rows take a bounded memory, also once their texts are spelled out."""
        rows = max(1000, _BATCH_CELLS // self.width)
        if any(
            column.physical_type == "BYTE_ARRAY" or column.max_repetition_level
            for column in file.schema
        ):
            first = next(file.iter_batches(_PROBE_ROWS, [group], use_threads=False))
            plain = (cells for cells in first.columns if not pa.types.is_dictionary(cells.type))
            row_bytes = sum(cells.nbytes for cells in plain) // len(first) + sum(
                self.longest.values()
            )
            rows = min(rows, _BATCH_BYTES // max(row_bytes, 1))
        return max(rows, 1)


def _is_parquet(path: Path) -> bool:
    with path.open("rb") as file:
        return path.suffix == ".parquet" or file.read(4) == b"PAR1"


def _open(path: Path, coded: list[str] | None = None) -> pyarrow.parquet.ParquetFile:
    return pyarrow.parquet.ParquetFile(
        open_bytes(path),
        buffer_size=1 << 16,
        pre_buffer=False,
        read_dictionary=coded or None,
        coerce_int96_timestamp_unit=_INT96_UNIT,
    )
