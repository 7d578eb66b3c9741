"""Keeps the process's memory near what it really uses. Only glibc needs this help."""

import ctypes
import platform

M_ARENA_MAX = -8  # From glibc's malloc.h.


def use_one_heap() -> None:
    """glibc would give each thread a heap of its own, which stays at its own peak."""
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).mallopt(M_ARENA_MAX, 1)


def release_free_memory() -> None:
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).malloc_trim(0)
