"""The OpenCL backend: devices, kernel library, scheduler, memory pool and tuner."""
