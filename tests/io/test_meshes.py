import numpy as np
import pytest
import trimesh
from numpy.testing import assert_allclose, assert_array_equal
from plyfile import PlyData, PlyElement

from zoo.errors import DataError
from zoo.io import MESH_SUFFIXES, Cloud, Mesh, is_mesh, read_mesh, read_points, sample_surface, write_mesh, write_points

VERTICES = [[0, 0, 0], [2, 0, 0], [2, 1, 0], [0, 1, 0], [1, 0, 3.5]]
TRIANGLES = [[0, 1, 2], [0, 2, 3], [0, 1, 4]]
ROWS = "0 0 0\n2 0 0\n2 1 0\n0 1 0\n1 0 3.5\n"
OBJ = "".join(f"v {row}\n" for row in ROWS.splitlines())
PLY = "ply\nformat ascii 1.0\nelement vertex 5\nproperty float x\nproperty float y\nproperty float z\nelement face 2\n"
CORNERS = "property list uchar int vertex_index\nend_header\n"

SAVED_AS = {
    "plain.off": f"OFF\n5 3 0\n{ROWS}3 0 1 2\n3 0 2 3\n3 0 1 4\n",
    "fused.OFF": f"OFF5 2 0\n{ROWS}4 0 1 2 3\n3 0 1 4",
    "comments.off": f"\ufeff# a roof\r\n OFF\n\n5 2 0 # counts\n{ROWS}\n# faces\n4 0 1 2 3 0.5 0 1\n3 0 1 4 1 0 0\n",
    "same_width.off": f"OFF 5 2 0\n{ROWS}4 0 1 2 3\n3 0 1 4 7\n",
    "colours.off": "COFF\n5 2 0\n" + ROWS.replace("\n", " 9 8 7 255\n") + "4 0 1 2 3\n3 0 1 4\n",
    "materials.obj": f"mtllib gone.mtl\n{OBJ}vt 0 0\nusemtl a\nf 1/1 2/1 3/1 4/1\nusemtl b\nf 1//1 2//1 5//1\nl 1 2\n",
    "relative.obj": f"{OBJ}f -5 -4 \\\n -3 -2\nf\t1 2 -1 # last\n",
    "plain.ply": f"{PLY}{CORNERS}{ROWS}4 0 1 2 3\n3 0 1 4\n",
    "uv.ply": f"{PLY}property int flag\nproperty list uchar float uv\n{CORNERS}{ROWS}9 1 0.5 4 0 1 2 3\n9 0 3 0 1 4\n",
}


@pytest.fixture
def sphere():
    return trimesh.creation.icosphere(subdivisions=1)


@pytest.mark.parametrize("name", SAVED_AS)
def test_text_meshes(tmp_path, name):
    (path := tmp_path / name).write_bytes(SAVED_AS[name].encode())
    mesh = read_mesh(path)
    assert is_mesh(path)
    assert_array_equal(mesh.vertices, np.array(VERTICES), strict=True)
    assert_array_equal(mesh.faces, np.array(TRIANGLES), strict=True)
    assert_array_equal(read_points(path).pos, VERTICES)


def test_binary_ply_with_mixed_polygons_before_its_vertices(tmp_path):
    faces = np.array([([0, 1, 2, 3],), ([0, 1, 4],)], [("vertex_indices", object)])
    vertices = np.rec.fromarrays(np.transpose(VERTICES), names="x,y,z")
    elements = [PlyElement.describe(faces, "face"), PlyElement.describe(vertices, "vertex")]
    PlyData(elements, byte_order="<").write(tmp_path / "a.ply")
    mesh = read_mesh(tmp_path / "a.ply")
    assert (mesh.vertices.tolist(), mesh.faces.tolist()) == (VERTICES, TRIANGLES)


@pytest.mark.parametrize("suffix", sorted(MESH_SUFFIXES))
def test_meshes_agree_with_trimesh_both_ways(tmp_path, sphere, suffix):
    sphere.export(tmp_path / f"theirs{suffix}")
    mesh = read_mesh(tmp_path / f"theirs{suffix}")
    assert_allclose(mesh.vertices[mesh.faces], sphere.triangles, atol=1e-6)
    write_mesh(ours := tmp_path / f"ours{suffix.upper()}", mesh)
    assert_allclose(trimesh.load(ours, force="mesh").triangles, sphere.triangles, atol=1e-6)


@pytest.mark.parametrize("suffix", sorted(MESH_SUFFIXES - {".stl"}))
def test_meshes_keep_map_coordinates(tmp_path, sphere, suffix):
    vertices = sphere.vertices + np.array([665187.0, 5648349.0, 241.0])
    write_mesh(tmp_path / f"a{suffix}", Mesh(vertices, sphere.faces))
    assert_allclose(read_mesh(tmp_path / f"a{suffix}").vertices, vertices, rtol=0, atol=1e-4)


def test_the_parts_of_a_file_are_placed_and_joined(tmp_path, sphere):
    scene = trimesh.Scene(sphere)
    scene.add_geometry(sphere, transform=trimesh.transformations.scale_and_translate(2, [10, 0, 0]))
    scene.export(tmp_path / "two.glb")
    solids = [part.export(file_type="stl_ascii") for part in scene.dump()]
    (tmp_path / "two.stl").write_text("\n".join(solids))
    for name in ("two.glb", "two.stl"):
        mesh = read_mesh(tmp_path / name)
        joined = trimesh.Trimesh(mesh.vertices, mesh.faces)
        assert joined.area == pytest.approx(5 * sphere.area)
        assert_allclose(joined.bounds[:, 0], [-1, 12], atol=1e-6)


def test_files_of_points_are_no_meshes(tmp_path):
    write_points(tmp_path / "a.ply", Cloud(np.array(VERTICES)))
    (tmp_path / "a.obj").write_text(OBJ)
    (tmp_path / "a.off").write_text(f"OFF\n5 0 0\n{ROWS}")
    for path in tmp_path.iterdir():
        assert not is_mesh(path)
        with pytest.raises(DataError, match="no faces"):
            read_mesh(path)
    assert not is_mesh("a.pcd")


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.off", f"OFF\n5 2 0\n{ROWS}3 0 1 2\n", "claims 2 faces"),
        ("a.off", f"OFF\n5 2 0\n{ROWS}3 0 1 2\n3 0 1", "line 9 isn't a whole face"),
        ("a.off", f"OFF\n9000000000 1 0\n{ROWS}", "claims 9,000,000,000 vertices"),
        ("a.off", f"OFF\n5 1 0\n{ROWS}3 0 1 5\n", "isn't among its 5"),
        ("a.off", ROWS, "doesn't start with OFF"),
        ("a.obj", f"{OBJ}f 0 1 2\n", "isn't among its 5"),
        ("a.obj", f"{OBJ}f 1 2\n", "line 6 isn't a whole face"),
        ("a.obj", "v 1 2\n", "line 1 isn't a whole vertex"),
        ("a.ply", f"{PLY}{CORNERS}{ROWS}3 0 1 2\n", "claims 2 faces"),
        ("a.glb", 'glTF\2\0\0\0\0\0\0\0\x50\0\0\0JSON{"extensionsRequired":["KHR_draco_mesh_compression"]}', "Draco"),
    ],
)
def test_a_faulty_mesh_is_refused_with_its_cause(tmp_path, name, text, message):
    (tmp_path / name).write_text(text)
    with pytest.raises(DataError, match=f"{name}: .*{message}"):
        read_mesh(tmp_path / name)


@pytest.mark.parametrize("suffix", [".glb", ".off", ".ply", ".stl"])
def test_a_truncated_mesh_is_refused(tmp_path, sphere, suffix):
    sphere.export(path := tmp_path / f"cut{suffix}")
    path.write_bytes(path.read_bytes()[:-60])
    with pytest.raises(DataError, match=f"cut{suffix}: "):
        read_mesh(path)


def test_a_text_stl_cut_in_its_second_solid_is_refused(tmp_path, sphere):
    solid = sphere.export(file_type="stl_ascii")
    (tmp_path / "cut.stl").write_text(f"{solid}\n{solid[:2000]}")
    with pytest.raises(DataError, match="truncated"):
        read_mesh(tmp_path / "cut.stl")


def test_samples_are_uniform_over_the_area():
    vertices = np.array([*VERTICES, [np.nan, 0, 0]])
    mesh = Mesh(vertices, np.array([*TRIANGLES, [0, 0, 1], [0, 1, 5]]))
    pos, normals, face = sample_surface(mesh, 20_000, np.random.default_rng(0))
    assert (pos.dtype, normals.dtype) == (np.float64, np.float32)
    assert_allclose(np.bincount(face) / len(face), np.array([1, 1, 3.5]) / 5.5, atol=0.01)
    assert_array_equal(normals, np.array([[0, 0, 1], [0, 0, 1], [0, -1, 0]])[face])
    weights = trimesh.triangles.points_to_barycentric(vertices[mesh.faces[face]], pos)
    assert weights.min() >= 0
    # The half-size triangle at each corner has a quarter of the area.
    assert_allclose((weights > 0.5).mean(axis=0), 0.25, atol=0.01)
    assert_array_equal(sample_surface(mesh, 20_000, np.random.default_rng(0))[0], pos)


@pytest.mark.parametrize("faces", [np.empty((0, 3), int), np.array([[0, 1, 1]])])
def test_a_mesh_without_area_cant_be_sampled(faces):
    with pytest.raises(DataError, match="no area"):
        sample_surface(Mesh(np.array(VERTICES), faces), 5, np.random.default_rng(0))
