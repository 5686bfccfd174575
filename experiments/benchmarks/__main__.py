"""Prints every speed figure in the docs: python -m experiments.benchmarks [NAME ...]"""

import argparse
import os
import pkgutil
import subprocess
import sys
from importlib import import_module
from pathlib import Path

from experiments.benchmarks.figures import print_figure

NAMES = [
    module.name
    for module in pkgutil.iter_modules([str(Path(__file__).parent)])
    if module.name not in ("__main__", "bare_loop", "figures", "logged_spread", "mappo")
]


def print_figures(name: str) -> None:
    print(f"\n{name}")
    for figure in import_module(f"experiments.benchmarks.{name}").measure():
        print_figure(figure)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=", ".join(NAMES))
    names = parser.parse_args().names or NAMES
    if unknown := set(names) - set(NAMES):
        parser.error(f"no benchmark is called {min(unknown)}; choose from {', '.join(NAMES)}")
    os.environ["OPENBLAS_NUM_THREADS"] = "1"
    if len(names) == 1:
        print_figures(names[0])
        return
    # A process each, so that one's memory and caches do not reach the next.
    command = [sys.executable, "-m", "experiments.benchmarks"]
    sys.exit(max(abs(subprocess.run([*command, name], check=False).returncode) for name in names))


main()
