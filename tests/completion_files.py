"""Tiny completion benchmarks, generated in their published layouts."""

import json

import numpy as np

from zoo import io

CAR, CHAIR = "02958343", "03001627"


def ellipsoid(seed, count=300, size=(0.45, 0.15, 0.2)):
    rng = np.random.default_rng(seed)
    directions = rng.standard_normal((count, 3))
    return directions / np.linalg.norm(directions, axis=1, keepdims=True) * size * rng.uniform(0.6, 1, 3)


def write(path, pos):
    io.write_points(path, io.Cloud(pos))


def write_pcn(root, views=2, points=300):
    """View v of each shape has 40 + v points. There are two cars and one chair in every split."""
    listing, seed = [], 0
    for synset, name, count in ((CAR, "car", 2), (CHAIR, "chair", 1)):
        ids = {split: [f"{split}{i}" for i in range(count)] for split in ("train", "val", "test")}
        listing.append({"taxonomy_id": synset, "taxonomy_name": name} | ids)
        for split, id_ in [(part, one) for part, some in ids.items() for one in some]:
            complete = ellipsoid(seed := seed + 1, points)
            write(root / split / "complete" / synset / f"{id_}.pcd", complete)
            for view in range(views if split == "train" else 1):
                scan = complete[np.argsort(complete[:, view % 3])[: 40 + view]]
                write(root / split / "partial" / synset / id_ / f"{view:02}.pcd", scan)
    (root / "PCN.json").write_text(json.dumps(listing))
    return root


def write_shapenet(root, folder, names, prefix=""):
    """`names` by split. The clouds are off-centre, and not of unit size."""
    (root / folder).mkdir(parents=True)
    for split, some in names.items():
        (root / folder / f"{split}.txt").write_text("".join(f"{prefix}{name}.npy\n" for name in some))
        for seed, name in enumerate(some):
            write(root / "shapenet_pc" / f"{name}.npy", ellipsoid(seed, 8192) + 0.03)
    return root


def street(car, heading=0.7, length=4.0, centre=(12.0, -3.0, 0.5)):
    """A y-up car of length 1 as a z-up lidar sees it, and its box's corners in KITTI's order."""
    cos, sin = np.cos(heading), np.sin(heading)
    turn = np.array([[cos, sin, 0], [-sin, cos, 0], [0, 0, 1]]) * length
    floor = [(-0.5, 0.2), (-0.5, -0.2), (0.5, -0.2), (0.5, 0.2)]
    corners = np.array([(x, y, z) for z in (-0.15, 0.15) for x, y in floor])
    return car[:, [0, 2, 1]] @ turn + centre, corners @ turn + centre


def write_kitti(root, cars):
    names = [f"frame_0_car_{i}" for i in range(len(cars))]
    (root / "bboxes").mkdir(parents=True)
    for name, car in zip(names, cars, strict=True):
        scan, corners = street(car)
        write(root / "cars" / f"{name}.pcd", scan)
        np.savetxt(root / "bboxes" / f"{name}.txt", corners)
    (root / "KITTI.json").write_text(json.dumps([{"taxonomy_id": "kitti-car", "taxonomy_name": "Car", "test": names}]))
    return root
