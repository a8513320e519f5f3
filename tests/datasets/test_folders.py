"""Splits of a user's folder, and the cache of parsed files."""

import os
import signal

import numpy as np
import pytest
from torch.utils.data import get_worker_info

from zoo import ZooError
from zoo.datasets.cache import Source, cache_folder, cached
from zoo.datasets.folders import scan_folder
from zoo.errors import DataError

PARSED = []


def scan(root, files, seed=0):
    for name in files:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).touch()
    folder = scan_folder(str(root), {".ply", ".obj", ".txt"}, seed, 0.2, 0.2)
    return folder.classes, {split: [source.name for source in sources] for split, sources in folder.splits.items()}


@pytest.mark.parametrize("pattern", ["{split}/{kind}/a.ply", "{kind}/{split}/a.PLY"])
def test_split_folders_are_kept(tmp_path, pattern):
    files = [pattern.format(split=split, kind=kind) for split in ("Train", "validation", "test") for kind in "xy"]
    classes, splits = scan(tmp_path, [*files, "x/._a.ply", ".hidden/a.ply", "notes.md"])
    assert classes == ["x", "y"]
    assert list(splits.values()) == [[name[:-4] for name in files[start : start + 2]] for start in (0, 2, 4)]


def test_a_missing_validation_split_comes_from_training_alone(tmp_path):
    _, splits = scan(tmp_path, [f"x/{split}/{i}.ply" for split in ("train", "test") for i in range(5)])
    assert [len(splits[split]) for split in ("train", "val", "test")] == [4, 1, 5]
    assert splits["val"][0].startswith("x/train/")


def test_list_files_as_people_save_them(tmp_path):
    (tmp_path / "Train.txt").write_bytes(b'\xef\xbb\xbf# shapes\r\nx\\a.ply\r\n\r\n"x/B"\r\n')
    (tmp_path / "my_val.txt").write_text("./y/c.ply")
    (tmp_path / "test.lst").write_text("d \n")
    _, splits = scan(tmp_path, ["x/a.ply", "x/b.ply", "y/c.ply", "y/d.ply", "y/unlisted.ply"])
    assert splits == {"train": ["x/a", "x/b"], "val": ["y/c"], "test": ["y/d"]}


@pytest.mark.parametrize(("entry", "message"), [("x/a", "also in"), ("zzz", "no such file"), ("b", "several files")])
def test_a_doubtful_list_is_refused(tmp_path, entry, message):
    (tmp_path / "train.txt").write_text("x/a")
    (tmp_path / "test.txt").write_text(entry)
    with pytest.raises(ZooError, match=message):
        scan(tmp_path, ["x/a.ply", "x/b.ply", "y/b.ply"])


def test_an_undivided_folder_is_split_by_shape_within_each_class(tmp_path):
    files = [f"{kind}/{i}.{suffix}" for kind in "xy" for i in range(10) for suffix in ("ply", "obj")]
    splits = scan(tmp_path, files)[1]
    assert sum(len(set(names)) for names in splits.values()) == 20  # no shape is in two splits
    assert [sum(name[0] == "x" for name in set(names)) for names in splits.values()] == [6, 2, 2]
    assert scan(tmp_path, files)[1] == splits != scan(tmp_path, files, seed=1)[1]


def parse(source, factor=1):
    PARSED.append(source.name)
    if not (text := source.paths[0].read_text()):
        raise DataError(f"{source.paths[0]} is empty.")
    if text == "fatal" and get_worker_info():
        os.kill(os.getpid(), signal.SIGKILL)
    return {"value": np.array([int(text) * factor])}


def read(folder, **options):
    PARSED.clear()
    split = cached(
        "Test", [Source(path.stem, [path]) for path in sorted(folder.glob("*.n"))], parse, shard=2, **options
    )
    return [int(data.value) for data in split], list(PARSED), split.fingerprint


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("ZOO_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr("torch.get_num_threads", lambda: 1)  # so that PARSED sees every call
    for number, name in enumerate("abcd"):
        (tmp_path / f"{name}.n").write_text(str(number))
    return tmp_path


def test_files_are_parsed_once_until_they_or_the_settings_change(folder):
    values, parsed, fingerprint = read(folder)
    assert (values, parsed) == ([0, 1, 2, 3], list("abcd"))
    assert read(folder) == (values, [], fingerprint)
    assert read(folder, settings={"factor": 2})[:2] == ([0, 2, 4, 6], list("abcd"))
    (folder / "d.n").write_text("30")
    assert read(folder)[:2] == ([0, 1, 2, 30], list("cd"))
    assert read(folder)[2] != fingerprint


def test_a_skipped_file_is_tried_again_when_its_permissions_change(folder):
    (folder / "c.n").write_text("")
    read(folder, skip_bad=True)
    assert read(folder, skip_bad=True)[1] == []
    (folder / "c.n").chmod(0o700)
    assert read(folder, skip_bad=True)[1] == list("cd")


def test_a_moved_dataset_keeps_its_fingerprint(folder):
    before = read(folder)[2]
    (folder / "moved").mkdir()
    for path in folder.glob("*.n"):
        path.rename(folder / "moved" / path.name)
    assert read(folder / "moved")[2] == before


def test_a_failed_build_resumes(folder):
    (folder / "c.n").write_text("")
    with pytest.raises(ZooError, match=r"c\.n is empty"):
        read(folder)
    assert len(list(cache_folder().iterdir())) == 1
    assert read(folder, skip_bad=True)[0] == [0, 1, 3]
    (folder / "c.n").write_text("7")
    assert read(folder)[:2] == ([0, 1, 7, 3], list("cd"))


def test_workers_build_the_same_cache(folder, monkeypatch):
    monkeypatch.setattr("torch.get_num_threads", lambda: 2)
    assert read(folder)[:2] == ([0, 1, 2, 3], [])


def test_a_killed_builder_is_told_how_to_do_without_workers(folder, monkeypatch):
    monkeypatch.setattr("torch.get_num_threads", lambda: 2)
    (folder / "c.n").write_text("fatal")
    with pytest.raises(ZooError, match=r"worker process has ended.*OMP_NUM_THREADS=1"):
        read(folder)
