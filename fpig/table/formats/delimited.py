"""CSV, TSV and their kin."""

import codecs
import copy
import csv
import io
from collections.abc import Iterable, Iterator
from itertools import islice, pairwise
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.csv

from fpig.errors import InputError
from fpig.table.formats import streams
from fpig.table.formats.blocks import row_blocks
from fpig.table.formats.dialect import Dialect, find_dialect
from fpig.table.formats.source import ReadOptions, Source, parse_ahead, text_table
from fpig.table.frames import check_width
from fpig.table.layout.header import HEAD_ROWS, find_layout
from fpig.table.layout.rows import Batch, Ragged

_HEAD_CHARACTERS = 1 << 20
_FIRST_BLOCK, _BLOCK = 1 << 17, 1 << 22
_BLOCK_LINES = 512
_USUAL_COMPRESSION = 8
_TAIL_BYTES = 1 << 15

_Line = tuple[list[str], int, bool]
"""A row's cells, its line's number, and whether a blank line comes before it."""


class Delimited(Source):
    """Parsed in blocks, by Arrow where their rows are regular and otherwise by `csv`.

    If a block fails both, the file is read from its start, which alone gives the fault's line
    or shows that the block was only cut in the wrong place.
    """

    laid_out = True

    def __init__(self, path: Path, options: ReadOptions) -> None:
        self.path, self.stored_bytes = path, path.stat().st_size
        self.span: tuple[int, int] | None = None
        self.encoding = options.encoding or streams.text_encoding(path)
        self.size = self.stored_bytes * (_USUAL_COMPRESSION if streams.compression(path) else 1)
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
        first = layout.names or rows[layout.start]
        body = list(filter(None, rows[max(layout.end, layout.start + 1) :]))
        # R's write.table gives the column of row names no name at all.
        if len(body) > 1 and all(len(row) == len(first) + 1 and row[-1] for row in body):
            first = ["", *first]
        self.header = first if layout.names else None
        self.width = len(first)
        self.skipped_lines = ends[layout.end]
        self.notes, self.left_out = layout.notes(), layout.left_out(rows)

    def batches(self) -> Iterator[Batch]:
        delivered = 0
        try:
            for batch in self._block_batches():
                delivered += len(batch.cells)
                yield batch
        except (InputError, UnicodeError):
            file = self._open()
            rows = islice(self._rows(self._lines(file), self.skipped_lines), delivered, None)
            while some := list(islice(rows, max(100, 500_000 // self.width))):
                yield self._batch(some, _share(file))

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
            yield from parse_ahead(lambda block: self._parse(*block), blocks)

    def _blocks(self, stream: pa.NativeFile, size: int) -> Iterator[bytes]:
        first = max(_FIRST_BLOCK, (self.skipped_lines + 64) * self.longest_line)
        return row_blocks(stream, first, size, self.dialect.quoted)

    def _parse(self, number: int, block: bytes, share: float) -> Batch:
        skipped = 0 if number else self.skipped_lines
        block = block if block[-1] in b"\r\n" else block + b"\n"
        table = self._parse_regular(block, skipped)
        if table is not None:
            return Batch(table, share, _after_blank_lines(block, len(table)))
        rows = list(self._rows(io.StringIO(block.decode("utf-8-sig"), newline=""), skipped))
        if any(len(cells) > self.width for cells, *_ in rows):
            raise InputError("A row is too long, and only a reading from the start gives its line.")
        return self._batch(rows, share)

    def _parse_regular(self, block: bytes, skipped: int) -> pa.Table | None:
        if not isinstance(self.dialect, Dialect) or self.dialect.padded:
            return None
        # Arrow lets a quote that is never closed swallow lines, and drops one amid a cell.
        if self.dialect.quoted and not _quotes_enclose_cells(block, self.delimiter):
            return None
        names = [str(position) for position in range(self.width)]
        try:
            return pyarrow.csv.read_csv(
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
                    newlines_in_values=True,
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

    def _rows(self, lines: Iterable[str], skipped: int) -> Iterator[_Line]:
        reader = self.dialect.reader(islice(lines, skipped, None))
        line, follows_blank = skipped + 1, False
        try:
            for row in reader:
                is_blank = len(row) <= 1 < self.width and not "".join(row).strip()
                if len(row) > self.width and not "".join(row[self.width :]).strip():
                    row = row[: self.width]
                if not is_blank:
                    yield row or [""], line, follows_blank
                line, follows_blank = skipped + reader.line_num + 1, is_blank
        except csv.Error as error:
            raise InputError(
                f"a quote in the row at {self._place(line)} is not closed at the end of its cell "
                f'({error}). Inside a quoted cell, write a quote as "", not as " or \\".'
            ) from error

    def _batch(self, lines: list[_Line], share: float) -> Batch:
        rows, ragged, last = [], [], self.width - 1
        for at, (row, line, _) in enumerate(lines):
            if len(row) != self.width:
                ragged.append(Ragged(at, len(row), self._place(line)))
                row = [*(row + [""] * last)[:last], self.delimiter.join(row[last:])]
            rows.append(row)
        after_blank = [at for at, (*_, follows_blank) in enumerate(lines) if follows_blank]
        return Batch(text_table(rows, self.width), share, after_blank, ragged)

    def _place(self, line: int) -> str:
        after = f" after byte {self.span[0]:,}" if self.span and self.span[0] else ""
        return f"line {line:,}{after}"


def _quotes_enclose_cells(block: bytes, delimiter: str) -> bool:
    """Say whether each quote opens a cell, closes one, or is doubled. The block ends a line."""
    if b'"' not in block:
        return True
    content = np.frombuffer(block.removeprefix(codecs.BOM_UTF8), np.uint8)
    quotes = np.flatnonzero(content == ord('"'))
    is_edge = np.zeros(256, bool)
    is_edge[list(f'"\r\n{delimiter}'.encode())] = True
    opens, closes = is_edge[content[quotes[::2] - 1]], is_edge[content[quotes[1::2] + 1]]
    return bool(len(opens) == len(closes) and opens.all() and closes.all())


def _after_blank_lines(block: bytes, n_rows: int) -> list[int]:
    """Return which of a block's last rows follow a blank line, if each of them is one line."""
    rows, row = [], n_rows
    for line in reversed(block[-_TAIL_BYTES:].splitlines()[1:]):
        if line:
            row -= 1
        elif 0 <= row < n_rows:
            rows.append(row)
    return rows


def _share(file: pa.NativeFile) -> float:
    try:
        return file.tell() / max(1, file.size())
    except (ValueError, OSError):  # Closed, having been read to its end.
        return 1.0
