"""The CPU benchmarks, each in a process of its own, under a line that names the machine: `make bench`."""

import subprocess
import sys
from importlib.metadata import version

import torch

from zoo.training.result import hardware

BENCHMARKS = ["ops", "point_transformer", "completion", "reconstruction", "scaling"]
BENCHMARKS += ["experiments", "caches", "commands", "compare"]


def main() -> None:
    machine = hardware(torch.device("cpu"))
    versions = ", ".join(f"{name} {version(name)}" for name in ("torch", "numba", "fpsample", "pykdtree", "scipy"))
    print(f"{machine['cpu']} ({torch.backends.cpu.get_cpu_capability()}), {machine['threads']} threads; {versions}.")
    for name in BENCHMARKS:
        print(flush=True)
        subprocess.run([sys.executable, "-m", f"benchmarks.{name}", *sys.argv[1:]], check=True)


if __name__ == "__main__":
    main()
