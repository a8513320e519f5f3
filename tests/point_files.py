"""Tiny point benchmarks, generated in their published layouts."""

import h5py
import numpy as np
import trimesh

RNG = np.random.default_rng(0)


def save_text(path, table, delimiter=" "):
    path.parent.mkdir(parents=True, exist_ok=True)
    np.savetxt(path, table, fmt="%.4f", delimiter=delimiter)


def write_modelnet(root, layout):
    """Four training shapes and a test shape for each of two classes. All are four times as tall as wide."""
    lists, mesh = {"train": [], "test": []}, trimesh.creation.box((1, 1, 4))
    pos, face = trimesh.sample.sample_surface(mesh, 300, seed=0)
    y_up = np.hstack([pos[:, [0, 2, 1]], mesh.face_normals[face][:, [0, 2, 1]]])
    for kind in ("bed", "night_stand"):
        for number in range(5):
            split, name = "train" if number < 4 else "test", f"{kind}_{number:04}"
            lists[split].append(name)
            if layout == "off":
                (root / kind / split).mkdir(parents=True, exist_ok=True)
                (root / kind / split / f"{name}.off").write_text(mesh.export(file_type="off").replace("OFF\n", "OFF"))
            elif layout == "text":
                save_text(root / kind / f"{name}.txt", y_up, ",")
    root.mkdir(exist_ok=True)
    for split, entries in lists.items():
        if layout == "text":
            (root / f"modelnet40_{split}.txt").write_text("\r\n".join(entries) + "\r\n\r\n")
        elif layout == "hdf5":
            with h5py.File(root / f"ply_data_{split}0.h5", "w") as file:
                file["data"] = [y_up[:, :3] / 2.1 + RNG.normal(0, 1e-4) for _ in entries]
                file["label"] = np.uint8([[2 if name.startswith("bed") else 23] for name in entries])


ROOM = np.column_stack([RNG.random((30, 3)).round(3), RNG.integers(256, size=(30, 3)), np.repeat([0, 8, 12], 10)])


def write_s3dis(root, layout):
    for area, room in [(area, room) for area in (1, 5, 6) for room in ("office_1", "office_2")]:
        folder = root / f"Area_{area}" / room
        if layout == "flat":
            np.save(root / f"Area_{area}_{room}.npy", ROOM)
        elif layout == "pointcept":
            folder.mkdir(parents=True)
            parts = {
                "coord": np.float32(ROOM[:, :3]),
                "color": np.uint8(ROOM[:, 3:6]),
                "segment": np.int16(ROOM[:, 6:]),
            }
            for name, values in parts.items():
                np.save(folder / f"{name}.npy", values)
        else:
            for name, rows in zip(("ceiling_1", "chair_12", "stairs_1"), np.split(ROOM, 3), strict=True):
                save_text(folder / "Annotations" / f"{name}.txt", rows[:, :6])
