name: pointnet2_cls
