"""ModelNet40, ShapeNetPart and S3DIS, on generated files in each layout and on real ones."""

import json
import logging

import h5py
import numpy as np
import pytest

from tests.point_files import RNG, ROOM, save_text, write_modelnet, write_s3dis
from zoo import ZooError
from zoo.datasets import DATASETS


def names(dataset, split):
    return [item.name for item in dataset.split(split).items]


@pytest.mark.parametrize("layout", ["off", "text", "hdf5"])
def test_modelnet_layouts_agree(tmp_path, layout):
    write_modelnet(tmp_path / "unpacked", layout)
    dataset = DATASETS.create("modelnet40", root=str(tmp_path))
    assert [len(names(dataset, split)) for split in ("train", "val", "test")] == [6, 2, 2]
    assert not set(names(dataset, "train")) & set(names(dataset, "val"))
    assert [dataset.info.classes[data.y] for data in dataset.split("test")] == ["bed", "night_stand"]
    data = dataset.split("test")[0]
    np.testing.assert_allclose(np.ptp(data.pos.numpy(), axis=0), [0.47, 1.88, 0.47], rtol=0.08)  # y up, unit sphere
    assert list(dataset.info.features) == ([] if layout == "hdf5" else ["normal"])
    assert "A subset: 2 of" in dataset.info.note


def test_the_validation_split_follows_its_own_seed(tmp_path):
    write_modelnet(tmp_path, "hdf5")
    drawn = [names(DATASETS.create("modelnet40", root=str(tmp_path), split_seed=seed), "val") for seed in (0, 0, 1, 2)]
    assert drawn[0] == drawn[1]
    assert len({tuple(one) for one in drawn}) > 1


def test_a_cut_hdf5_file_is_named(tmp_path):
    write_modelnet(tmp_path, "hdf5")
    path = tmp_path / "ply_data_test0.h5"
    path.write_bytes(path.read_bytes()[:3000])
    with pytest.raises(ZooError, match=r"ply_data_test0\.h5 is not a whole HDF5 file"):
        DATASETS.create("modelnet40", root=str(tmp_path))


@pytest.mark.parametrize(
    ("name", "layout"), [("modelnet40", "ply_data_"), ("shapenetpart", "train_test_split"), ("s3dis", "Annotations")]
)
def test_a_missing_dataset_says_where_to_get_it(tmp_path, name, layout):
    with pytest.raises(ZooError, match=f"data.root=.* is not a folder.*http.*{layout}"):
        DATASETS.create(name, root=str(tmp_path / "absent")).split("test")


def test_real_modelnet(real_data):
    dataset = DATASETS.create("modelnet40", root=str(real_data("modelnet40_1024")))
    train, val, test = (dataset.split(split) for split in ("train", "val", "test"))
    assert (len(train) + len(val), len(test), test[0].pos.shape) == (9843, 2468, (1024, 3))
    resampled = DATASETS.create("modelnet40", root=str(real_data("layouts") / "modelnet40_normal_resampled"))
    assert resampled.split("test")[0].normal.norm(dim=1).mean() == pytest.approx(1, abs=0.01)


@pytest.mark.parametrize("layout", ["text", "pairs", "hdf5"])
def test_shapenetpart_layouts_agree(tmp_path, layout):
    pos, parts = RNG.random((20, 3)).round(4), RNG.integers(12, 16, 20)  # a chair
    if layout == "hdf5":
        with h5py.File(tmp_path / "ply_data_val0.h5", "w") as file:
            file["data"], file["pid"], file["label"] = pos[None], np.uint8(parts[None]), np.uint8([[4]])
    else:
        (tmp_path / "train_test_split").mkdir()
        (tmp_path / "train_test_split/shuffled_val_file_list.json").write_text(json.dumps(["shape_data/03001627/a"]))
    if layout == "text":
        save_text(tmp_path / "03001627/a.txt", np.column_stack([pos, np.eye(3)[parts % 3], parts]))
    elif layout == "pairs":
        save_text(tmp_path / "03001627/points/a.pts", pos)
        (tmp_path / "03001627/points_label").mkdir()
        np.savetxt(tmp_path / "03001627/points_label/a.seg", parts - 11, fmt="%d")
    dataset = DATASETS.create("shapenetpart", root=str(tmp_path))
    (data,) = dataset.split("val")
    np.testing.assert_allclose(data.pos, pos, atol=1e-6)
    np.testing.assert_array_equal(data.y, parts)
    assert dataset.info.categories[data.category] == "Chair"
    assert ("normal" in data) == (layout == "text") == bool(dataset.info.features)


@pytest.mark.parametrize(("suffix", "categories"), [("", 16), ("_normal", 2)])
def test_real_shapenetpart(real_data, suffix, categories):
    root = real_data("layouts") / "shapenetpart" / f"shapenetcore_partanno_segmentation_benchmark_v0{suffix}"
    dataset = DATASETS.create("shapenetpart", root=str(root))
    shapes = [data for split in ("train", "val", "test") for data in dataset.split(split)]
    assert len({int(data.category) for data in shapes}) == categories
    assert all(set(data.y.tolist()) <= set(dataset.info.parts[data.category]) for data in shapes)
    assert all(len(data.pos) == len(data.y) > 400 for data in shapes)


@pytest.mark.parametrize("layout", ["raw", "flat", "pointcept"])
def test_s3dis_layouts_agree(tmp_path, layout):
    write_s3dis(tmp_path, layout)
    dataset = DATASETS.create("s3dis", root=str(tmp_path))
    assert names(dataset, "test") == ["Area_5_office_1", "Area_5_office_2"]
    rest = names(dataset, "train") + names(dataset, "val")
    assert sorted(rest) == [f"Area_{area}_office_{room}" for area in (1, 6) for room in (1, 2)]
    data = dataset.split("test")[0]
    np.testing.assert_allclose(data.pos, ROOM[:, :3] - ROOM[:, :3].min(0), atol=1e-6)
    np.testing.assert_array_equal(np.column_stack([data.color, data.y]), ROOM[:, 3:])


def test_s3dis_rooms_by_name(tmp_path):
    write_s3dis(tmp_path, "flat")
    dataset = DATASETS.create("s3dis", root=str(tmp_path), test_rooms=["Area_6_office_2"], val_rooms=["office_1"])
    assert names(dataset, "test") == ["Area_6_office_2"]
    assert names(dataset, "train") == ["Area_1_office_2", "Area_5_office_2"]
    with pytest.raises(ZooError, match=r"data\.test_area asks for Area_3"):
        DATASETS.create("s3dis", root=str(tmp_path), test_area=3).split("test")


@pytest.mark.parametrize(
    ("clean", "corrupt"), [(b"103", b"1\x103"), (b"185 187", b"185\x00187"), (b"0.26", b"0.2\x16")]
)
def test_s3dis_corrupt_bytes_are_repaired_in_memory_and_logged(tmp_path, monkeypatch, caplog, clean, corrupt):
    monkeypatch.setattr(logging.getLogger("zoo"), "propagate", True)
    path = tmp_path / "Area_5/hallway_6/Annotations/ceiling_1.txt"
    path.parent.mkdir(parents=True)
    content = b"0 0 0 1 2 3\n0.26 1 2 103 185 187\n".replace(clean, corrupt)
    path.write_bytes(content)
    data = DATASETS.create("s3dis", root=str(tmp_path)).split("test")[0]
    assert [*data.pos[1].tolist(), *data.color[1].tolist()] == pytest.approx([0.26, 1, 2, 103, 185, 187])
    assert "ceiling_1.txt, line 2" in caplog.text
    assert path.read_bytes() == content
