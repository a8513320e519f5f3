"""Where the tensors of the authors' checkpoints (github.com/yuxumin/PoinTr) go in these networks.

Each table lists (pattern, replacement) pairs, applied in order to a tensor's name. `None` drops the tensor.
"""

Renames = tuple[tuple[str, str | None], ...]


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
