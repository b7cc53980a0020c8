"""Matrix products and convolutions."""

import functools
import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pyopencl as cl
from pyopencl.array import Array

from implementations.cl import products
from implementations.cl.device import is_cpu
from implementations.cl.indices import length_argument
from implementations.cl.kernels.activation import resolve
from implementations.cl.launch import cl_kernel, temporary
from implementations.cl.program import Program, tensor_arguments
from implementations.cl.scheduler import scheduler_of
from implementations.cl.transfer import copy_on_device
from implementations.products import Product, convolutions, dense_product, matrix_product
from validation.call import Call
from validation.implementation import Run, Settings
from validation.window import round_up

GROUP = 128
"""The work-items in a group, for the kernels that share nothing."""


class Tile(NamedTuple):
    """A kernel of product.cl."""

    pixels: int
    outputs: int
    items: int = 128
    lanes: int = 4


CPU_TILE = Tile(64, 64, items=16, lanes=16)
GPU_TILES = {"small": Tile(32, 64), "wide": Tile(64, 128), "tall": Tile(128, 64)}
DEPTH = 16
GROUPS_PER_UNIT = 3
"""So many keep one compute unit of a GPU busy."""
SHORTEST_PART = 128
"""Splitting a sum costs another kernel, which shorter parts would not repay."""
MOST_PHASES = 16
"""In one launch. Each needs room for its packed weights."""
FEW_ROWS = 4
"""Up to so many, each row reads the weights again in less time than packing them would take."""


def _planes_and_pixels(product: Product) -> tuple[int, int]:
    items = product.batch if product.weights_per_item.rows else 1
    return items * product.groups, product.batch // items * product.y.outputs * product.x.outputs


def _enclosing(phases: Sequence[Product]) -> Product:
    """A product with as many outputs and taps as any of the phases."""
    y, x = (
        axes[0]._replace(outputs=max(each.outputs for each in axes), taps=max(each.taps for each in axes))
        for axes in ([each.y for each in phases], [each.x for each in phases])
    )
    return phases[0]._replace(y=y, x=x)


def choose_tiling(device: cl.Device, phases: Sequence[Product], name: str) -> tuple[Tile, int]:
    """The tile, and into how many parts each sum is split."""
    product = _enclosing(phases)
    planes, pixels = _planes_and_pixels(product)
    planes *= len(phases)

    def count(tile: Tile) -> int:
        return planes * math.ceil(pixels / tile.pixels) * math.ceil(product.outputs / tile.outputs)

    large, units = min(GPU_TILES["wide"], GPU_TILES["tall"], key=count), device.max_compute_units
    if is_cpu(device):
        tile, wanted = CPU_TILE, units
    else:
        fitting = large if count(large) >= units else GPU_TILES["small"]
        tile, wanted = GPU_TILES.get(name, fitting), units * GROUPS_PER_UNIT
    return tile, max(1, min(wanted // count(tile), product.channels * product.taps // SHORTEST_PART))


def _aligned(array: Array, lanes: int) -> bool:
    _, offset, pitch = tensor_arguments(array)
    return bool(offset % lanes == pitch % lanes == 0)


def plan_tiled(
    program: Program, queue: cl.CommandQueue, call: Call, phases: Sequence[Product], tile: Tile, parts: int
) -> Run:
    """The phases of a transposed convolution run together. Any other product is a single one."""
    product = _enclosing(phases)
    planes, pixels = _planes_and_pixels(product)
    channels = round_up(product.channels, tile.lanes)
    terms, outputs = round_up(channels * product.taps, DEPTH), round_up(product.outputs, tile.outputs)
    part_terms = round_up(math.ceil(terms / parts), DEPTH)
    parts, all_pixels = math.ceil(terms / part_terms), round_up(pixels, tile.pixels)
    rows, cols = (all_pixels, outputs) if product.channels_last else (outputs, all_pixels)
    described = (
        products.product_argument(call, product),
        products.structure("3q6i", pixels, rows, cols, planes, channels, terms, outputs, parts, part_terms),
        products.phases_argument(queue, call, phases),
    )
    result = products.result_arguments(queue, call, product.groups * product.outputs)
    name = f"multiply_{tile.pixels}x{tile.outputs}"
    whole = tile != CPU_TILE and product.channels_last and channels == product.channels
    ready = call.operator == "gemm" and call.data_type == "float32" and call.b.shape[-2:] == (terms, outputs)
    groups = parts * planes * (all_pixels // tile.pixels) * (outputs // tile.outputs)

    def allocate(size: int) -> Any:
        return scheduler_of(queue).allocate(size * len(phases))

    def each_vector(words: int) -> tuple[tuple[int, int], ...]:
        return (round_up(words // tile.lanes, GROUP), len(phases)), (GROUP, 1)

    def run(src: Array, weights: Array, addend: Array | None, dst: Array) -> None:
        if ready and _aligned(weights, tile.lanes):
            packed = tensor_arguments(weights)
        else:
            packed = allocate(4 * planes * terms * outputs), np.int64(0), np.int64(outputs)
            program.pack(queue, *each_vector(planes * terms * outputs), *described, weights, packed[0])
        partial = allocate(4 * parts * planes * rows * cols) if parts > 1 else None
        multiply = getattr(program, f"{name}_whole" if whole and _aligned(src, tile.lanes) else name)
        multiply(
            queue,
            (groups * tile.items, len(phases)),
            (tile.items, 1),
            *described,
            src,
            *packed,
            partial,
            *result(addend, dst),
        )
        if parts > 1:
            program.add_parts(
                queue, *each_vector(planes * rows * cols), *described, partial, *result(addend, dst)
            )

    return run


def _plan(program: Program, queue: cl.CommandQueue, call: Call, phases: Sequence[Product], tile: str) -> Run:
    return plan_tiled(program, queue, call, phases, *choose_tiling(queue.device, phases, tile))


def _plan_dots(program: Program, queue: cl.CommandQueue, call: Call, product: Product) -> Run:
    group = 1 if is_cpu(queue.device) else 32 if product.channels <= 512 else 256
    grid, described = ((call.dst.size * group,), (group,)), products.product_argument(call, product)
    result = products.result_arguments(queue, call, product.outputs)
    return lambda src, weights, bias, dst: program.dot_products(
        queue, *grid, described, src, weights, *result(bias, dst)
    )


def _settings(device: cl.Device) -> Settings:
    return {"tile": ["fitting"] if is_cpu(device) else ["fitting", *GPU_TILES]}


tiled_kernel = functools.partial(cl_kernel, source="product.cl", options=products.options, settings=_settings)


def plan_depthwise(program: Program, queue: cl.CommandQueue, call: Call, product: Product) -> Run:
    cpu, y, x, outputs = is_cpu(queue.device), product.y, product.x, product.groups * product.outputs
    lanes, strip = (16, 4) if cpu else (4, 4) if product.channels_last else (1, 8)
    strips = math.ceil(y.outputs / strip)
    length, *others = (outputs, x.outputs, strips) if product.channels_last else (x.outputs, strips, outputs)
    grid = math.ceil(length / lanes), *others
    total = product.batch * math.prod(grid)
    plain = resolve(call.activation)[0] == "clamp" and product.outputs == 1 and length % lanes == 0
    usual = not cpu and plain and (y.taps, x.taps, y.dilation, x.dilation) == (3, 3, 1, 1) and y.stride <= 2
    described = (
        np.concatenate([*map(length_argument, grid), [total, product.batch]]),
        products.product_argument(call, product),
    )
    result = products.result_arguments(queue, call, outputs)

    def run(src: Array, weights: Array, bias: Array | None, dst: Array) -> None:
        image = call.src.rows // product.batch * int(tensor_arguments(src)[2])
        unrolled = usual and image < 2**31 and _aligned(src, lanes) and _aligned(weights, lanes)
        kernel = getattr(program, f"stride_{y.stride}" if unrolled else "any_filter")
        kernel(queue, (round_up(total, GROUP),), (GROUP,), *described, src, weights, *result(bias, dst))

    return run


def _depthwise_options(call: Call) -> list[str]:
    return [*products.options(call), f"-DGPU_LANES={4 if call.layout == 'NHWC' else 1}"]


@cl_kernel("depthwise_conv2d", source="depthwise.cl", options=_depthwise_options)
def depthwise_conv2d(program: Program, queue: cl.CommandQueue, call: Call) -> Run:
    return plan_depthwise(program, queue, call, *convolutions(call))


@tiled_kernel("conv2d")
@tiled_kernel("deconv2d")
def convolution(program: Program, queue: cl.CommandQueue, call: Call, tile: str) -> Run:
    phases = convolutions(call)
    runs = [
        _plan(program, queue, call, phases[n : n + MOST_PHASES], tile)
        for n in range(0, len(phases), MOST_PHASES)
    ]

    def run(*tensors: Array | None) -> None:
        for each in runs:
            each(*tensors)

    return run


@tiled_kernel("gemm")
@tiled_kernel("gemm_lowp")
def gemm(program: Program, queue: cl.CommandQueue, call: Call, tile: str) -> Run:
    return _plan(program, queue, call, [matrix_product(call)], tile)


@tiled_kernel("fully_connected")
def fully_connected(program: Program, queue: cl.CommandQueue, call: Call, tile: str) -> Run:
    product = dense_product(call)
    few = call.dst.rows <= FEW_ROWS
    run = _plan_dots(program, queue, call, product) if few else _plan(program, queue, call, [product], tile)

    def flattened(src: Array) -> Array:
        if src.ndim == 2:
            return src
        if not src.flags.c_contiguous:
            src = copy_on_device(src, temporary(queue, src.shape, src.dtype), scheduler_of(queue))
        return src.reshape(src.shape[0], -1)

    return lambda src, *others: run(flattened(src), *others)
