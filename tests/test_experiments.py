"""Every experiment trains for a step on generated files in its dataset's layout. Only sizes are overridden."""

import json
import math
from pathlib import Path

import numpy as np
import pytest

from tests.completion_files import CHAIR, ellipsoid, write, write_kitti, write_pcn, write_shapenet
from tests.point_files import ROOM, save_text, write_modelnet, write_s3dis
from tests.view_files import annotate, box, save_cads, save_image
from zoo import io
from zoo.cli.composition import compose_plain
from zoo.datasets.base import SPLITS

EXPERIMENTS = sorted(path.stem for path in (Path(__file__).parents[1] / "conf/experiment").glob("*.yaml"))
SHAPES = [(split, number) for split in SPLITS for number in range(4 if split == "train" else 1)]

TRANSFORMER = ["width=16", "heads=2", "encoder_depth=1", "decoder_depth=1", "code_width=32"]
NARROW = {
    "point_transformer": ["width=16"],
    "pointr": [*TRANSFORMER, "fold_widths=[16,16]"],
    "adapointr": TRANSFORMER,
    "pcn": ["code_width=32", "fold_widths=[16,16]"],
    "aan": ["width=0.0625", "latent=8"],
    "3dae": ["width=0.0625", "latent=8"],
    "pix2vox": ["width=0.125", "trunk_width=0.0625", "frozen=false"],
}


def write_points_data(root):
    write_modelnet(root / "modelnet40", "off")
    (root / "s3dis").mkdir()
    write_s3dis(root / "s3dis", "flat")
    for office in (2, 5, 15, 19, 21, 24, 28, 34):
        np.save(root / f"s3dis/Area_6_office_{office}.npy", ROOM)
    (lists := root / "shapenetpart/train_test_split").mkdir(parents=True)
    for split in SPLITS:
        names = [f"shape_data/{CHAIR}/{part}{number}" for part, number in SHAPES if part == split]
        (lists / f"shuffled_{split}_file_list.json").write_text(json.dumps(names))
    for split, number in SHAPES:
        pos, parts = ellipsoid(number), np.arange(300) % 4
        save_text(root / f"shapenetpart/{CHAIR}/{split}{number}.txt", np.column_stack([pos, pos, parts + 12]))
        write(root / f"shapes/{'ab'[number % 2]}/{split}/{number}.ply", pos)
        io.write_points(root / f"labelled_scans/{split}/{number}.ply", io.Cloud(pos, fields={"label": parts}))


def write_completion_data(root):
    write_pcn(root / "pcn", views=8)
    write_kitti(root / "kitti_cars", [ellipsoid(0, 20)])
    names = {"train": [f"{CHAIR}-{number}" for number in range(4)], "test": [f"{CHAIR}-9"]}
    for classes in (34, 55):
        write_shapenet(root / "shapenet_crops", f"ShapeNet-{classes}", names)
        write_shapenet(root / "shapenet_projected", f"Projected_ShapeNet-{classes}_noise", names)
    for number, view in np.ndindex(10, 16):
        write(root / f"shapenet_projected/projected_partial_noise/{CHAIR}/{number}/models/{view}.pcd", ellipsoid(view))
    for split, number in SHAPES:
        io.write_mesh(root / f"mesh_scans/{split}/{number}.obj", box(1, 2, 1 + number))
        write(root / f"scan_pairs/complete/{split}/{number}.ply", ellipsoid(number))
        write(root / f"scan_pairs/partial/{split}/{number}.ply", ellipsoid(number)[:100])


def write_view_data(root):
    listed = {"taxonomy_id": CHAIR, **{split: [f"{s}{n}" for s, n in SHAPES if s == split] for split in SPLITS}}
    (pascal := root / "pascal3d").mkdir()
    save_cads(pascal, "bus", box(1, 4, 2))
    for split, number in SHAPES:
        name = f"{split}{number}"
        for folder in ("mesh_views", "photos"):
            io.write_mesh(root / f"{folder}/{split}/{number}.obj", box(1, 2, 1 + number))
        save_image(root / f"photos/{split}/{number}.png")
        io.write_voxels(root / f"shapenet_views/ShapeNetVox32/{CHAIR}/{name}/model.binvox", np.ones((32, 32, 32)))
        save_image(root / f"shapenet_views/ShapeNetRendering/{CHAIR}/{name}/rendering/00.png")
        annotate(pascal, f"bus_imagenet/{name}", [{"class": "bus", "bbox": [11, 6, 40, 30], "cad_index": 1}])
    (root / "shapenet_views/ShapeNet.json").write_text(json.dumps([listed]))


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    """A folder for each dataset, under its registered name."""
    root = tmp_path_factory.mktemp("layouts")
    for writer in (write_points_data, write_completion_data, write_view_data):
        writer(root)
    return root


@pytest.mark.parametrize("experiment", EXPERIMENTS)
def test_it_trains_for_a_step(zoo, data, tmp_path, experiment):
    config = compose_plain([f"experiment={experiment}"])
    root, model = data / config["data"]["name"], config["model"]["name"]
    sizes = [f"model.{size}" for family, some in NARROW.items() if model.startswith(family) for size in some]
    sizes += [f"data.root={root}"] if root.exists() else ["data.train=8", "data.val=1", "data.test=1"]
    sizes += [f"data.pcn_root={data / 'pcn'}"] * ("pcn_root" in config["data"])
    short = "trainer.max_steps=1", "data.batch_size=2", "data.limit=2", "previews=0"
    zoo("train", f"experiment={experiment}", *sizes, *short, f"output={tmp_path}")
    result = json.loads((tmp_path / "result.json").read_text())
    assert (result["experiment"], result["split"], result["step"]) == (experiment, "test", 1)
    assert result["metrics"] and all(map(math.isfinite, result["metrics"].values()))
