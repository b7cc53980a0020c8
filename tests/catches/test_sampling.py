"""The cases of the sampling operators pass honest float32 kernels, and no faulty ones."""

import numpy as np
import pytest

import kernelvet as kv

F32 = np.float32


def read(src, y, x, border, value):
    height, width = src.shape[-2:]
    row, col = (np.clip(at, 0, n - 1).astype(int) for at, n in ((y, height), (x, width)))
    images = np.arange(src[..., 0, 0].size).reshape(*src.shape[:-2], 1, 1)
    found = src.reshape(-1, height, width)[images, row, col].astype(F32)
    outside = F32(value if border == "constant" else 99)
    return found if border == "replicate" else np.where((row == y) & (col == x), found, outside)


def sample(src, ys, xs, interpolation, border, value, fault):
    """By four weights, where the reference blends twice."""
    if fault == "sixteen_bit_positions":
        ys, xs = ((each + 2**15) % 2**16 - 2**15 for each in (ys, xs))
    if fault == "five_bit_fractions":
        ys, xs = np.floor(ys * 32) / 32, np.floor(xs * 32) / 32
    if fault == "ignores_border_value":
        value = 0
    whole = {"truncates_positions": np.trunc, "lower_pixel_on_a_boundary": lambda v: np.ceil(v) - 1}.get(
        fault, np.floor
    )
    y, x = whole(ys), whole(xs)
    if interpolation == "nearest":
        return read(src, y, x, border, value).astype(src.dtype)
    down, across = (1 - (ys - y), ys - y), (1 - (xs - x), xs - x)
    total = sum(down[i] * across[j] * read(src, y + i, x + j, border, value) for i in (1, 0) for j in (1, 0))
    if fault == "no_blend_with_the_border":
        total = np.where((x < 0) | (y < 0), read(src, y, x, border, value), total)
    total = {"rounds": np.round, "floors": np.floor, "a_little_dark": lambda v: v * F32(1 - 2**-21)}.get(
        fault, F32
    )(total)
    return (
        total
        if src.dtype == F32
        else total.clip(np.iinfo(src.dtype).min, np.iinfo(src.dtype).max).astype(src.dtype)
    )


def warp(fault):
    def kernel(src, matrix, *, interpolation, border, border_value):
        y, x = np.indices(src.shape[-2:], F32, sparse=True)
        xs, ys, *zs = ((c + a * x) + b * y for a, b, c in matrix)
        reciprocal = 1 / (abs(zs[0]) if fault == "drops_the_sign_of_z" else zs[0]) if zs else 1
        return sample(src, ys * reciprocal, xs * reciprocal, interpolation, border, border_value, fault)

    return kernel


def remap(fault):
    def kernel(src, map_x, map_y, *, interpolation, border, border_value):
        with np.errstate(all="ignore"):
            return sample(src, map_y, map_x, interpolation, border, border_value, fault)

    return kernel


def overlaps(n, m, fault):
    ends = np.arange(m + 1, dtype=F32) * (F32(n) / F32(m))
    first = np.floor(ends[:-1])
    for tap in range(n // m + 2):
        share = np.minimum(first + tap + 1, ends[1:]) - np.maximum(first + tap, ends[:-1])
        yield (
            np.minimum(first + tap, n - 1).astype(int),
            F32(share > 0) if fault == "equal_weights" else share.clip(0),
        )


def box_means(src, size, fault):
    for m in reversed(size):
        taps = list(overlaps(src.shape[-1], m, fault))
        src = (
            sum(src[..., at] * share for at, share in taps) * (1 / sum(share for _, share in taps))
        ).swapaxes(-1, -2)
    return src.astype(np.uint8)


def scale(fault):
    def kernel(src, *, size, interpolation, sampling, align_corners, border, border_value):
        if interpolation == "area" and (np.array(src.shape[-2:]) > size).any():
            return box_means(src, size, fault)
        half, positions = F32(sampling == "center" and fault != "ignores_sampling") / 2, []
        for n, m in zip(src.shape[-2:], size, strict=True):
            corner = align_corners and m > 1
            at = (np.arange(m, dtype=F32) + half) * (F32(n - corner) * (1 / F32(m - corner)))
            rounding = F32(align_corners and fault != "floors_aligned_corners") / 2
            positions.append(at - half if interpolation == "bilinear" else at + rounding)
        kind = interpolation.replace("area", "nearest")
        return sample(src, positions[0][:, None], positions[1], kind, border, border_value, fault)

    return kernel


def pyramid(fault):
    def kernel(src, *, levels, border, border_value):
        found = [src]
        for _ in range(1, levels):
            image = found[-1]
            y, x = (np.arange(n % 2 == 0 and fault != "keeps_even_indices", n, 2) for n in image.shape)
            weights = list(enumerate([1, 4, 6, 4, 1], -2))
            total = sum(
                a * b * read(image, y[:, None] + i, x + j, border, border_value)
                for i, a in weights
                for j, b in weights
            )
            found.append(((total + 128 * (fault == "rounds")) // 256).astype(np.uint8))
        return tuple(found)

    return kernel


KERNELS = {
    "warp_affine": warp,
    "warp_perspective": warp,
    "remap": remap,
    "scale": scale,
    "gaussian_pyramid": pyramid,
}
FAULTS = {
    "warp_affine": [
        "rounds",
        "a_little_dark",
        "truncates_positions",
        "lower_pixel_on_a_boundary",
        "sixteen_bit_positions",
    ],
    "warp_perspective": [
        "drops_the_sign_of_z",
        "five_bit_fractions",
        "ignores_border_value",
        "a_little_dark",
    ],
    "remap": ["no_blend_with_the_border", "sixteen_bit_positions", "five_bit_fractions"],
    "scale": [
        *("floors", "a_little_dark", "lower_pixel_on_a_boundary", "ignores_sampling"),
        *("floors_aligned_corners", "equal_weights", "ignores_border_value"),
    ],
    "gaussian_pyramid": ["keeps_even_indices", "rounds"],
}


@pytest.mark.parametrize("operator", KERNELS)
def test_an_honest_kernel_passes(operator):
    kv.check(kv.implementation(operator)(KERNELS[operator](None)), isolate=False)


@pytest.mark.parametrize(("operator", "fault"), [(name, each) for name in FAULTS for each in FAULTS[name]])
def test_a_fault_is_caught_by_its_values(operator, fault, is_caught):
    assert is_caught(operator, KERNELS[operator](fault))
