"""A Triton kernel on a GPU: kernelvet check examples/triton_kernel.py. Needs PyTorch with CUDA."""

import triton
import triton.language as tl

import kernelvet as kv


@triton.jit
def leaky_relu(src, dst, count, slope, BLOCK: tl.constexpr):
    at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    x = tl.load(src + at, mask=at < count).to(tl.float32)
    tl.store(dst + at, tl.where(x > 0, x, slope * x), mask=at < count)


@kv.implementation(
    "activation",
    dtypes=["float32", "float16"],
    only={"function": ["leaky_relu"]},
    arrays="torch",
    contiguous=True,
    settings={"block": [1024, 128]},
)
def triton_leaky_relu(src, *, a, out, block):
    leaky_relu[(triton.cdiv(src.numel(), block),)](src, out, src.numel(), a, BLOCK=block)
