import json
import shutil

import numpy as np
import pytest
from PIL import Image

from tests.view_files import annotate, box, save_cads, save_image
from zoo import io
from zoo.datasets import DATASETS
from zoo.datasets.multiview import every_view
from zoo.datasets.rays import Camera, Scene
from zoo.errors import DataError


def samples(split):
    return [item.load(split.rng(index)) for index, item in enumerate(split.items)]


def names(split):
    return [item.name for item in split.items]


def sides(grid):
    return (np.ptp(np.argwhere(grid), axis=0) + 1).tolist()


@pytest.mark.parametrize(("up", "extents"), [("z", (100, 100, 400)), ("y", (1, 4, 1))])
def test_a_folder_of_meshes_becomes_upright_views_and_grids(tmp_path, caplog, up, extents):
    for number in range(5):
        io.write_mesh(tmp_path / f"pillar/{number}.obj", box(*extents))
    (tmp_path / "pillar/broken.off").write_text("OFF\n3 1 0\n0 0 0\n")
    data = DATASETS.create("mesh_views", root=str(tmp_path), up=up, views=3, scored_views=2)
    train, val, test = map(data.split, ("train", "val", "test"))
    assert "broken" in caplog.text and data.info.categories == ["pillar"]
    shapes = [{name.split("#")[0] for name in names(split)} for split in (train, val, test)]
    assert sum(map(len, shapes)) == len(set.union(*shapes)) == 5
    assert (len(val), len(test)) == (2 * len(shapes[1]), 2 * len(shapes[2]))
    views = list(every_view(train.items[0]))
    assert len({view["image"].tobytes() for view in views}) == 3
    for view in views:
        height, width = np.ptp(np.argwhere(view["image"][..., 3]), axis=0)
        assert height > 2 * width and sides(view["grid"]) == [32 * side // max(extents) for side in extents]


@pytest.mark.parametrize("apart", [False, True])
def test_own_pictures_find_their_shapes(tmp_path, caplog, apart):
    shapes, pictures = tmp_path / "shapes", tmp_path / ("pictures" if apart else "shapes")
    io.write_mesh(shapes / "train/a.stl", box(4, 2, 1))
    io.write_voxels(shapes / "train/a_1.binvox", np.ones((16, 64, 32)))
    io.write_voxels(shapes / "val/b.npy", np.arange(32**3).reshape(32, 32, 32) == 33)
    io.write_mesh(shapes / "train/lonely.obj", box(1, 1, 1))
    for shade, name in enumerate(["train/a.png", "train/a_2.bmp", "train/a_1/x.png", "val/b-front.png", "train/z.png"]):
        save_image(pictures / name, shade)
    Image.fromarray(np.uint8(np.arange(144).reshape(12, 12) < 72)).save(pictures / "val/b-front_mask.png")
    data = DATASETS.create("photos", root=str(shapes), images=str(pictures) if apart else None, test_fraction=0)
    found = [[(v["image"][5, 5, 0], sides(v["grid"])) for v in every_view(item)] for item in data.split("train").items]
    assert found == [[(0, [32, 16, 8]), (1, [32, 16, 8])], [(2, [8, 32, 16])]]
    (val,) = samples(data.split("val"))
    assert np.argwhere(val["grid"]).tolist() == [[0, 1, 1]] and val["image"][:, 0, 3].tolist() == [255] * 6 + [0] * 6
    assert "z.png" in caplog.text and "lonely.obj has no picture" in caplog.text


def test_shapes_without_any_picture_are_refused(tmp_path):
    io.write_mesh(tmp_path / "a.obj", box(1, 1, 1))
    with pytest.raises(DataError, match="data=mesh_views"):
        DATASETS.create("photos", root=str(tmp_path))


def test_shapenet_has_both_published_splits(tmp_path, caplog):
    for number in range(10):
        io.write_voxels(tmp_path / f"ShapeNetVox32/04379243/m{number}/model.binvox", np.ones((32, 32, 32)))
        for view in range(3):
            save_image(tmp_path / f"ShapeNetRendering/04379243/m{number}/rendering/0{view}.png", view)
    data = DATASETS.create("shapenet_views", root=str(tmp_path))
    assert names(data.split("test")) == ["04379243/m8", "04379243/m9"] and data.info.split == "3D-R2N2's"
    assert sorted(names(data.split("train") + data.split("val"))) == [f"04379243/m{number}" for number in range(8)]
    assert [view["image"][5, 5, 0] for view in every_view(data.split("train").items[0])] == [0, 1, 2]
    assert {(s["image"][5, 5, 0], data.info.categories[s["category"]]) for s in samples(data.split("test"))} == {
        (0, "table")
    }
    with pytest.raises(DataError, match=r"data\.split_file"):
        DATASETS.create("shapenet_views", root=str(tmp_path), splits="pix2vox")
    listed = {"taxonomy_id": "04379243", "train": ["m9", "gone"], "val": ["m1"], "test": ["m0"]}
    (tmp_path / "ShapeNet.json").write_text(json.dumps([listed]))
    data = DATASETS.create("shapenet_views", root=str(tmp_path), splits="pix2vox")
    assert [names(data.split(name))[0][-2:] for name in ("train", "val", "test")] == ["m9", "m1", "m0"]
    assert data.info.split == "Pix2Vox's" and "1 of the 8,770" in data.info.note and "Skipped 1 of 2" in caplog.text


def outline_overlap(grid, image, metadata):
    """The IoU of a rendering's outline with the grid's, seen from the camera in the rendering's metadata."""
    turn, rise = np.radians(metadata[:2])
    away = np.array([np.cos(turn) * np.cos(rise), np.sin(rise), np.sin(turn) * np.cos(rise)])
    scene = Scene(io.voxel_mesh(grid))  # ShapeNet's boxes have a diagonal of 1, and are seen from up to 1.75 away
    eye = scene.centre + away * metadata[3] * 1.75 * np.linalg.norm(np.ptp(scene.bounds, axis=0))
    seen, drawn = scene.view(Camera(eye, scene.centre, (0, 1, 0), 49.1, 137)).mask, image[..., 3] > 0
    return (seen & drawn).sum() / (seen | drawn).sum()


def test_real_shapenet_chairs_stand_as_their_renderings_do(real_data):
    root = real_data("layouts") / "shapenet_r2n2"
    data = DATASETS.create("shapenet_views", root=str(root), splits="pix2vox")
    chairs = {item.name: item for name in ("train", "val", "test") for item in data.split(name).items}
    assert len(chairs) == 6
    for name, item in chairs.items():
        sample = next(every_view(item))
        grid, metadata = sample["grid"], np.loadtxt(root / f"ShapeNetRendering/{name}/rendering/rendering_metadata.txt")
        poses = (grid, grid[::-1], grid[:, ::-1], grid.swapaxes(1, 2))
        right, *wrong = (outline_overlap(pose, sample["image"], metadata[0]) for pose in poses)
        assert right > max(0.75, max(wrong) + 0.1)


def test_pascal_takes_the_largest_object_of_the_class_in_both_splits(tmp_path):
    save_cads(tmp_path, "bus", box(1, 1, 1), box(1, 4, 2))
    large = {"class": "bus", "bbox": [11, 6, 40, 30], "cad_index": 2}
    others = [
        large | {"bbox": [1, 1, 5, 5], "cad_index": 1},
        {"class": "person", "bbox": [1, 1, 60, 40], "cad_index": []},
    ]
    for number in range(4):
        annotate(tmp_path, f"bus_imagenet/n{number}", [large])
        annotate(tmp_path, f"bus_pascal/p{number}", [*others, large])
    for split, (a, b) in {"train": (0, 1), "val": (2, 3)}.items():
        for path, text in {
            f"Image_sets/bus_imagenet_{split}.txt": f"n{a}\nn{b}\n",
            f"PASCAL/VOCdevkit/VOC2012/ImageSets/Main/bus_{split}.txt": f"p{a}  1\np{b}  0\nq -1\n",
        }.items():
            (tmp_path / path).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / path).write_text(text)
    for splits in ("halves", "official"):
        data = DATASETS.create("pascal3d", root=str(tmp_path), splits=splits)
        train, val, test = map(data.split, ("train", "val", "test"))
        assert [len(train), len(val), len(test), len({*names(train + val + test)})] == [3, 1, 4, 8]
        for sample in samples(train + test):
            assert sample["box"].tolist() == [10, 5, 40, 30] and sides(sample["grid"]) == [8, 32, 16]
        assert data.info.split.startswith(splits)
    assert [name[-2:] for name in names(test)] == ["n2", "n3", "p2", "p3"]


def test_real_pascal_cad_models_voxelise_and_a_real_record_loads(real_data, tmp_path):
    real = real_data("layouts") / "pascal3d"
    shutil.copytree(real / "CAD", tmp_path / "CAD", copy_function=shutil.copyfile)
    (tmp_path / "CAD").chmod(0o755)
    kinds = [path.stem for path in sorted(real.glob("CAD/*.mat"))]
    for kind in kinds:
        for cad in range(1, 5):
            annotate(
                tmp_path, f"{kind}_imagenet/{kind}{cad}", [{"class": kind, "bbox": [1, 1, 9, 9], "cad_index": cad}]
            )
    save_cads(tmp_path, "car", box(1, 1, 1), box(2, 4, 1))
    annotate(tmp_path, "car_pascal/real", [{"class": "car"}])
    shutil.copyfile(next(real.glob("annotation*/*.mat")), tmp_path / "Annotations/car_pascal/real.mat")
    data = DATASETS.create("pascal3d", root=str(tmp_path))
    grids = {kind: [] for kind in data.info.categories}
    for sample in samples(data.split("train") + data.split("val") + data.split("test")):
        grids[data.info.categories[sample["category"]]].append(sample["grid"])
    assert [sides(grid) for grid in grids["car"]] == [[16, 32, 8]]
    assert all(len(grids[kind]) == 4 and max(sides(grid)) == 32 for kind in kinds for grid in grids[kind])
    for bottle, bus in zip(grids["bottle"], grids["bus"], strict=True):
        assert sides(bottle)[2] == sides(bus)[1] == 32 and bottle[..., :16].sum() > bottle[..., 16:].sum()  # z is up
