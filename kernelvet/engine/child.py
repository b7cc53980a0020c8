"""The program that a Sandbox runs: it loads kernels and performs tasks until its parent goes."""

import faulthandler
import fcntl
import os
import pickle
import resource
import sys
from functools import cache
from multiprocessing.connection import Connection

import numpy as np

from kernelvet.engine.memory import place_for
from kernelvet.engine.sandbox import PASSED_ON, Bench, Mishap
from kernelvet.loading import find_again
from validation.implementation import Implementation


def _end_with_parent() -> None:
    """SIGIO, which ends a process, comes when the parent's pipe closes: even a kernel that spins gets it."""
    pipe = os.dup(0)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    fcntl.fcntl(pipe, fcntl.F_SETOWN, os.getpid())
    fcntl.fcntl(pipe, fcntl.F_SETFL, os.O_ASYNC)


def serve(connection: Connection) -> None:
    kernels: dict[int, Implementation] = {}
    places = cache(place_for)
    step = 0

    def begin(number: int) -> None:
        nonlocal step
        step = number
        connection.send(("step", number))

    while True:
        key, introduction, device, task, args = connection.recv()
        try:
            if introduction:
                address, sys.path[:], folder = introduction
                os.chdir(folder)
                kernels[key] = pickle.loads(address) if isinstance(address, bytes) else find_again(address)
            bench = Bench(kernels[key], places(kernels[key].arrays, device), begin)
            begin(0)
            connection.send(("result", task(bench, *args)))
        except PASSED_ON as error:
            connection.send(
                ("error", next(kind for kind in PASSED_ON if isinstance(error, kind))(str(error)))
            )
        except Exception as error:
            connection.send(("error", Mishap.of(error, step)))


if __name__ == "__main__":
    _end_with_parent()
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    faulthandler.enable(all_threads=False)
    np.seterr(all="ignore")
    serve(Connection(int(sys.argv[1])))
