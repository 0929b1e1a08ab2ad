"""The word-image paper's Figures 3 to 5, and pictures of its maps, on Fashion-MNIST.

python -m benchmarks.vectors_figures docs/images
"""

import argparse
from pathlib import Path

from matplotlib.figure import Figure

from benchmarks.timing import print_table
from benchmarks.vectors_data import fashion_images, fashion_labels
from fpig.baselines import GHSOM, SOM
from fpig.evaluation.probing import probing_table
from fpig.evaluation.probing_plots import write_probing_figure


def draw_maps(folder: Path) -> None:
    X = fashion_images("train")[:6_650]
    som = SOM((17, 24), final_width=0.6).fit(X)
    figure = Figure(figsize=(12, 4.3), layout="constrained")
    left, right = figure.subplots(1, 2, width_ratios=[1, 1.1])
    som.plot_prototypes((28, 28), left)
    som.plot_u_matrix(right)
    figure.savefig(folder / "som.png", dpi=100)
    figure = Figure(figsize=(7, 4.5), layout="constrained")
    GHSOM(tau1=0.7, tau2=0.55, max_depth=3).fit(X).plot_hierarchy(figure.subplots())
    figure.savefig(folder / "ghsom.png", dpi=100)


def draw_probing(folder: Path) -> None:
    classes, wanted = fashion_labels("train"), fashion_labels("t10k")[:1_000, None]
    queries = fashion_images("t10k")[: len(wanted)]
    table = probing_table(fashion_images("train"), queries, lambda found: classes[found] == wanted)
    print_table(table.to_dict("records"))
    write_probing_figure(table, folder / "probing-fashion.png", "Fashion-MNIST, 60,000 pictures")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    draw_maps(parser.parse_args().folder)
    draw_probing(parser.parse_args().folder)
