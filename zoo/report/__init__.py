"""Tables and pictures of finished runs. They read result files only, and never import torch."""
