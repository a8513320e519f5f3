"""Point Transformer checkpoints of POSTECH-CVLab/point-transformer and of Pointcept."""

import re
from typing import Any, Literal

from zoo.errors import ConfigError, DataError
from zoo.importing.checkpoints import CONVERTERS, Converted, Renames, Tensors, renamed
from zoo.models.point_transformer.networks import BLOCKS, STAGES


def _unit(theirs: str, ours: str, first: int = 0) -> Renames:
    return (rf"{theirs}\.{first}\.", f"{ours}.linear."), (rf"{theirs}\.{first + 1}\.", f"{ours}.norm.")


def _renames(blocks: list[int]) -> Renames:
    yield r"^backbone\.", ""
    yield r"^enc1\.0\.", "stem."
    yield from _unit(r"^dec5\.0\.linear1", "context.merge")
    yield r"^dec5\.0\.linear2\.0\.", "context.summary."
    yield r"^dec5\.0\.linear3\.0\.", "context.category."
    for stage, count in enumerate(blocks):
        yield rf"^enc{stage + 1}\.0\.", f"down.{stage - 1}."
        yield from ((rf"^enc{stage + 1}\.{block + 1}\.", f"encoder.{stage}.{block}.") for block in range(count))
        yield from _unit(rf"^dec{stage + 1}\.0\.linear1", f"up.{stage}.skip")
        yield from _unit(rf"^dec{stage + 1}\.0\.linear2", f"up.{stage}.coarse")
        yield rf"^dec{stage + 1}\.1\.", f"decoder.{stage}."
    layers = {"bn": "norm", "linear1": "enter.linear", "bn1": "enter.norm", "transformer2?": "attention"}
    layers |= {"bn2": "attention_norm", "linear3": "leave", "bn3": "leave_norm", r"linear_w\.0": "relation_norm"}
    layers |= {"linear_q": "query", "linear_k": "key", "linear_v": "value"}
    layers |= {r"linear_p\.3": "position_out", r"linear_w\.5": "weight_out"}
    yield from ((rf"\.{theirs}\.", f".{ours}.") for theirs, ours in layers.items())
    yield from (*_unit("linear_p", "position_in"), *_unit("linear_w", "weight_in", 2))
    yield from (
        *_unit("^cls", "head.0"),
        *_unit("^cls", "head.2", 4),
        (r"^cls\.3\.", "head.2."),
        (r"^cls\.8\.", "head.4."),
    )


def _network(tensors: Tensors) -> Converted:
    """The weights, with the depth that they have and their trainer's way of padding small clouds."""
    found = [match.groups() for name in tensors if (match := re.match(r"(?:backbone\.)?enc(\d)\.(\d+)\.", name))]
    if not found:
        raise DataError(
            "It has no enc1 to enc5, so it is no Point Transformer of POSTECH or Pointcept. Check experiment."
        )
    blocks = [max((int(block) for s, block in found if int(s) == stage + 1), default=0) for stage in range(STAGES)]
    depth = next((depth for depth, counts in BLOCKS.items() if list(counts) == blocks), blocks)
    source, padding = (
        ("POSTECH", "first") if any(".transformer2." in name for name in tensors) else ("Pointcept", "zero")
    )
    return Converted(renamed(tensors, _renames(blocks)), source, {"model.depth": depth, "model.padding": padding})


@CONVERTERS.register("point_transformer_seg")
def _scenes(tensors: Tensors, model: dict[str, Any], *, colors: Literal["signed", "unit"] | None = None) -> Converted:
    tensors, source, settings = _network(tensors)
    protocol: dict[str, Any] = {"data.preprocess": {"origin": {"at": "corner"}, "signed_colors": colors == "signed"}}
    if source == "Pointcept":
        if colors is None:
            raise ConfigError(
                "Pointcept scaled colours from -1 to 1 before its version 1.6.0, and from 0 to 1 since, and its files "
                "don't say which. Add colors=signed or colors=unit."
            )
        protocol["data.preprocess"]["origin"] = {"at": "plan"}
        protocol |= {"task.votes": "probabilities", "task.max_points": 500_000}  # it tests rooms uncropped
    return Converted(tensors, source, {**settings, **protocol, "task.extent": [1.5, 45.0]})  # S3DIS rooms, in metres


@CONVERTERS.register("point_transformer_cls")
@CONVERTERS.register("point_transformer_partseg")
def _shapes(tensors: Tensors, model: dict[str, Any]) -> Converted:
    tensors, source, settings = _network(tensors)
    normals = "stem.linear.weight" in tensors and tensors["stem.linear.weight"].shape[-1] == 6
    return Converted(tensors, source, {**settings, "data.normals": normals})
