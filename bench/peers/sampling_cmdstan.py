"""CmdStan's NUTS on the programs in stan/. It installs CmdStan into .cache/cmdstan."""

import json
import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from sampling_job import DRAWS, WARMUP, read_data, read_job, write_chain

HERE = Path(__file__).resolve().parent
PREFIX = HERE.parents[1] / ".cache/cmdstan"
CMDSTAN = PREFIX / "bin/cmdstan"
PROGRAMS = PREFIX / "programs"
# ppl and the other peers use this processor's vector instructions, which Stan by default does not.
TUNING = [
    "CXXFLAGS_OPTIM=-march=native -mtune=native",
    "STAN_NO_RANGE_CHECKS=true",
    "STANCFLAGS=--O1",
]


def micromamba(*arguments: str | Path) -> None:
    if not shutil.which("micromamba"):
        raise SystemExit("CmdStan needs micromamba. Install it, or name the other tools to run.")
    subprocess.run(["micromamba", *arguments], check=True, stdout=sys.stderr)


def install() -> None:
    print(f"Installing CmdStan into {PREFIX}", file=sys.stderr)
    channel = ["--override-channels", "--channel", "conda-forge"]
    micromamba("create", "--quiet", "--yes", "--prefix", PREFIX, *channel, "cmdstan=2.39")
    # It must be compiled with TUNING too, or it and the programs disagree on Eigen's alignment.
    (CMDSTAN / "src/cmdstan/main.o").unlink(missing_ok=True)
    PROGRAMS.mkdir()


def build(model: str) -> Path:
    if not PROGRAMS.exists():
        install()
    program = PROGRAMS / model
    source = (HERE / f"stan/{model}.stan").read_text()
    copy = program.with_suffix(".stan")
    if not (program.exists() and copy.exists() and copy.read_text() == source):
        print(f"Compiling {copy.name}", file=sys.stderr)
        program.unlink(missing_ok=True)
        copy.write_text(source)
        micromamba("run", "--prefix", PREFIX, "make", "--silent", "-C", CMDSTAN, *TUNING, program)
    return program


def sample(
    program: Path, metric: str, seed: int, folder: Path, save_warmup: bool
) -> tuple[float, dict[str, NDArray[np.float64]]]:
    """Stan's own count of seconds, and a matrix for each variable or statistic."""
    output = folder / "chain.csv"
    command = [
        *(str(program), "sample", f"num_warmup={WARMUP}", f"num_samples={DRAWS}"),
        f"save_warmup={str(save_warmup).lower()}",
        *("algorithm=hmc", "metric=" + {"diagonal": "diag_e", "dense": "dense_e"}[metric]),
        *("data", f"file={folder / 'data.json'}", "random", f"seed={seed}"),
        *("output", f"file={output}", "refresh=0"),
    ]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode != 0:
        raise SystemExit(f"{program.name}: {done.stdout}{done.stderr}")
    text = output.read_text()
    header, *lines = (line for line in text.splitlines() if not line.startswith("#"))
    names = np.array([column.partition(".")[0] for column in header.split(",")])
    table = np.loadtxt(lines, delimiter=",")
    (seconds,) = re.findall(r"(\S+) seconds \(Total\)", text)
    return float(seconds), {str(name): table[:, names == name] for name in set(names)}


def main() -> None:
    job = read_job()
    program = build(job.model)
    data = read_data(job.model, job.case)
    data["rows"] = len(data["y"])
    (job.out / "data.json").write_text(json.dumps(data, default=np.ndarray.tolist))
    for seed in range(1, job.seeds + 1):
        # Writing out the warm-up takes time, so a second run of the same chain counts its steps.
        seconds, timed = sample(program, job.metric, seed, job.out, save_warmup=False)
        _, whole = sample(program, job.metric, seed, job.out, save_warmup=True)
        assert np.array_equal(timed["lp__"], whole["lp__"][WARMUP:])
        leapfrogs, diverging = whole["n_leapfrog__"], whole["divergent__"]
        write_chain(job.out / f"{seed}.npz", seconds, leapfrogs, diverging, timed)


if __name__ == "__main__":
    main()
