"""What the sampling peers share: their arguments, their data, and how they hand back a chain."""

import argparse
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

WARMUP = 1000
DRAWS = 1000

Data = dict[str, Any]


def read_job() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description="Runs one chain for each seed from 1 to SEEDS.")
    parser.add_argument("model")
    parser.add_argument("metric", choices=["diagonal", "dense", "low-rank"])
    parser.add_argument("seeds", type=int)
    parser.add_argument("case", type=Path, help="the folder that holds the data")
    parser.add_argument("out", type=Path, help="the folder that receives SEED.npz")
    return parser.parse_args()


def read_columns(path: Path) -> NDArray[np.float64]:
    return np.loadtxt(path, delimiter=",", skiprows=1, ndmin=2).T.copy()


def read_data(model: str, case: Path) -> Data:
    """Counties are numbered from 1."""
    if model == "eight_schools":
        y, se = read_columns(case / "schools.csv")
        return {"y": y, "se": se}
    if model == "garch11":
        return {"y": read_columns(case / "series.csv")[0], "sigma1": 0.5}
    if model == "diamonds":
        x = read_columns(case / "X.csv").T
        y = read_columns(case / "prices.csv")[0]
        return {"y": y, "x": x - x.mean(0), "terms": x.shape[1]}
    county, log_uppm, floor, y = read_columns(case / "houses.csv")
    x = np.column_stack([log_uppm, floor])
    return {"y": y, "x": x, "county": county.astype(int), "counties": int(county.max())}


def write_chain(
    path: Path,
    seconds: float,
    leapfrogs: ArrayLike,
    diverging: ArrayLike,
    values: Mapping[str, ArrayLike],
) -> None:
    """`leapfrogs` covers warm-up too. Of the other arrays, the last DRAWS rows are kept."""
    steps = np.asarray(leapfrogs)
    assert len(steps) == WARMUP + DRAWS
    draws: Data = {name: np.asarray(value)[-DRAWS:] for name, value in values.items()}
    assert all(value.dtype == np.float64 for value in draws.values())
    np.savez(
        path,
        seconds=seconds,
        gradients=steps.sum(),
        sampling_gradients=steps[-DRAWS:].sum(),
        divergences=np.asarray(diverging)[-DRAWS:].sum(),
        **draws,
    )
