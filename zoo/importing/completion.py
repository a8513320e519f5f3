"""PoinTr, AdaPoinTr and PCN checkpoints of yuxumin/PoinTr."""

from typing import Any

from zoo.errors import DataError
from zoo.importing.checkpoints import CONVERTERS, Converted, Renames, Tensors, renamed

# The files store no settings. For each model: a tensor that only it has, and the size that its rows / 3 give.
MARKS = {
    "adapointr": ("decode_head.layer.fc2.weight", "patch_points"),
    "pointr": ("base_model.coarse_pred.2.weight", "queries"),
    "pcn": ("mlp.4.weight", "queries"),
}
PRESETS = {
    ("pointr", 224): "pointr_pcn or pointr_kitti",
    ("pointr", 96): "pointr_shapenet55 or pointr_shapenet34",
    ("adapointr", 32): "adapointr_pcn",
    ("adapointr", 16): "adapointr_shapenet55, adapointr_shapenet34, adapointr_projected55 or adapointr_projected34",
    ("pcn", 1024): "pcn_pcn",
    ("pcn", 512): "pcn_shapenet55 or pcn_shapenet34",
}


def _fold(theirs: str, ours: str) -> Renames:
    layers = {0: "first", 1: "first_norm", 3: "second", 4: "second_norm", 6: "last"}
    return tuple((rf"^{theirs}\.{position}\.", f"{ours}.{name}.") for position, name in layers.items())


_TRANSFORMER: Renames = (
    (r"^increase_dim\.", "decoded_code."),
    (r"^reduce_map\.", "patch."),
    (r"^base_model\.", ""),
    (r"^grouper\.input_trans\.", "proxies.stem."),
    *((rf"^grouper\.layer{i + 1}\.0\.", f"proxies.convs.{i}.linear.") for i in range(4)),
    *((rf"^grouper\.layer{i + 1}\.1\.", f"proxies.convs.{i}.norm.") for i in range(4)),
    (r"^pos_embed\.", "embed_pos."),
    (r"^input_proj\.", "embed_features."),
    (r"^increase_dim\.", "code."),
    (r"^coarse_pred\.", "centres."),
    (r"^mlp_query\.", "query."),
    (r"\.blocks\.blocks\.", "."),
    (r"\.norm1\.", ".own.norm."),
    (r"\.norm_q\.", ".cross.norm."),
    (r"\.norm_v\.", ".cross.memory_norm."),
    (r"\.norm2\.", ".norm."),
    (r"^(encoder\.\d+)\.attn\.|^(decoder\.\d+)\.self_attn\.", r"\1\2.own."),
    (r"\.(cross_)?attn\.", ".cross."),
    (r"\.([qkv])_map\.", r".\1."),
    (r"\.proj\.", ".out."),
    (r"\.(knn_map_cross|local_cross_attn\.knn_map)\.0\.", ".cross.geometry.edge."),
    (r"\.(merge_map_cross|cross_attn_merge_map)\.", ".cross.geometry.merge."),
    (r"\.(local_(self_)?attn\.)?knn_map\.0\.", ".own.geometry.edge."),
    (r"\.(self_attn_)?merge_map\.", ".own.geometry.merge."),
    (r"\.fc1\.", ".0."),
    (r"\.fc2\.", ".2."),
)

RENAMES: dict[str, Renames] = {
    "pointr": (
        # Every block stores a geometry branch, but only the first of each stack runs it.
        (r"coder\.[1-9]\d*\.(knn|merge)_map", None),
        *_fold(r"foldingnet\.folding1", "folds.0"),
        *_fold(r"foldingnet\.folding2", "folds.1"),
        *_TRANSFORMER,
    ),
    "adapointr": (
        (r"^base_model\.encoder\.norm\.", None),  # stored, but never applied
        (r"^base_model\.query_ranking\.", "ranker."),
        (r"^decode_head\.layer\.", "offsets."),
        *_TRANSFORMER,
    ),
    "pcn": (
        (r"^first_conv\.", "first."),
        (r"^second_conv\.", "second."),
        (r"^mlp\.", "centres."),
        *_fold("final_conv", "fold"),
    ),
}


@CONVERTERS.register("pointr")
@CONVERTERS.register("adapointr")
@CONVERTERS.register("pcn")
def _convert(tensors: Tensors, model: dict[str, Any]) -> Converted:
    name = next((name for name, (mark, _) in MARKS.items() if mark in tensors), None)
    if name is None:
        raise DataError("It is no PoinTr, AdaPoinTr or PCN of github.com/yuxumin/PoinTr. Check experiment.")
    mark, setting = MARKS[name]
    size = len(tensors[mark]) // 3
    if (name, size) != (model["name"], model.get(setting)):
        fits = PRESETS.get((name, size), f"{name}_pcn model.{setting}={size}")
        wanted = MARKS[model["name"]][1]
        raise DataError(
            f"It holds {name} with {setting}={size}, not {model['name']} with {wanted}={model[wanted]}. "
            f"Use experiment={fits}."
        )
    settings = {} if name == "pcn" else {"model.skip_origin": True}
    return Converted(renamed(tensors, RENAMES[name]), "yuxumin/PoinTr", settings)
