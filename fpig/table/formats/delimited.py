"""CSV, TSV and their kin."""

import copy
import csv
import warnings
from collections.abc import Iterator
from itertools import islice, pairwise
from pathlib import Path

import pyarrow as pa
import pyarrow.csv

from fpig.errors import FpigWarning, InputError
from fpig.table.formats import streams
from fpig.table.formats.dialect import find_dialect
from fpig.table.formats.layout import HEAD_ROWS, find_layout
from fpig.table.formats.source import Batch, ReadOptions, Source, text_table
from fpig.table.frames import check_width

_HEAD_CHARACTERS = 1 << 20
_BLOCK = 1 << 20
_USUAL_COMPRESSION = 8


class Delimited(Source):
    """Arrow parses the file for as long as its rows are regular.

    It can neither pad a short row nor name the line of a fault, so from the first irregular
    row on, the `csv` module takes over.
    """

    laid_out = True

    def __init__(self, path: Path, options: ReadOptions) -> None:
        self.path = path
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
        if not self.dialect.padded:
            try:
                for table, share in self._regular_batches():
                    delivered += table.num_rows
                    yield table, share
                # Arrow lets a quote that never closes swallow the rest of the file.
                last = table.columns[-1][-1].as_py() if delivered else None
                if not last or not {"\n", "\r"} & set(last):
                    return
            except (pa.ArrowInvalid, UnicodeError):
                pass
        file = self._open()
        rows = islice(self._rows(file), delivered, None)
        while some := list(islice(rows, max(100, 500_000 // self.width))):
            yield text_table(some, self.width), _share(file)

    def pieces(self, size: int) -> list[Source] | None:
        if streams.compression(self.path) or self.encoding.lower().startswith(("utf-16", "utf-32")):
            return None
        cuts, quotes, total = [0], 0, self.path.stat().st_size
        with self.path.open("rb") as file:
            while block := file.read(size):
                quotes += block.count(b'"')
                # A line end is a row's end after an even number of quotes. Should a stray quote
                # mislead this, the piece ends inside a cell, and reading it fails.
                limit = file.tell() + _BLOCK
                while (line := file.readline()) and file.tell() < limit:
                    quotes += line.count(b'"')
                    if quotes % 2 == 0:
                        break
                quotes = 0
                # The last piece stays long enough to hold any footer.
                if total - file.tell() > size // 2:
                    cuts.append(file.tell())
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

    def _regular_batches(self) -> Iterator[Batch]:
        names = [str(position) for position in range(self.width)]
        file = self._open()
        reader = pyarrow.csv.open_csv(
            streams.unpacked(file, self.path),
            pyarrow.csv.ReadOptions(
                column_names=names,
                skip_rows=self.skipped_lines,
                block_size=min(max(_BLOCK, 256 * self.longest_line), 8 * _BLOCK),
                encoding=self.encoding.removesuffix("-sig"),  # Arrow drops the mark itself.
            ),
            pyarrow.csv.ParseOptions(
                delimiter=self.delimiter,
                quote_char=self.dialect.quoted and '"',
                newlines_in_values=self.dialect.quoted,
                ignore_empty_lines=self.width > 1,
            ),
            pyarrow.csv.ConvertOptions(
                column_types=dict.fromkeys(names, pa.string()),
                null_values=[""],
                strings_can_be_null=True,
            ),
        )
        with reader:
            for batch in filter(len, reader):
                yield pa.Table.from_batches([batch]), _share(file)

    def _rows(self, file: pa.NativeFile) -> Iterator[list[str]]:
        reader = self.dialect.reader(islice(self._lines(file), self.skipped_lines, None))
        line, warned = self.skipped_lines + 1, False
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
                if not blank and len(row) < self.width and not warned:
                    warned = True
                    warnings.warn(
                        f"Line {line:,}{after} has only {len(row)} of {self.width} cells. "
                        "In such rows, the last columns count as missing.",
                        FpigWarning,
                        stacklevel=1,
                    )
                if not blank:
                    yield row[: self.width] + [""] * (self.width - len(row))
                line = self.skipped_lines + reader.line_num + 1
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
