"""Small ICC profiles, written from the format's specification and the colour spaces' published numbers."""

import itertools
import struct

import numpy as np

D50 = (0.9642, 1.0, 0.8249)
_ADOBE_TO_XYZ = np.array(
    [[0.60974, 0.20528, 0.14919], [0.31111, 0.62567, 0.06322], [0.01947, 0.06087, 0.74457]]
)
_SRGB_TO_XYZ = np.array(
    [[0.43607, 0.38515, 0.14307], [0.22249, 0.71687, 0.06061], [0.01392, 0.09708, 0.71410]]
)
_ADOBE_GAMMA = 563 / 256


def _fixed(*numbers):
    return b"".join(struct.pack(">i", round(number * 65536)) for number in numbers)


def _profile(kind, space, connection, tags):
    tags = {b"wtpt": b"XYZ \0\0\0\0" + _fixed(*D50), **tags}
    table = struct.pack(">I", len(tags))
    body = b""
    for name, content in tags.items():
        table += name + struct.pack(">II", 132 + 12 * len(tags) + len(body), len(content))
        body += content + bytes(-len(content) % 4)
    header = struct.pack(">I4xI", 128 + len(table) + len(body), 0x02100000) + kind + space + connection
    header += bytes(12) + b"acsp" + bytes(28) + _fixed(*D50)
    return header.ljust(128, b"\0") + table + body


def _gamma(gamma):
    return b"curv\0\0\0\0" + struct.pack(">IH", 1, round(gamma * 256))


def _linear(srgb):
    levels = np.asarray(srgb) / 255
    return np.where(levels <= 0.04045, levels / 12.92, ((levels + 0.055) / 1.055) ** 2.4)


def adobe_rgb():
    tags = {}
    for letter, primary in zip((b"r", b"g", b"b"), _ADOBE_TO_XYZ.T, strict=True):
        tags[letter + b"XYZ"] = b"XYZ \0\0\0\0" + _fixed(*primary)
        tags[letter + b"TRC"] = _gamma(_ADOBE_GAMMA)
    return _profile(b"mntr", b"RGB ", b"XYZ ", tags)


def in_adobe_rgb(srgb):
    linear = np.linalg.solve(_ADOBE_TO_XYZ, _SRGB_TO_XYZ @ _linear(srgb))
    return tuple(round(255 * level ** (1 / _ADOBE_GAMMA)) for level in linear)


def linear_grey():
    return _profile(b"mntr", b"GRAY", b"XYZ ", {b"kTRC": _gamma(1.0)})


def inks(cyan_and_yellow):
    """Return a printer's profile, in which full cyan over full yellow looks like an sRGB colour."""
    grid = b""
    for cyan, magenta, yellow, black in itertools.product((0, 1), repeat=4):
        srgb = [255 * (1 - ink) * (1 - black) for ink in (cyan, magenta, yellow)]
        xyz = _SRGB_TO_XYZ @ _linear(cyan_and_yellow if srgb == [0, 255, 0] else srgb)
        grid += struct.pack(">3H", *(round(32768 * part) for part in xyz))
    ramp = struct.pack(">2H", 0, 65535)
    table = b"mft2\0\0\0\0" + bytes([4, 3, 2, 0]) + _fixed(*np.eye(3).flat) + struct.pack(">2H", 2, 2)
    return _profile(b"prtr", b"CMYK", b"XYZ ", {b"A2B0": table + 4 * ramp + grid + 3 * ramp})
