"""Finds edges, corners and HOG features in a photograph, on an OpenCL device.

    python examples/photo_features.py [PICTURE] [--out FOLDER]

The picture goes to the device once, and the results come back at the end. In between, the host reads only
the few counters that tell it how long a list of corners is.
"""

import argparse
from pathlib import Path

import numpy as np
from matplotlib import cbook
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from PIL import Image, ImageOps

import kernelvet as kv

LONGEST_SIDE = 1200
CELL, BINS = 16, 9


def find_features(grey, backend="cl"):
    """Each step takes the arrays of the one before where they lie."""

    def step(operator, src, **params):
        return kv.compute(operator, src, backend=backend, **params)

    if (excess := max(grey.shape) / LONGEST_SIDE) > 1:
        grey = step("scale", grey, size=[max(1, round(n / excess)) for n in grey.shape], interpolation="area")
    smooth = step("gaussian5x5", grey, border="replicate")
    cell = [CELL, CELL]
    return {
        "grey": grey,
        "edges": step("canny", smooth, lower=25, upper=70, border="replicate"),
        "harris": step("harris_corners", smooth, threshold=2e-5, min_distance=8, border="replicate")[0],
        "fast": step("fast_corners", smooth, threshold=20)[0],
        "hog": step("hog_descriptor", smooth, cell_size=cell, block_size=cell, block_stride=cell, norm="l2"),
    }


def draw_edges(axes, found):
    axes.imshow(found["edges"], cmap="gray_r", vmin=0, vmax=255)


def draw_corners(axes, found):
    axes.imshow(found["grey"], cmap="gray", vmin=0, vmax=255)
    for name, label, style in (("harris", "Harris", "o"), ("fast", "FAST", "+")):
        y, x = found[name].T
        colour = "gold" if name == "harris" else "deepskyblue"
        axes.plot(x, y, style, color=colour, fillstyle="none", label=f"{label}: {len(x)}")
    axes.legend(loc="upper left")


def draw_hog(axes, found):
    """A stroke for each bin of each cell, across its gradient and so along the edge."""
    axes.imshow(found["grey"] // 4, cmap="gray", vmin=0, vmax=255)
    row, column, index = np.indices(found["hog"].shape).reshape(3, -1)
    angle, weight = (index - 0.5) * np.pi / BINS, found["hog"].ravel()
    centres = (np.column_stack([column, row]) + 0.5) * CELL
    reach = np.column_stack([-np.sin(angle), np.cos(angle)]) * (weight * CELL * 0.65)[:, None]
    strokes = np.stack([centres - reach, centres + reach], axis=1)
    axes.add_collection(LineCollection(strokes, colors="white", linewidths=0.8), autolim=False)


def save_pictures(found, folder):
    folder.mkdir(parents=True, exist_ok=True)
    height, width = found["grey"].shape
    for name, draw in (("edges", draw_edges), ("corners", draw_corners), ("hog", draw_hog)):
        figure = Figure(figsize=(width / 100, height / 100), dpi=100)
        axes = figure.add_axes((0, 0, 1, 1))
        axes.set_axis_off()
        draw(axes, found)
        figure.savefig(folder / f"{name}.png")


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    sample = cbook.get_sample_data("grace_hopper.jpg", asfileobj=False)
    parser.add_argument(
        "picture", nargs="?", default=sample, help="by default matplotlib's sample photograph"
    )
    parser.add_argument(
        "--out", type=Path, default=Path("photo-features"), help="the folder for the pictures"
    )
    arguments = parser.parse_args()
    try:
        with Image.open(arguments.picture) as picture:
            grey = np.asarray(ImageOps.exif_transpose(picture).convert("L"))
        found = {name: kv.to_host(each) for name, each in find_features(kv.to_device(grey)).items()}
        save_pictures(found, arguments.out)
    except (OSError, ValueError) as error:
        parser.error(str(error))
    print(f"{np.count_nonzero(found['edges'])} edge pixels, {found['hog'].size} HOG features")
    print(f"{len(found['harris'])} Harris corners, {len(found['fast'])} FAST corners")
    print(f"pictures: {arguments.out}")


if __name__ == "__main__":
    main()
