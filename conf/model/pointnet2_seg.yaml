name: pointnet2_seg
