"""Adapters to other libraries. Every module here is imported; `kernelvet.bench.peer` has an example."""
