"""framework_scenarios.py NAME: holds 256 MiB, and prints what the framework says it has taken."""

import os
import sys

BYTES = 256 << 20


def with_cupy():
    import cupy

    values = cupy.ones(BYTES, dtype=cupy.uint8)
    assert values[-1].item() == 1
    return values, cupy.get_default_memory_pool().total_bytes()


def with_jax():
    import jax

    values = jax.numpy.ones(BYTES, dtype="uint8").block_until_ready()
    return values, jax.devices("gpu")[0].memory_stats()["pool_bytes"]


def with_bindings():
    from cuda.bindings import driver

    driver.cuInit(0)
    driver.cuCtxSetCurrent(driver.cuDevicePrimaryCtxRetain(0)[1])
    error, address = driver.cuMemAlloc(BYTES)
    assert error == driver.CUresult.CUDA_SUCCESS
    return address, BYTES


held, taken = globals()[sys.argv[1]]()
print(taken, flush=True)
os._exit(0)
