"""Bindings that match the readers and writers of cells.wgsl."""

from farm.ops import Binding, read, write

from .layout import vector


def read_cells(buffer: str, name: str, half: bool, lanes: int) -> Binding:
    return read(buffer, vector("u32", max(1, lanes // 2) if half else lanes), name=name)


def write_cells(buffer: str, name: str, half: bool, lanes: int, native: bool = False) -> Binding:
    if half and lanes == 1:
        return write(buffer, "f16" if native else "atomic<u32>", name=name)
    return write(buffer, vector("u32", lanes // 2 if half else lanes), name=name)
