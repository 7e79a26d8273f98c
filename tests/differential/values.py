"""Shapes and elements, from ordinary to awkward."""

import math

import numpy as np

F32, I64, I32, BOOL = map(np.dtype, (np.float32, np.int64, np.int32, np.bool_))
TYPES = (F32, I64, I32, BOOL)
NARROW = tuple(map(np.dtype, ("i1", "u1", "i2", "u2", "u4", "u8")))
LARGEST, SMALLEST = float(np.finfo(F32).max), float(np.finfo(F32).tiny)

SPECIAL = (np.nan, np.inf, -np.inf, 0.0, -0.0, 1.0, -1.0)
EXTREME = (
    LARGEST,
    -LARGEST,
    SMALLEST,
    -SMALLEST,
    2.0**24,
    2.0**31,
    -(2.0**31),
    2.0**63,
    88.7,
    -104,
)

REALS = {
    "normal": lambda rng, n: rng.normal(size=n),
    "positive": lambda rng, n: rng.uniform(0.1, 4, n),
    "wide": lambda rng, n: rng.normal(size=n) * 30,
    "ties": lambda rng, n: rng.integers(-6, 7, n) / 2,
    "equal": lambda rng, n: np.full(n, rng.choice([0, 0.1, -7.3, 1234.567])),
    "offset": lambda rng, n: rng.choice([-100, 1e3, 1e4, 1e6]) + rng.normal(size=n),
    "huge": lambda rng, n: rng.normal(size=n) * 10.0 ** rng.choice([6, 12, 17]),
    "tiny": lambda rng, n: rng.normal(size=n) * 10.0 ** rng.choice([-6, -12, -25]),
    "special": lambda rng, n: sprinkle(rng, rng.normal(size=n), SPECIAL),
    "extreme": lambda rng, n: sprinkle(
        rng, rng.normal(size=n) * 10.0 ** rng.uniform(-30, 30, n), EXTREME + SPECIAL
    ),
}
PLAIN = ("normal", "normal", "ties", "positive")
FINITE = (*PLAIN, "wide", "equal", "offset", "huge", "tiny")
# Near float32's limits, whether a sum overflows depends on its order, which nothing specifies.
SUMMABLE = (*FINITE, "special", "special")
ANY = (*SUMMABLE, "extreme", "extreme")


def sprinkle(rng, values, pool):
    chosen = rng.random(len(values)) < rng.choice([0.05, 0.3, 0.7])
    return np.where(chosen, rng.choice(np.array(pool, values.dtype), len(values)), values)


def integers(rng, count, dtype, kind):
    limits = np.iinfo(dtype)
    small = rng.integers(1 if kind == "positive" else -6, 7, count)
    if kind == "equal":
        return np.full(count, rng.integers(-3, 4))
    if kind == "wide":
        return rng.integers(-50000, 50000, count)
    if kind == "offset":
        return small + (2**24 if dtype == I32 else rng.choice([2**24, 2**31, 2**53]))
    if kind == "huge":
        return rng.integers(limits.min, limits.max, count, dtype if dtype in NARROW else I64)
    if kind in ("special", "extreme") and dtype in NARROW:
        return sprinkle(rng, small.astype(dtype), (limits.min, limits.max, limits.max // 2 + 1))
    if kind in ("special", "extreme"):
        return sprinkle(rng, small, (limits.min, limits.max, limits.min + 1, -1, 2**24 + 1))
    return small


def draw(rng, shape, dtype, kind):
    count = math.prod(shape)
    if dtype == BOOL:
        flat = rng.random(count) < rng.choice([0.1, 0.5, 0.9])
    else:
        flat = REALS[kind](rng, count) if dtype == F32 else integers(rng, count, dtype, kind)
    return flat.astype(dtype).reshape(shape)


def shape(rng, rank, may_be_empty):
    """Small, but often with an axis that passes a vector's or a work-group's width."""
    sizes = [int(rng.choice([1, 2, 3, 4, 5])) for _ in range(rank)]
    if rank and rng.random() < 0.35:
        sizes[rng.choice([-1, rng.integers(rank)])] = int(rng.choice([7, 8, 16, 17, 33, 70]))
    if 0 < rank <= 2 and rng.random() < 0.03:
        sizes[-1] = int(rng.choice([256, 1031, 5000]))
    if rank and may_be_empty and rng.random() < 0.03:
        sizes[rng.integers(rank)] = 0
    return tuple(sizes)
