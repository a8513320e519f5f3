# For CPUs.
name: pointr
queries: 64
patch_points: 36
proxies: [128, 64]
proxy_widths: [16, 32, 32, 64]
proxy_k: 8
width: 64
heads: 2
encoder_depth: 2
decoder_depth: 2
code_width: 128
fold_widths: [32, 16]
