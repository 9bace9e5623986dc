"""What the shared library exports, and the name that programs load it by."""

import os
import subprocess


def binutils(*command):
    library = os.environ["PPL_LIBRARY"]
    return subprocess.run([*command, library], capture_output=True, text=True, check=True).stdout


def exported():
    """As NAME@VERSION. The absolute symbols, of kind A, are the versions themselves."""
    lines = binutils("nm", "--dynamic", "--defined-only", "--with-symbol-versions").splitlines()
    return {name.replace("@@", "@") for _, kind, name in map(str.split, lines) if kind != "A"}


def test_every_released_symbol_is_there(release):
    assert set((release / "symbols.txt").read_text().split()) - exported() == set()


def test_every_symbol_has_the_prefix():
    assert {name[:4] for name in exported()} == {"ppl_"}


def test_the_soname():
    assert "[libppl_capi.so.1]" in binutils("readelf", "--dynamic")
