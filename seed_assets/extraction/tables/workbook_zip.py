"""What a workbook's zip says that fastexcel does not: its size unpacked, and each sheet's reach, errors and merges."""

import re
import zipfile
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import datetime
from xml.etree import ElementTree

from seed_assets.config.settings import Limits
from seed_assets.errors import SourceError

MAX_CELLS = 50_000_000
_MAX_RATIO = 200  # real workbooks pack to between a fifth and a thirtieth
_SMALL_BYTES = 32 * 2**20
_PIECE_BYTES = 4 * 2**20
_CELL = re.compile(rb' r="([A-Z]{1,3})(\d{1,7})"')
_FAR_CELL = re.compile(rb' r="([A-Z]{2,3})\d+"[^>/]*+>')
_ERROR = re.compile(rb' t="e"[^>/]*+>(?:<f[^>]*+>(?:[^<]*+</f>)?)?<v>([^<]{1,20})</v>')
_MERGE = re.compile(rb'mergeCell ref="([A-Z]{1,3})(\d{1,7}):\1(\d{1,7})"')


@dataclass
class SheetFacts:
    """By column; rows and columns count from 0."""

    errors: dict[int, dict[int, str]] = field(default_factory=dict)
    merges: dict[int, list[range]] = field(default_factory=dict)  # cells merged downwards
    day_zero: datetime | None = None  # from which its dates count


def refuse_bomb(archive: zipfile.ZipFile, limits: Limits) -> None:
    """A workbook is read whole, so it gets less room than a file that streams."""
    unpacked = sum(member.file_size for member in archive.infolist())
    packed = sum(member.compress_size for member in archive.infolist())
    most, key = min((limits.file_bytes, "file_bytes"), (4 * limits.reply_bytes, "reply_bytes"))
    if unpacked > most:
        raise SourceError(
            f"the workbook unpacks to {unpacked:,} bytes, over its limit of {most:,}; "
            f"save it as CSV, or raise limits.{key} in settings.yaml"
        )
    if unpacked > max(_SMALL_BYTES, _MAX_RATIO * packed):
        raise SourceError(
            f"the workbook unpacks from {packed:,} to {unpacked:,} bytes, over the limit of {_MAX_RATIO} times; "
            "if it is real, save it as CSV"
        )


def sheet_facts(archive: zipfile.ZipFile) -> dict[str, SheetFacts]:
    """By sheet name; nothing for the formats that are not XLSX."""
    members = set(archive.namelist())
    if not {"xl/workbook.xml", "xl/_rels/workbook.xml.rels"} <= members:
        return {}
    relations = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
    targets = {link.get("Id"): link.get("Target", "").lstrip("/").removeprefix("xl/") for link in relations}
    facts, book = {}, ElementTree.fromstring(archive.read("xl/workbook.xml"))
    is_1904 = any(settings.get("date1904") in ("1", "true") for settings in book.iterfind("{*}workbookPr"))
    day_zero = datetime.fromisoformat("1904-01-01" if is_1904 else "1899-12-30")
    for sheet in book.iterfind(".//{*}sheet"):
        relation = next((value for key, value in sheet.items() if key.endswith("}id")), None)
        if (path := f"xl/{targets.get(relation)}") in members:
            facts[sheet.get("name", "")] = _scan(_pieces(archive, path), sheet.get("name", ""), day_zero)
    return facts


def _pieces(archive: zipfile.ZipFile, path: str) -> Iterator[bytes]:
    """Cut between rows."""
    rest = b""
    with archive.open(path) as file:
        while piece := file.read(_PIECE_BYTES):
            piece = rest + piece
            cut = piece.rfind(b"row>") + 1 or piece.rfind(b">") + 1 or len(piece)
            yield piece[:cut]
            rest = piece[cut:]
    yield rest


def _scan(pieces: Iterator[bytes], name: str, day_zero: datetime) -> SheetFacts:
    facts, height, width = SheetFacts(day_zero=day_zero), 0, 26
    for piece in pieces:
        if last := _cell_at(piece, max(piece.rfind(b"v>"), piece.rfind(b"is>"), 0)):
            height = max(height, last[0] + 1)
        width = max([width, *(_position(letters) + 1 for letters in set(_FAR_CELL.findall(piece)))])
        # fastexcel lays out the whole rectangle, and ends the process if that does not fit in memory.
        if height * width > MAX_CELLS:
            raise SourceError(
                f'sheet "{name}" reaches over {height:,} rows and {width:,} columns, past the limit of '
                f"{MAX_CELLS:,} cells; delete any stray cell far from the table, or save it as CSV"
            )
        for error in _ERROR.finditer(piece):
            if cell := _cell_at(piece, error.end()):
                facts.errors.setdefault(cell[1], {})[cell[0]] = error[1].decode(errors="replace")
        for letters, top, bottom in _MERGE.findall(piece):
            facts.merges.setdefault(_position(letters), []).append(range(int(top) - 1, int(bottom)))
    return facts


def _cell_at(piece: bytes, offset: int) -> tuple[int, int] | None:
    """The row and column of the cell whose markup holds that offset."""
    found = _CELL.match(piece, max(0, piece.rfind(b' r="', 0, offset)))
    return (int(found[2]) - 1, _position(found[1])) if found else None


def _position(letters: bytes) -> int:
    return sum((letter - 64) * 26**power for power, letter in enumerate(reversed(letters))) - 1
