"""Point-cloud completion: PoinTr (Yu et al., ICCV 2021), AdaPoinTr (Yu et al., TPAMI 2023), PCN (Yuan et al., 2018)."""

from zoo.models.completion.adapointr import AdaPoinTr, Denoised
from zoo.models.completion.baselines import InputUnchanged, NearestShape
from zoo.models.completion.parts import Completion
from zoo.models.completion.pcn import PCN
from zoo.models.completion.pointr import PoinTr

__all__ = ["PCN", "AdaPoinTr", "Completion", "Denoised", "InputUnchanged", "NearestShape", "PoinTr"]
