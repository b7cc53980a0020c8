"""Adapters to other libraries. Every module here is imported; `kernelvet.bench.peer` shows how to write one."""
