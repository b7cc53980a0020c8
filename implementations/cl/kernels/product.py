"""Matrix products and convolutions."""

import math
from typing import NamedTuple

import numpy as np
import pyopencl as cl
from pyopencl.array import Array

from implementations.cl import products
from implementations.cl.device import is_cpu
from implementations.cl.launch import cl_kernel, temporary
from implementations.cl.program import Program
from implementations.cl.scheduler import scheduler_of
from implementations.cl.transfer import copy_on_device
from implementations.products import Product, convolutions, dense_product, matrix_product
from validation.call import Call
from validation.implementation import Run
from validation.window import round_up

GROUP = 128
"""The work-items in a group, for the kernels that share nothing."""


class Tile(NamedTuple):
    """A kernel of product.cl: `across` by `down` work-items, each with `rows` by `cols` sums."""

    across: int
    down: int
    lanes: int = 4
    depth: int = 8
    rows: int = 8
    cols: int = 8

    def extent(self, channels_last: bool) -> tuple[int, int]:
        """Its pixels and outputs."""
        rows, cols = self.down * self.rows, self.across * self.cols
        return (rows, cols) if channels_last else (cols, rows)


CPU_TILE = Tile(4, 4, lanes=16, depth=16, rows=16, cols=16)
GPU_TILES = [Tile(16, 16), Tile(16, 8), Tile(8, 16), Tile(8, 8)]
ITEMS_PER_UNIT = 512
"""So many work-items keep one compute unit of a GPU busy."""
SHORTEST_PART = 64


def _planes_and_pixels(product: Product) -> tuple[int, int]:
    items = product.batch if product.weights_per_item.rows else 1
    return items * product.groups, product.batch // items * product.y.count * product.x.count


def choose_tiling(device: cl.Device, product: Product) -> tuple[Tile, int]:
    """The tile, and into how many parts each sum is split."""
    planes, pixels = _planes_and_pixels(product)

    def work_items(tile: Tile) -> int:
        sides = zip((pixels, product.outputs), tile.extent(product.channels_last), strict=True)
        return planes * math.prod(math.ceil(n / side) for n, side in sides) * tile.across * tile.down

    if is_cpu(device):
        tile, wanted = CPU_TILE, device.max_compute_units * CPU_TILE.across * CPU_TILE.down
    else:
        wanted = device.max_compute_units * ITEMS_PER_UNIT
        fitting = [each for each in GPU_TILES if each.across * each.down <= device.max_work_group_size]
        least = min(map(work_items, fitting))
        tile = next(each for each in fitting if work_items(each) <= 1.1 * least)
    return tile, max(1, min(wanted // work_items(tile), product.channels * product.taps // SHORTEST_PART))


def plan_tiled(
    program: Program, queue: cl.CommandQueue, call: Call, product: Product, tile: Tile, parts: int
) -> Run:
    planes, pixels = _planes_and_pixels(product)
    tile_pixels, tile_outputs = tile.extent(product.channels_last)
    channels = round_up(product.channels, tile.lanes)
    terms, outputs = round_up(channels * product.taps, tile.depth), round_up(product.outputs, tile_outputs)
    part_terms = round_up(math.ceil(terms / parts), tile.depth)
    parts, all_pixels = math.ceil(terms / part_terms), round_up(pixels, tile_pixels)
    rows, cols = (all_pixels, outputs) if product.channels_last else (outputs, all_pixels)
    described = (
        products.product_argument(call, product),
        products.structure("3q6i", pixels, rows, cols, planes, channels, terms, outputs, parts, part_terms),
    )
    result = products.result_arguments(queue, call, product.groups * product.outputs)
    multiply, items = getattr(program, f"multiply_{tile.across}x{tile.down}"), tile.across * tile.down
    groups = parts * planes * (all_pixels // tile_pixels) * (outputs // tile_outputs)
    allocate = scheduler_of(queue).allocate

    def each_vector(words: int) -> tuple[tuple[int], tuple[int]]:
        return (round_up(words // tile.lanes, GROUP),), (GROUP,)

    def run(src: Array, weights: Array, addend: Array | None, dst: Array) -> None:
        packed = allocate(4 * planes * terms * outputs)
        partial = allocate(4 * parts * planes * rows * cols) if parts > 1 else None
        program.pack(queue, *each_vector(planes * terms * outputs), *described, weights, packed)
        multiply(queue, (groups * items,), (items,), *described, src, packed, partial, *result(addend, dst))
        if parts > 1:
            program.add_parts(
                queue, *each_vector(planes * rows * cols), *described, partial, *result(addend, dst)
            )

    return run


def _plan(program: Program, queue: cl.CommandQueue, call: Call, product: Product) -> Run:
    return plan_tiled(program, queue, call, product, *choose_tiling(queue.device, product))


def plan_depthwise(program: Program, queue: cl.CommandQueue, call: Call, product: Product) -> Run:
    cpu, y, x, outputs = is_cpu(queue.device), product.y, product.x, product.groups * product.outputs
    lanes, strip = (16, 4) if cpu else (4, 4) if product.channels_last else (1, 8)
    length, others = (outputs, x.count) if product.channels_last else (x.count, outputs)
    total = product.batch * others * math.ceil(y.count / strip) * math.ceil(length / lanes)
    unrolled = not cpu and (y.taps, x.taps, y.dilation) == (3, 3, 1) and y.stride <= 2
    kernel = getattr(program, f"three_stride_{y.stride}" if unrolled else "any_filter")
    described = np.int64(total), products.product_argument(call, product)
    result = products.result_arguments(queue, call, outputs)
    size = (round_up(total, GROUP),), (GROUP,)
    return lambda src, weights, bias, dst: kernel(queue, *size, *described, src, weights, *result(bias, dst))


def _depthwise_options(call: Call) -> list[str]:
    return [*products.options(call), f"-DGPU_LANES={4 if call.layout == 'NHWC' else 1}"]


@cl_kernel("depthwise_conv2d", source="depthwise.cl", options=_depthwise_options)
def depthwise_conv2d(program: Program, queue: cl.CommandQueue, call: Call) -> Run:
    return plan_depthwise(program, queue, call, *convolutions(call))


@cl_kernel("conv2d", source="product.cl", options=products.options)
@cl_kernel("deconv2d", source="product.cl", options=products.options)
def convolution(program: Program, queue: cl.CommandQueue, call: Call) -> Run:
    runs = [_plan(program, queue, call, each) for each in convolutions(call)]

    def run(*tensors: Array | None) -> None:
        for each in runs:
            each(*tensors)

    return run


@cl_kernel("gemm", source="product.cl", options=products.options)
@cl_kernel("gemm_lowp", source="product.cl", options=products.options)
def gemm(program: Program, queue: cl.CommandQueue, call: Call) -> Run:
    return _plan(program, queue, call, matrix_product(call))


@cl_kernel("fully_connected", source="product.cl", options=products.options)
def fully_connected(program: Program, queue: cl.CommandQueue, call: Call) -> Run:
    run = _plan(program, queue, call, dense_product(call))

    def flattened(src: Array) -> Array:
        if src.ndim == 2:
            return src
        if not src.flags.c_contiguous:
            src = copy_on_device(src, temporary(queue, src.shape, src.dtype), scheduler_of(queue))
        return src.reshape(src.shape[0], -1)

    return lambda src, *others: run(flattened(src), *others)
