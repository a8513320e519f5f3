# Figures that others have published, in the units of the tables and with the digits that their sources print.
# A benchmark is matched by a result's data name, data split and number of test samples.
# `quoted: true` marks a figure whose source is not the method's own authors.

sources:
  - &pt {title: "Zhao et al. 2021", url: "https://arxiv.org/abs/2012.09164"}
  - &postech {title: "POSTECH-CVLab/point-transformer", url: "https://github.com/POSTECH-CVLab/point-transformer"}
  - &cbl {title: "LiyaoTang/contrastBoundary", url: "https://github.com/LiyaoTang/contrastBoundary"}
  - &ptv2 {title: "Pointcept/PointTransformerV2", url: "https://github.com/Pointcept/PointTransformerV2"}
  - &pointcept {title: "Pointcept/Pointcept", url: "https://github.com/Pointcept/Pointcept"}
  - &sonata {title: "Pointcept/Pointcept#394", url: "https://github.com/Pointcept/Pointcept/issues/394"}
  - &pointnext {title: "PointNeXt's model zoo", url: "https://github.com/guochengqian/PointNeXt"}
  - &pointmlp {title: "ma-xu/pointMLP-pytorch", url: "https://github.com/ma-xu/pointMLP-pytorch"}
  - &dela {title: "Matrix-ASC/DeLA", url: "https://github.com/Matrix-ASC/DeLA"}
  - &yan {title: "yanx27/Pointnet_Pointnet2_pytorch", url: "https://github.com/yanx27/Pointnet_Pointnet2_pytorch"}
  - &pointr {title: "yuxumin/PoinTr", url: "https://github.com/yuxumin/PoinTr"}
  - &kitti {title: "yuxumin/PoinTr#22", url: "https://github.com/yuxumin/PoinTr/issues/22"}
  - &pointattn {title: "ohhhyeahhh/PointAttN", url: "https://github.com/ohhhyeahhh/PointAttN"}
  - &cra {title: "EasyRy/CRA-PCN", url: "https://github.com/EasyRy/CRA-PCN"}
  - &hyper {title: "Ethan-Zheng136/Hyper-2", url: "https://github.com/Ethan-Zheng136/Hyper-2"}
  - &aan {title: "hufeiCUC/3van", url: "https://github.com/hufeiCUC/3van"}
  - &pix2vox {title: "thangktran/Pix2Vox-ResNet", url: "https://github.com/thangktran/Pix2Vox-ResNet"}
  - &r3davit {title: "epicgzs1112/R3Davit", url: "https://github.com/epicgzs1112/R3Davit"}
  - &umiformer {title: "GaryZhu1996/UMIFormer", url: "https://github.com/GaryZhu1996/UMIFormer"}
  - &lrgt {title: "the README of LRGT", url: "https://github.com/LiyingCV/Long-Range-Grouping-Transformer"}

benchmarks:
  - data: ModelNet40
    split: official
    samples: 2468
    figures:
      - {method: PointNet, source: *yan, quoted: true, metrics: {oa: 89.2}}
      - {method: PointNet++, source: *yan, quoted: true, metrics: {oa: 91.9}}
      - {method: Point Transformer, source: *pt, metrics: {oa: 93.7, macc: 90.6}}
      - {method: PointVector-S, source: *pointnext, quoted: true, metrics: {oa: 93.5}}
      - {method: PointNeXt-S, source: *pointnext, metrics: {oa: 93.7}}
      - {method: DeLA, source: *dela, note: mean of 3 runs, metrics: {oa: 93.75}}
      - {method: PointMLP, source: *pointmlp, note: no voting, metrics: {oa: 94.1}}

  - data: ShapeNetPart
    split: official
    samples: 2874
    figures:
      - {method: PointNet, source: *yan, quoted: true, metrics: {instance_miou: 83.7, class_miou: 80.4}}
      - {method: PointNet++, source: *yan, quoted: true, metrics: {instance_miou: 85.1, class_miou: 81.9}}
      - {method: Point Transformer, source: *pt, metrics: {instance_miou: 86.6, class_miou: 83.7}}
      - {method: PointVector-S, source: *pointnext, quoted: true, metrics: {instance_miou: 86.9}}
      - {method: DeLA, source: *dela, note: mean of 3 runs, metrics: {instance_miou: 86.94, class_miou: 85.41}}
      - {method: PointNeXt-S, source: *pointnext, metrics: {instance_miou: 87.0, class_miou: 85.2}}

  - data: S3DIS
    split: test on Area 5
    samples: 68
    note: The first author's code and Pointcept choose their checkpoint on Area 5 itself.
    figures:
      - method: Point Transformer
        source: *pt
        metrics: {miou: 70.4, macc: 76.5, oa: 90.8}
        per_class:
          miou: {ceiling: 94.0, floor: 98.5, wall: 86.3, beam: 0.0, column: 38.0, window: 63.4, door: 74.3,
            table: 89.1, chair: 82.4, sofa: 74.3, bookcase: 80.2, board: 76.0, clutter: 59.3}
      - method: Point Transformer
        source: *postech
        note: the first author's code
        metrics: {miou: 70.0, macc: 76.8, oa: 90.4}
      - {method: PointNet++ (SSG), source: *yan, note: its own training, metrics: {miou: 53.5, oa: 83.0}}
      - {method: PointNeXt-XL, source: *pointnext, metrics: {miou: 70.5}}
      - {method: Point Transformer + CBL, source: *cbl, metrics: {miou: 71.6}}
      - {method: PointVector-XL, source: *pointnext, quoted: true, metrics: {miou: 72.3}}
      - {method: PTv2, source: *ptv2, note: the released code, metrics: {miou: 72.6}}
      - {method: DeLA, source: *dela, note: mean of 3 runs, metrics: {miou: 73.48}}
      - {method: PTv3, source: *pointcept, metrics: {miou: 73.6}}
      - {method: PTv3 + PPT, source: *pointcept, note: extra data, metrics: {miou: 75.4}}
      - {method: Sonata, source: *sonata, quoted: true, note: pretrained, metrics: {miou: 76.0}}

  - data: S3DIS
    split: 6-fold
    samples: 271
    figures:
      - {method: Point Transformer, source: *pt, metrics: {miou: 73.5, macc: 81.9, oa: 90.2}}
      - {method: PointNeXt-XL, source: *pointnext, metrics: {miou: 74.9}}
      - {method: PointVector-XL, source: *pointnext, quoted: true, metrics: {miou: 78.4}}

  - data: PCN
    split: official
    samples: 1200
    note: &chosen_on_test PoinTr's and AdaPoinTr's recipes choose their checkpoint on the test split.
    figures:
      - {method: PCN, source: *hyper, quoted: true, metrics: {cd_l1: 9.64, f_score: 0.695}}
      - {method: PoinTr, source: *pointr, note: "the paper, trained on one view of eight", metrics: {cd_l1: 8.38}}
      - {method: PoinTr, source: *hyper, quoted: true, note: the paper, metrics: {f_score: 0.745}}
      - {method: PoinTr, source: *pointr, note: the PCN_new checkpoint, metrics: {cd_l1: 7.26}}
      - {method: SnowflakeNet, source: *hyper, quoted: true, metrics: {cd_l1: 7.21, f_score: 0.801}}
      - {method: PointAttN, source: *pointattn, metrics: {cd_l1: 6.86}}
      - {method: SeedFormer, source: *hyper, quoted: true, metrics: {cd_l1: 6.74, f_score: 0.818}}
      - {method: SVDFormer, source: *hyper, quoted: true, metrics: {cd_l1: 6.54, f_score: 0.841}}
      - {method: AdaPoinTr, source: *pointr, metrics: {cd_l1: 6.53}}
      - {method: CRA-PCN, source: *cra, note: its training log, metrics: {cd_l1: 6.40}}
      - {method: Hyper², source: *hyper, metrics: {cd_l1: 6.36, f_score: 0.854}}

  - data: ShapeNet-55
    split: official
    samples: 252432 # 10,518 shapes, 8 viewpoints, 3 difficulties
    note: &crops >-
      PoinTr and AdaPoinTr choose their checkpoint on the test split, and average over categories. Other papers may
      average over samples, which gives lower distances.
    figures:
      - method: PCN
        source: *hyper
        quoted: true
        metrics: {cd_l2: 2.66, f_score: 0.133}
        by_difficulty: {cd_l2: {easy: 1.94, median: 1.96, hard: 4.08}}
      - method: SnowflakeNet
        source: *pointr
        quoted: true
        metrics: {cd_l2: 1.24}
        by_difficulty: {cd_l2: {easy: 0.70, median: 1.06, hard: 1.96}}
      - {method: PoinTr, source: *pointr, metrics: {cd_l2: 1.09}}
      - method: PoinTr
        source: *hyper
        quoted: true
        metrics: {f_score: 0.464}
        by_difficulty: {cd_l2: {easy: 0.58, median: 0.88, hard: 1.79}}
      - method: SeedFormer
        source: *hyper
        quoted: true
        metrics: {cd_l2: 0.92, f_score: 0.472}
        by_difficulty: {cd_l2: {easy: 0.50, median: 0.77, hard: 1.49}}
      - method: SVDFormer
        source: *hyper
        quoted: true
        metrics: {cd_l2: 0.83, f_score: 0.451}
        by_difficulty: {cd_l2: {easy: 0.48, median: 0.70, hard: 1.30}}
      - method: AdaPoinTr
        source: *pointr
        metrics: {cd_l2: 0.81}
        by_difficulty: {cd_l2: {easy: 0.50, median: 0.69, hard: 1.24}}
      - method: Hyper²
        source: *hyper
        metrics: {cd_l2: 0.64, f_score: 0.523}
        by_difficulty: {cd_l2: {easy: 0.37, median: 0.55, hard: 1.01}}

  - data: ShapeNet-34
    split: official
    samples: 81600 # 3,400 shapes
    note: *crops
    figures:
      - {method: PCN, source: *hyper, quoted: true, metrics: {cd_l2: 2.22}}
      - {method: PoinTr, source: *hyper, quoted: true, metrics: {cd_l2: 1.23}}
      - {method: SeedFormer, source: *hyper, quoted: true, metrics: {cd_l2: 0.83}}
      - {method: SVDFormer, source: *hyper, quoted: true, metrics: {cd_l2: 0.75}}
      - {method: Hyper², source: *hyper, metrics: {cd_l2: 0.62}}

  - data: ShapeNet-Unseen21
    split: official
    samples: 55320 # 2,305 shapes
    note: *crops
    figures:
      - {method: PCN, source: *hyper, quoted: true, metrics: {cd_l2: 3.85}}
      - {method: PoinTr, source: *pointr, note: listed there as ShapeNet-34, metrics: {cd_l2: 2.05}}
      - {method: SeedFormer, source: *hyper, quoted: true, metrics: {cd_l2: 1.34}}
      - {method: SVDFormer, source: *hyper, quoted: true, metrics: {cd_l2: 1.28}}
      - {method: AdaPoinTr, source: *pointr, note: listed there as ShapeNet-34, metrics: {cd_l2: 1.23}}
      - {method: Hyper², source: *hyper, metrics: {cd_l2: 0.80}}

  - data: Projected ShapeNet-55
    split: official
    samples: 10509
    note: *chosen_on_test
    figures:
      - {method: PCN, source: *pointr, quoted: true, metrics: {cd_l1: 16.64, f_score: 0.403}}
      - {method: TopNet, source: *pointr, quoted: true, metrics: {cd_l1: 16.35, f_score: 0.337}}
      - {method: GRNet, source: *pointr, quoted: true, metrics: {cd_l1: 12.81, f_score: 0.491}}
      - {method: SnowflakeNet, source: *pointr, quoted: true, metrics: {cd_l1: 11.34, f_score: 0.594}}
      - {method: PoinTr, source: *pointr, metrics: {cd_l1: 10.68, f_score: 0.615}}
      - {method: AdaPoinTr, source: *pointr, metrics: {cd_l1: 9.58, f_score: 0.70}}

  - data: Projected ShapeNet-34
    split: official
    samples: 3396
    note: *chosen_on_test
    figures:
      - {method: AdaPoinTr, source: *pointr, metrics: {cd_l1: 9.12}}

  - data: KITTI cars
    split: official
    samples: 2401
    note: PoinTr's script mirrors the reference cars at random, so its MMD varies from one scoring to the next.
    figures:
      - {method: PCN, source: *hyper, quoted: true, metrics: {mmd: 1.366}}
      - {method: PoinTr, source: *kitti, quoted: true, note: the paper, metrics: {mmd: 0.526}}
      - {method: SeedFormer, source: *hyper, quoted: true, metrics: {mmd: 0.516}}
      - {method: PoinTr, source: *pointr, metrics: {mmd: 0.504}}
      - {method: SVDFormer, source: *hyper, quoted: true, metrics: {mmd: 0.145}}
      - {method: Hyper², source: *hyper, metrics: {mmd: 0.109}}

  - data: ShapeNet
    split: "3D-R2N2's"
    samples: 8762
    note: AAN's paper compares with 3D-R2N2 and PSGN, but doesn't state its own split.
    figures:
      - method: 3D-R2N2
        source: *aan
        quoted: true
        note: one view
        metrics: {iou: 0.560}
        per_class:
          iou: {aeroplane: 0.513, bench: 0.421, cabinet: 0.716, car: 0.798, chair: 0.466, display: 0.468, lamp: 0.381,
            speaker: 0.662, rifle: 0.544, sofa: 0.628, table: 0.513, telephone: 0.661, watercraft: 0.513}
      - method: PSGN
        source: *aan
        quoted: true
        note: predicts points, not voxels
        metrics: {iou: 0.640}
        per_class:
          iou: {aeroplane: 0.601, bench: 0.550, cabinet: 0.771, car: 0.831, chair: 0.544, display: 0.552, lamp: 0.462,
            speaker: 0.737, rifle: 0.604, sofa: 0.708, table: 0.606, telephone: 0.749, watercraft: 0.611}
      - method: 3DAE
        source: *aan
        note: AAN's coarse branch
        metrics: {iou: 0.627}
        per_class:
          iou: {aeroplane: 0.565, bench: 0.499, cabinet: 0.755, car: 0.828, chair: 0.605, display: 0.591, lamp: 0.574,
            speaker: 0.715, rifle: 0.508, sofa: 0.693, table: 0.598, telephone: 0.697, watercraft: 0.535}
      # Its values by category look shuffled in the source.
      - {method: AAN, source: *aan, metrics: {iou: 0.640}}

  - data: ShapeNet
    split: "Pix2Vox's"
    samples: 8770
    note: Pix2Vox averages over samples. The later means are put in the same column, whether or not they say so.
    figures:
      - method: Pix2Vox-F
        source: *pix2vox
        quoted: true
        metrics: {sample_iou: 0.634}
        per_class:
          iou: {aeroplane: 0.600, bench: 0.538, cabinet: 0.765, car: 0.837, chair: 0.535, display: 0.511, lamp: 0.435,
            speaker: 0.707, rifle: 0.598, sofa: 0.687, table: 0.587, telephone: 0.770, watercraft: 0.582}
      - method: Pix2Vox-A
        source: *pix2vox
        quoted: true
        metrics: {sample_iou: 0.661}
        per_class:
          iou: {aeroplane: 0.684, bench: 0.616, cabinet: 0.792, car: 0.854, chair: 0.567, display: 0.537, lamp: 0.443,
            speaker: 0.714, rifle: 0.615, sofa: 0.709, table: 0.601, telephone: 0.776, watercraft: 0.594}
      - method: Pix2Vox++
        source: *r3davit
        quoted: true
        metrics: {sample_iou: 0.670}
        per_class:
          iou: {aeroplane: 0.673, bench: 0.607, cabinet: 0.798, car: 0.857, chair: 0.581, display: 0.548, lamp: 0.456,
            speaker: 0.720, rifle: 0.617, sofa: 0.724, table: 0.619, telephone: 0.809, watercraft: 0.602}
      - method: 3D-RETR
        source: *r3davit
        quoted: true
        metrics: {sample_iou: 0.679}
        per_class:
          iou: {aeroplane: 0.705, bench: 0.654, cabinet: 0.808, car: 0.859, chair: 0.589, display: 0.566, lamp: 0.478,
            speaker: 0.727, rifle: 0.671, sofa: 0.736, table: 0.626, telephone: 0.768, watercraft: 0.636}
      - {method: UMIFormer, source: *umiformer, metrics: {sample_iou: 0.6802}}
      - {method: LRGT, source: *lrgt, metrics: {sample_iou: 0.6962}}
      - method: R3Davit
        source: *r3davit
        metrics: {sample_iou: 0.711}
        per_class:
          iou: {aeroplane: 0.726, bench: 0.674, cabinet: 0.826, car: 0.873, chair: 0.623, display: 0.603, lamp: 0.509,
            speaker: 0.748, rifle: 0.684, sofa: 0.761, table: 0.668, telephone: 0.835, watercraft: 0.656}
