import struct
import subprocess
import sys

import laspy
import numpy as np
import pandas as pd
import pypcd4
import pytest
import trimesh
from numpy.testing import assert_allclose, assert_array_equal
from plyfile import PlyData, PlyElement

from zoo.errors import DataError
from zoo.io import POINT_OUTPUT_SUFFIXES, POINT_SUFFIXES, Cloud, label_colors, read_points, write_points

UTM = np.array([665187.0, 5648349.0, 241.0])
LABELS = np.arange(200) % 14 - 1
OUTPUTS = sorted(POINT_OUTPUT_SUFFIXES)
PCD_HEADER = "FIELDS {}\nSIZE {}\nTYPE {}\nCOUNT {}\nWIDTH 2\nHEIGHT 1\nPOINTS 2\nDATA {}\n"


@pytest.fixture
def cloud():
    rng = np.random.default_rng(0)
    normals = rng.normal(size=(200, 3))
    return Cloud(
        pos=UTM + rng.integers(0, 9000, (200, 3)) / 1000,
        colors=rng.integers(0, 256, (200, 3), dtype=np.uint8),
        normals=(normals / np.linalg.norm(normals, axis=1, keepdims=True)).astype(np.float32),
        fields={"intensity": rng.integers(0, 4096, 200, dtype=np.uint16), "höhe": rng.random(200)},
    )


@pytest.mark.parametrize("suffix", OUTPUTS)
def test_a_labelled_map_cloud_survives_every_format(tmp_path, cloud, suffix):
    path = tmp_path / "new" / f"scan{suffix.upper()}"
    write_points(path, cloud, LABELS)
    back = read_points(path)
    assert list(path.parent.iterdir()) == [path]
    assert back.pos.dtype == np.float64
    assert_allclose(back.pos, cloud.pos, rtol=0, atol=1e-6)
    assert_array_equal(back.colors, cloud.colors, strict=True)
    assert_array_equal(back.normals, cloud.normals, strict=True)
    assert_array_equal(back.fields["column_10" if suffix == ".npy" else "label"], LABELS)
    if suffix != ".npy":
        assert_array_equal(back.fields["intensity"], cloud.fields["intensity"])
    assert "label" not in cloud.fields


def test_other_programs_read_the_outputs(tmp_path, cloud):
    for name in ("a.ply", "a.pcd", "a.laz", "a.csv", "a.xyz"):
        write_points(tmp_path / name, cloud, LABELS)
    ply, las = trimesh.load(tmp_path / "a.ply"), laspy.read(tmp_path / "a.laz")
    pcd = pypcd4.PointCloud.from_path(tmp_path / "a.pcd").pc_data
    assert_array_equal(ply.vertices, cloud.pos)
    assert_array_equal(ply.colors[:, :3], cloud.colors)
    assert_array_equal(pcd["rgb"].view(np.uint32), cloud.colors @ [65536, 256, 1])
    assert_array_equal(las.red, cloud.colors[:, 0].astype(int) * 257)
    for labels in (
        pcd["label"],
        las.label,
        pd.read_csv(tmp_path / "a.csv").label,
        np.loadtxt(tmp_path / "a.xyz")[:, -1],
    ):
        assert_array_equal(labels, LABELS)


@pytest.mark.parametrize(("origin", "extent", "dtype"), [(0, 10, "f4"), (5e6, 10, "f8"), (-94.68, 0.02, "f8")])
def test_positions_are_float32_only_where_that_loses_nothing(tmp_path, origin, extent, dtype):
    write_points(tmp_path / "a.ply", Cloud(origin + extent * np.random.default_rng(0).random((50, 3))))
    assert PlyData.read(tmp_path / "a.ply")["vertex"]["x"].dtype == dtype


def test_labels_colour_a_cloud_that_has_no_colours(tmp_path, cloud):
    write_points(tmp_path / "a.ply", Cloud(cloud.pos), LABELS)
    colors = read_points(tmp_path / "a.ply").colors
    assert_array_equal(colors, label_colors(LABELS))
    assert len(np.unique(colors, axis=0)) == len(np.unique(np.c_[colors, LABELS], axis=0)) == 14
    assert (colors[LABELS == -1] == 128).all()


@pytest.mark.parametrize("suffix", [".ply", ".pcd", ".csv", ".xyz", ".npy", ".npz"])
def test_invalid_points_stay_in_place(tmp_path, cloud, suffix):
    cloud.pos[[0, 7]] = np.nan
    write_points(tmp_path / f"a{suffix}", cloud)
    assert_allclose(read_points(tmp_path / f"a{suffix}").pos, cloud.pos, rtol=0, atol=1e-6)


@pytest.mark.parametrize(
    ("name", "labels", "message"),
    [
        ("a.las", LABELS, "without a position"),
        ("a.ply", LABELS[1:], "one number a point"),
        ("a.ply", LABELS / 3, "whole numbers"),
        ("a.e57", LABELS, r"Use one of: .*\.ply"),
    ],
)
def test_a_refused_write_leaves_the_old_file(tmp_path, cloud, name, labels, message):
    cloud.pos[3] = np.nan
    (tmp_path / name).write_text("old")
    with pytest.raises(DataError, match=f"{name}: .*{message}"):
        write_points(tmp_path / name, cloud, labels)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


@pytest.fixture
def survey(tmp_path, cloud):
    header = laspy.LasHeader(version="1.2", point_format=3)
    header.scales, header.offsets, header.system_identifier = [0.01, 0.01, 0.001], UTM - 7, "Survey"
    header.vlrs.append(laspy.VLR("ours", 7, record_data=b"kept"))
    header.add_extra_dim(laspy.ExtraBytesParams("Depth", "i2", scales=[0.1], offsets=[5.0]))
    las = laspy.LasData(header)
    las.x, las.y, las.z = cloud.pos.T
    las.classification, las.gps_time, las.Depth = LABELS + 1, np.arange(200) / 3, np.arange(200) / 10
    las.write(tmp_path / "survey.las")
    return tmp_path / "survey.las"


def test_las_output_keeps_the_inputs_header_and_records(tmp_path, survey):
    cloud = read_points(survey)
    assert cloud.colors is None
    assert_allclose(cloud.fields["depth"], np.arange(200) / 10)
    write_points(tmp_path / "once.laz", cloud, LABELS[::-1])
    write_points(tmp_path / "twice.las", read_points(tmp_path / "once.laz"), LABELS)
    before, after = laspy.read(survey), laspy.read(tmp_path / "twice.las")
    for name in before.points.array.dtype.names:
        assert_array_equal(after.points.array[name], before.points.array[name])
    for name in ("version", "scales", "offsets", "system_identifier"):
        assert_array_equal(getattr(after.header, name), getattr(before.header, name))
    assert after.vlrs.get_by_id("ours")[0].record_data == b"kept"
    assert list(after.point_format.extra_dimension_names) == ["Depth", "label"]
    assert_array_equal(after.label, LABELS)
    assert list(cloud.las.point_format.extra_dimension_names) == ["Depth"]


def test_a_new_las_file_follows_the_specification(tmp_path):
    """LAS 1.4: the WKT bit of the global encoding, and the first record's return byte."""
    write_points(tmp_path / "a.las", Cloud(np.eye(3)))
    content = (tmp_path / "a.las").read_bytes()
    first = int.from_bytes(content[96:100], "little")
    assert content[104] == 6 and content[6] & 0b10000 and content[first + 14] == 0x11


def test_moved_las_points_are_written_where_they_now_are(tmp_path, survey):
    cloud = read_points(survey)
    cloud.pos += 0.0005
    cloud.fields["intensity"] = np.linspace(0, 1, 200)
    write_points(tmp_path / "moved.las", cloud)
    las = laspy.read(tmp_path / "moved.las")
    assert_allclose(las.xyz, cloud.pos, rtol=0, atol=1e-6)
    assert_array_equal(las.classification, LABELS + 1)
    assert_array_equal(las.extra_intensity, np.linspace(0, 1, 200))


@pytest.mark.parametrize("encoding", [{"text": True}, {"byte_order": "<"}, {"byte_order": ">"}])
@pytest.mark.parametrize(
    ("kind", "scale"), [("u1", 1), ("u2", 1), ("u2", 256), ("u2", 257), ("f4", 1), ("f4", 1 / 255)]
)
def test_ply_colours_read_the_same_at_any_depth(tmp_path, cloud, encoding, kind, scale):
    dtype = [
        *((name, kind) for name in ("Red", "Green", "Blue")),
        *((name, "f8") for name in "XYZ"),
        ("scalar_C", "i4"),
    ]
    records = np.rec.fromarrays([*cloud.colors.T.astype(float) * scale, *cloud.pos.T, LABELS], dtype=dtype)
    PlyData([PlyElement.describe(records, "vertex")], **encoding).write(tmp_path / "a.ply")
    back = read_points(tmp_path / "a.ply")
    assert_array_equal(back.pos, cloud.pos)
    assert_array_equal(back.colors, cloud.colors)
    assert_array_equal(back.fields["c"], LABELS)
    assert back.fields["c"].dtype.isnative


def test_ply_with_accents_booleans_and_signed_colours(tmp_path):
    properties = ["float x", "float y", "float z", "uchar red", "uchar green", "char blue", "bool seen"]
    header = "ply\nformat binary_little_endian 1.0\ncomment Créé\nelement vertex 1\n"
    header += "".join(f"property {text}\n" for text in properties) + "end_header\n"
    (tmp_path / "a.ply").write_bytes(header.encode() + struct.pack("<3f4B", 1, 2, 3, 10, 20, 200, 1))
    cloud = read_points(tmp_path / "a.ply")
    assert (cloud.pos.tolist(), cloud.colors.tolist(), cloud.fields["seen"]) == ([[1, 2, 3]], [[10, 20, 200]], [1])


@pytest.mark.parametrize("encoding", ["ascii", "binary", "binary_compressed"])
def test_pcd_encodings(tmp_path, cloud, encoding):
    pos, packed = np.tile(cloud.pos[:4] - UTM, (50, 1)), (cloud.colors @ [65536, 256, 1] + (255 << 24)).astype("u4")
    source = pypcd4.PointCloud.from_points([*pos.T, packed], ["X", "Y", "Z", "rgba"], ["f4", "f4", "f4", "u4"])
    source.save(tmp_path / "a.pcd", pypcd4.Encoding(encoding))
    back = read_points(tmp_path / "a.pcd")
    assert_allclose(back.pos, pos, atol=1e-6)
    assert_array_equal(back.colors, cloud.colors)


def test_old_ascii_pcd_with_a_float_colour(tmp_path):
    color = struct.unpack("<f", bytes([30, 20, 10, 0]))[0]
    header = "VERSION .5\nFIELDS x y z rgb\nSIZE 4 4 4 4\nTYPE F F F F\nWIDTH 1\nHEIGHT 2\nDATA ascii\n"
    (tmp_path / "a.pcd").write_text(f"{header}1  2\t3 {color:.9g} \nnan nan nan 0\n")
    cloud = read_points(tmp_path / "a.pcd")
    assert_array_equal(cloud.pos, [[1, 2, 3], [np.nan] * 3])
    assert_array_equal(cloud.colors, [[10, 20, 30], [0, 0, 0]])


def test_pcd_padding_is_no_field(tmp_path):
    header = PCD_HEADER.format("x y z _", "4 4 4 1", "F F F U", "1 1 1 4", "binary")
    (tmp_path / "a.pcd").write_bytes(header.encode() + struct.pack("<8f", 1, 2, 3, 0, 4, 5, 6, 0) + bytes(99))
    cloud = read_points(tmp_path / "a.pcd")
    assert (cloud.pos.tolist(), cloud.fields) == ([[1, 2, 3], [4, 5, 6]], {})


def test_compressed_pcd_stores_a_wide_field_point_by_point(tmp_path):
    header = PCD_HEADER.format("x y z h", "4 4 4 2", "F F F U", "1 1 1 2", "binary_compressed")
    body = struct.pack("<6f4H", 1, 4, 2, 5, 3, 6, 10, 11, 20, 21)
    literal_run = bytes([len(body) - 1]) + body
    (tmp_path / "a.pcd").write_bytes(header.encode() + struct.pack("<II", len(literal_run), len(body)) + literal_run)
    cloud = read_points(tmp_path / "a.pcd")
    assert cloud.pos.tolist() == [[1, 2, 3], [4, 5, 6]]
    assert [values.tolist() for values in cloud.fields.values()] == [[10, 20], [11, 21]]


def test_bin_layout_is_told_by_values_when_the_size_suits_both(tmp_path):
    rng = np.random.default_rng(0)
    pos, path = rng.normal(size=(20, 3)).astype("f4"), tmp_path / "a.bin"
    for extras, names in (([rng.random(20)], ["intensity"]), ([np.arange(20), np.arange(20)], ["intensity", "ring"])):
        np.column_stack([pos, *extras]).astype("f4").tofile(path)
        assert_array_equal(read_points(path).pos, pos)
        assert list(read_points(path).fields) == names
    pos.tofile(path)
    with pytest.raises(DataError, match="columns="):
        read_points(path)
    assert_array_equal(read_points(path, "x,y,z").pos, pos)


def test_npz_arrays_are_found_by_name_or_shape(tmp_path, cloud):
    path = tmp_path / "a.npz"
    for positions in ({"Points": cloud.pos}, {"scan": cloud.pos}, dict(zip("xyz", cloud.pos.T, strict=True))):
        np.savez(path, **positions, rgb=cloud.colors / 255, Segment=LABELS[:, None], scale=2.0)
        back = read_points(path)
        assert_array_equal(back.pos, cloud.pos)
        assert_array_equal(back.colors, cloud.colors)
        assert_array_equal(back.fields["segment"], LABELS)
    np.savez(path, partial=cloud.pos, complete=cloud.pos)
    with pytest.raises(DataError, match="partial, complete"):
        read_points(path)


def test_pickles_are_never_loaded(tmp_path):
    np.save(tmp_path / "a.npy", np.array([{"pos": 1}]))
    with pytest.raises(DataError, match="isn't a plain NumPy array"):
        read_points(tmp_path / "a.npy")


@pytest.mark.parametrize("suffix", [".las", ".laz", ".npy", ".npz", ".pcd", ".ply"])
@pytest.mark.parametrize("kept", [0.005, 0.1, 0.6, 0.95])
def test_a_truncated_file_is_refused_by_name(tmp_path, cloud, suffix, kept):
    write_points(path := tmp_path / f"cut{suffix}", cloud)
    path.write_bytes(path.read_bytes()[: int(path.stat().st_size * kept)])
    with pytest.raises(DataError, match=f"cut{suffix}: "):
        read_points(path)


@pytest.mark.parametrize("suffix", [".las", ".laz", ".pcd", ".ply"])
@pytest.mark.parametrize("claim", [300, 4_000_000_000])
def test_a_header_that_claims_too_much_is_refused(tmp_path, cloud, suffix, claim):
    write_points(path := tmp_path / f"big{suffix}", cloud)
    content = path.read_bytes()
    if suffix in (".las", ".laz"):
        path.write_bytes(content[:247] + struct.pack("<Q", claim) + content[255:])
    else:
        path.write_bytes(content.replace(b" 200\n", b" %d\n" % claim))
    with pytest.raises(DataError, match=f"big{suffix}: .*(claims {claim:,}|past the limit|damaged)"):
        read_points(path)


@pytest.mark.parametrize("suffix", sorted(POINT_SUFFIXES))
def test_missing_empty_and_foreign_files_are_refused(tmp_path, suffix):
    path = tmp_path / f"a{suffix}"
    with pytest.raises(DataError, match="no such file"):
        read_points(path)
    for content, message in ((b"", "is empty"), (b"<html>Not found</html>\n", path.name)):
        path.write_bytes(content)
        with pytest.raises(DataError, match=message):
            read_points(path)


def test_importing_loads_no_format_library():
    code = "import sys, zoo.io; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert not {"torch", "pandas", "trimesh", "laspy", "plyfile", "pypcd4", "PIL"} & set(loaded)
