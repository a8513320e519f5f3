"""What each metric is called in the field, which way is better, and in what units tables show it."""

from typing import NamedTuple


class Metric(NamedTuple):
    title: str
    higher_is_better: bool
    scale: float  # from the stored fraction or distance to the units of published tables
    decimals: int

    def show(self, value: float) -> str:
        return f"{value * self.scale:.{self.decimals}f}"

    def beats(self, value: float, other: float) -> bool:
        return value > other if self.higher_is_better else value < other


METRICS = {
    "oa": Metric("OA (%)", True, 100, 1),
    "macc": Metric("mAcc (%)", True, 100, 1),
    "miou": Metric("mIoU (%)", True, 100, 1),
    "instance_miou": Metric("Instance mIoU (%)", True, 100, 1),
    "class_miou": Metric("Class mIoU (%)", True, 100, 1),
    "cd_l1": Metric("CD-L1 (x1000)", False, 1000, 2),
    "cd_l2": Metric("CD-L2 (x1000)", False, 1000, 3),
    "f_score": Metric("F-Score@1%", True, 1, 3),
    "fidelity": Metric("Fidelity (x1000)", False, 1000, 3),
    "mmd": Metric("MMD (x1000)", False, 1000, 3),
    "iou": Metric("IoU", True, 1, 3),
    "sample_iou": Metric("IoU (sample mean)", True, 1, 3),
    "mse": Metric("MSE (x1000)", False, 1000, 2),
}


def describe(metrics: dict[str, float]) -> str:
    return ", ".join(f"{METRICS[name].title} {METRICS[name].show(value)}" for name, value in metrics.items())
