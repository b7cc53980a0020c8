"""A C function through ctypes: kernelvet check examples/c_function.py. Needs a C compiler."""

import ctypes
import subprocess
import tempfile
from functools import cache
from pathlib import Path

import kernelvet as kv


@cache
def library():
    with tempfile.TemporaryDirectory() as folder:
        built = f"{folder}/elu.so"
        source = Path(__file__).with_name("elu.c")
        subprocess.run(["cc", "-O2", "-shared", "-fPIC", source, "-o", built, "-lm"], check=True)
        loaded = ctypes.CDLL(built)
    loaded.elu.argtypes = [ctypes.c_void_p, ctypes.c_size_t] * 2 + [ctypes.c_size_t] * 2 + [ctypes.c_float]
    return loaded


@kv.implementation("activation", dtypes=["float32"], only={"function": ["elu"]}, in_place=True)
def c_elu(src, *, a, out):
    src_pitch, out_pitch = (each.strides[-2] if each.ndim > 1 else 0 for each in (src, out))
    cols = src.shape[-1]
    library().elu(src.ctypes.data, src_pitch, out.ctypes.data, out_pitch, src.size // cols, cols, a)
