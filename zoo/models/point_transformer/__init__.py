"""Point Transformer (Zhao, Jiang, Jia, Torr and Koltun, ICCV 2021)."""

from zoo.models.point_transformer.layer import PointTransformerLayer
from zoo.models.point_transformer.networks import (
    PointTransformerClassifier,
    PointTransformerPartSegmenter,
    PointTransformerSegmenter,
)

__all__ = [
    "PointTransformerClassifier",
    "PointTransformerLayer",
    "PointTransformerPartSegmenter",
    "PointTransformerSegmenter",
]
