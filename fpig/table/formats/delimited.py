"""CSV, TSV and their kin."""

import copy
import csv
import io
import warnings
from collections.abc import Iterable, Iterator
from itertools import islice, pairwise
from pathlib import Path

import pyarrow as pa
import pyarrow.csv

from fpig.errors import FpigWarning, InputError
from fpig.table.formats import streams
from fpig.table.formats.blocks import row_blocks
from fpig.table.formats.dialect import find_dialect
from fpig.table.formats.layout import HEAD_ROWS, find_layout
from fpig.table.formats.source import Batch, ReadOptions, Source, text_table
from fpig.table.formats.threads import map_ahead
from fpig.table.frames import check_width

_HEAD_CHARACTERS = 1 << 20
_FIRST_BLOCK, _BLOCK = 1 << 17, 1 << 22
_BLOCK_LINES = 512
_USUAL_COMPRESSION = 8


class Delimited(Source):
    """Parsed in blocks, by Arrow where their rows are regular and otherwise by `csv`.

    If a block fails both, the file is read from its start, which alone gives the fault's line
    or shows that the block was only cut in the wrong place.
    """

    laid_out = True

    def __init__(self, path: Path, options: ReadOptions) -> None:
        self.path, self.warned = path, False
        self.span: tuple[int, int] | None = None
        self.encoding = options.encoding or streams.text_encoding(path)
        self.size = path.stat().st_size * (_USUAL_COMPRESSION if streams.compression(path) else 1)
        lines = self._first_lines(options.header or 0)
        self.dialect = find_dialect(lines, options.delimiter)
        self.delimiter = self.dialect.delimiter
        self.longest_line = max(map(len, lines))

        reader = self.dialect.reader(lines, strict=False)
        rows, ends = [], [0]
        for row in reader:
            check_width(len(row))
            rows.append(row)
            ends.append(reader.line_num)
        layout = find_layout(rows, options.header)
        first, body = rows[layout.start], list(filter(None, rows[layout.start + 1 :]))
        # R's write.table gives the column of row names no name at all.
        if len(body) > 1 and all(len(row) == len(first) + 1 and row[-1] for row in body):
            first = ["", *first]
        self.header = first if layout.named else None
        self.width = len(first)
        self.skipped_lines = ends[layout.start + layout.named]
        self.notes = layout.notes(rows)

    def batches(self) -> Iterator[Batch]:
        delivered = 0
        try:
            for table, share in self._block_batches():
                delivered += len(table)
                yield table, share
        except (InputError, UnicodeError):
            file = self._open()
            rows = islice(self._rows(self._lines(file), self.skipped_lines), delivered, None)
            while some := list(islice(rows, max(100, 500_000 // self.width))):
                yield text_table(some, self.width), _share(file)

    def pieces(self, size: int) -> list[Source] | None:
        if streams.compression(self.path) or self.encoding.lower().startswith(("utf-16", "utf-32")):
            return None
        cuts, done, total = [0], 0, self.path.stat().st_size
        with self._open() as file:
            for block in self._blocks(file, min(size, _BLOCK)):
                done += len(block)
                # The last piece stays long enough to hold any footer.
                if done - cuts[-1] >= size and total - done > size // 2:
                    cuts.append(done)
        pieces: list[Source] = []
        for span in pairwise([*cuts, total]):
            piece = copy.copy(self)
            piece.span, piece.skipped_lines = span, 0 if span[0] else self.skipped_lines
            pieces.append(piece)
        return pieces

    def _open(self) -> pa.NativeFile:
        file = streams.open_bytes(self.path)
        if self.span is None:
            return file
        with file:
            file.seek(self.span[0])
            return pa.BufferReader(file.read_buffer(self.span[1] - self.span[0]))

    def _lines(self, file: pa.NativeFile) -> Iterator[str]:
        return streams.read_lines(streams.unpacked(file, self.path), self.encoding)

    def _first_lines(self, header: int) -> list[str]:
        lines, characters = [], 0
        for line in islice(self._lines(self._open()), header + HEAD_ROWS):
            lines.append(line)
            characters += len(line)
            if characters > _HEAD_CHARACTERS and len(lines) >= header + 5:
                break
        if not any(line.strip() for line in lines):
            raise InputError("it is empty.")
        return lines

    def _block_batches(self) -> Iterator[Batch]:
        file = self._open()
        with streams.unpacked(file, self.path) as stream:
            if not self.encoding.startswith("utf-8"):
                stream = pa.transcoding_input_stream(stream, self.encoding, "utf-8")
            size = max(_BLOCK, min(_BLOCK_LINES * self.longest_line, 8 * _BLOCK))
            blocks = ((at, b, _share(file)) for at, b in enumerate(self._blocks(stream, size)))
            yield from map_ahead(lambda block: self._parse(*block), blocks)

    def _blocks(self, stream: pa.NativeFile, size: int) -> Iterator[bytes]:
        first = max(_FIRST_BLOCK, (self.skipped_lines + 64) * self.longest_line)
        return row_blocks(stream, first, size, self.dialect.quoted)

    def _parse(self, number: int, block: bytes, share: float) -> Batch:
        skipped = 0 if number else self.skipped_lines
        block = block if block[-1] in b"\r\n" else block + b"\n"
        table = None if self.dialect.padded else self._parse_regular(block, skipped)
        if table is None:
            lines = io.StringIO(block.decode("utf-8-sig"), newline="")
            table = text_table(list(self._rows(lines, skipped)), self.width)
        return table, share

    def _parse_regular(self, block: bytes, skipped: int) -> pa.Table | None:
        names = [str(position) for position in range(self.width)]
        try:
            table = pyarrow.csv.read_csv(
                pa.BufferReader(block),
                pyarrow.csv.ReadOptions(
                    column_names=names,
                    skip_rows=skipped,
                    block_size=len(block) + 1,
                    use_threads=False,
                ),
                pyarrow.csv.ParseOptions(
                    delimiter=self.delimiter,
                    quote_char=self.dialect.quoted and '"',
                    ignore_empty_lines=self.width > 1,
                ),
                pyarrow.csv.ConvertOptions(
                    column_types=dict.fromkeys(names, pa.string()),
                    null_values=[""],
                    strings_can_be_null=True,
                ),
            )
        except pa.ArrowInvalid:
            return None
        if not len(table) or b'"' not in block:
            return table
        # Arrow lets a quote that is never closed swallow the lines after it.
        lines = (block.count(b"\n") or block.count(b"\r")) - skipped
        last = table.column(-1)[-1].as_py() or ""
        return None if lines > len(table) or last.endswith(("\n", "\r")) else table

    def _rows(self, lines: Iterable[str], skipped: int) -> Iterator[list[str]]:
        reader = self.dialect.reader(islice(lines, skipped, None))
        line = skipped + 1
        after = f" after byte {self.span[0]:,}" if self.span and self.span[0] else ""
        try:
            for row in reader:
                if len(row) > self.width and "".join(row[self.width :]).strip():
                    raise InputError(
                        f"line {line:,}{after} has {len(row)} cells, but the table has "
                        f"{self.width} columns. Put quotes around a cell that holds "
                        f"{self.delimiter!r}, or set --delimiter or --header."
                    )
                blank = len(row) <= 1 < self.width and not "".join(row).strip()
                if not blank and len(row) < self.width and not self.warned:
                    self.warned = True
                    warnings.warn(
                        f"The row {self.delimiter.join(row)[:40]!r} has only {len(row)} of "
                        f"{self.width} cells. In such rows, the last columns count as missing.",
                        FpigWarning,
                        stacklevel=1,
                    )
                if not blank:
                    yield row[: self.width] + [""] * (self.width - len(row))
                line = skipped + reader.line_num + 1
        except csv.Error as error:
            raise InputError(
                f"a quote in the row at line {line:,}{after} is not closed at the end of its cell "
                f'({error}). Inside a quoted cell, write a quote as "".'
            ) from error


def _share(file: pa.NativeFile) -> float:
    try:
        return file.tell() / max(1, file.size())
    except (ValueError, OSError):  # Closed, having been read to its end.
        return 1.0
