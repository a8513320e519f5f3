name: pointnet2_partseg
