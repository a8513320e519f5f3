"""S3DIS (Armeni et al. 2016), from raw annotations, from flat .npy rooms, or from Pointcept's folders."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Literal

import numpy as np

from zoo import io
from zoo.bounds import Fraction, Whole
from zoo.datasets.base import DataInfo, Dataset, Sample, Split, register_dataset
from zoo.datasets.cache import Source, cached
from zoo.datasets.folders import hold_out_sources, locate
from zoo.errors import ConfigError, DataError, suggest
from zoo.io.colors import to_bytes
from zoo.progress import log

CLASSES = (
    "ceiling", "floor", "wall", "beam", "column", "window", "door", "table", "chair", "sofa", "bookcase", "board",
    "clutter",
)  # fmt: skip
RAW, POINTCEPT, FLAT = "Area_*/*/Annotations", "Area_*/*/coord.npy", "Area_*.npy"
REMEDY = (
    "Request Stanford3dDataset_v1.2 at http://buildingparser.stanford.edu and set data.root to a folder with "
    "Area_N/<room>/Annotations/*.txt, with Area_N_<room>.npy, or with Area_N/<room>/{coord,color,segment}.npy."
)
_CONTROL = re.compile(rb"[\x00-\x08\x0b\x0c\x0e-\x1f]")


@register_dataset("s3dis", task="semantic_segmentation")
@dataclass
class S3DIS(Dataset):
    """S3DIS: 272 scanned rooms in six areas, with 13 classes.

    Attributes:
        root: The folder, in any of the three layouts.
        test_area: The area whose rooms are tested.
        test_rooms: Names such as `Area_6_office_2`, or patterns, to test instead of an area.
        val_rooms: The same, for validation. By default `val_fraction` of the other rooms, drawn by `split_seed`.
    """

    root: str = "data/s3dis"
    test_area: Literal[1, 2, 3, 4, 5, 6] = 5
    test_rooms: Sequence[str] = ()
    val_rooms: Sequence[str] = ()
    val_fraction: Fraction = 0.1
    split_seed: Whole = 0

    def __post_init__(self) -> None:
        split = f"test on {', '.join(self.test_rooms) or f'Area {self.test_area}'}"
        note = "Chosen rooms: not comparable with Area 5 or 6-fold scores." if self.test_rooms else ""
        self.info = DataInfo("S3DIS", "semantic_segmentation", CLASSES, ("color",), split=split, note=note)

    def split(self, name: str) -> Split:
        rooms = self._rooms()
        key = "data.test_rooms" if self.test_rooms else "data.test_area"
        chosen = test = _matching(rooms, self.test_rooms or [f"Area_{self.test_area}_*"], key)
        if name != "test":
            rest = [room for room in rooms if room not in test]
            val = _matching(rest, self.val_rooms, "data.val_rooms")
            val = val or hold_out_sources(rest, self.val_fraction, self.split_seed)[1]
            chosen = val if name == "val" else [room for room in rest if room not in val]
        return cached(f"Reading {name} rooms", chosen, _room, shard=1)

    def _rooms(self) -> list[Source]:
        folder, layout = locate(self.root, "S3DIS", (RAW, POINTCEPT, FLAT), REMEDY)
        rooms = []
        for path in sorted(folder.glob(layout)):
            name, files = f"{path.parents[1].name}_{path.parent.name}", [path]
            if layout == FLAT:
                name = path.stem
            elif layout == POINTCEPT:
                files += [path.with_name("color.npy"), path.with_name("segment.npy")]
            elif not (files := sorted(path.glob("[!.]*.txt"))):
                raise DataError(f"{path} holds no .txt files. Unpack the room again.")
            rooms.append(Source(name, files))
        return rooms


def _matching(rooms: Sequence[Source], patterns: Sequence[str], key: str) -> list[Source]:
    def fits(room: Source, pattern: str) -> bool:
        name, pattern = room.name.lower(), pattern.lower().replace("/", "_").removesuffix(".npy")
        return fnmatchcase(name, pattern) or fnmatchcase(name, f"area_?_{pattern}")

    for pattern in patterns:
        if not any(fits(room, pattern) for room in rooms):
            areas = ", ".join(sorted({room.name[:6] for room in rooms})) or "no area"
            hint = suggest(pattern, [r.name for r in rooms]) if "*" not in pattern else "Or list data.test_rooms."
            raise ConfigError(f"{key} asks for {pattern}, which is not among the rooms left, of {areas}. {hint}")
    return [room for room in rooms if any(fits(room, pattern) for pattern in patterns)]


def _room(source: Source) -> Sample:
    first = source.paths[0]
    if first.suffix == ".txt":
        table = np.concatenate([_annotation(path) for path in source.paths])
    else:
        try:
            table = np.column_stack([np.load(path) for path in source.paths])
        except (OSError, ValueError, EOFError) as error:
            raise DataError(f"{first}: the room's arrays can't be read together ({error}). Copy them again.") from None
    if table.shape[1] != 7 or not len(table) or not np.isfinite(table).all():
        raise DataError(f"{first} gives a table of shape {table.shape}. A room has finite rows of x y z r g b label.")
    label = np.where(np.isin(table[:, 6], (-1, 255)), -1, table[:, 6])
    if not np.isin(label, range(-1, len(CLASSES))).all():
        raise DataError(
            f"{first} has labels up to {label.max():g}. S3DIS's end at 12; for others use data=labelled_scans."
        )
    pos = table[:, :3] - table[:, :3].min(0)
    return {"pos": pos.astype(np.float32), "color": to_bytes(table[:, 3:6]), "y": label.astype(np.int8)}


def _annotation(path: Path) -> np.ndarray:
    """One object's rows, with its label. The published files have a few bytes that lost bit 0x20."""
    content = path.read_bytes()

    def repair(match: re.Match[bytes]) -> bytes:
        line = content.count(b"\n", 0, match.start()) + 1
        log.warning("%s, line %d: read the corrupt byte 0x%02x as %r.", path, line, match[0][0], chr(match[0][0] | 32))
        return bytes([match[0][0] | 0x20])

    table = io.read_table(_CONTROL.sub(repair, content, count=100), str(path))
    if table.shape[1] != 6:
        raise DataError(f"{path} has {table.shape[1]} columns. An annotation's are x y z r g b.")
    kind = path.stem.partition("_")[0].lower()
    return np.column_stack([table, np.full(len(table), CLASSES.index(kind if kind in CLASSES else "clutter"))])
