# For CPUs, at 127x127: a narrow trunk that is trained with the rest.
name: pix2vox_f
trunk_width: 0.125
width: 0.5
