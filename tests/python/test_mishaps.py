"""A fit that is killed, or cannot write, leaves no half-written result and loses no step."""

import json
import os
import random
import resource
import shutil
import subprocess
import tempfile
import time
from pathlib import Path

import h5py

SPEC = """
data.y = { values = [[1, 0], [4, 2], [0, 0], [9, 3], [2, 7]], dims = ["row", "column"] }
plates.row.batch = 2
fit = { steps = 6000, threads = 1 }
model.code = '''
b[column] ~ Normal(0, 3)
z[row] ~ Normal(0, 1)
y ~ Poisson(exp(b + z))
'''
"""
REPEATABLE = ["summary.csv", "moments.h5", "posterior.nc"]


def check_whole(out, whole):
    """Each result that is there is what an undisturbed fit writes."""
    for name in REPEATABLE:
        assert not (out / name).exists() or (out / name).read_bytes() == (whole / name).read_bytes()
    if (out / "run.json").exists():
        assert all((out / name).exists() for name in REPEATABLE)
        assert json.loads((out / "run.json").read_text())["steps"] == 6000
    if (out / "report.html").exists():
        assert (out / "report.html").read_text()[-100:] == (whole / "report.html").read_text()[
            -100:
        ]
    if (out / "checkpoint.h5").exists():
        with h5py.File(out / "checkpoint.h5") as file:
            assert file["attempts/0/parameters/z.loc"].shape == (5,)


def check_finishes(ppl, out, whole):
    again = "--resume" if (out / "checkpoint.h5").exists() else "--force"
    ppl("fit", "spec.toml", "--out", out, again)
    assert sorted(os.listdir(out)) == sorted(os.listdir(whole))
    check_whole(out, whole)


def test_kills_at_a_hundred_random_moments(program, fit, ppl, tmp_path):
    start = time.perf_counter()
    whole = fit(SPEC, "--checkpoint-every", 0.001, out="whole")
    seconds = time.perf_counter() - start
    moments = random.Random(0)
    kills = resumed = 0
    while kills < 100:
        out = tmp_path / "out"
        shutil.rmtree(out, ignore_errors=True)
        command = [program, "fit", "spec.toml", "--out", out, "-q", "--checkpoint-every", "0.001"]
        if kills % 2:
            shutil.copytree(whole, out)
            command.append("--force")
        with subprocess.Popen(command, cwd=tmp_path) as process:
            time.sleep(moments.uniform(0, seconds))
            process.kill()
        if process.returncode == 0:
            seconds *= 0.95
            continue
        kills += 1
        resumed += (out / "checkpoint.h5").exists()
        check_whole(out, whole)
        check_finishes(ppl, out, whole)
    assert resumed > 0


def test_a_disk_that_fills_at_each_file(program, fit, ppl, tmp_path):
    """A cap on the size of files makes a write fail part of the way, as a full disk does."""
    whole = fit(SPEC, "--draws", 5000, out="whole")
    for number, file in enumerate(whole.iterdir()):
        most, out = file.stat().st_size // 2, tmp_path / str(number)
        done = subprocess.run(
            [program, "fit", "spec.toml", "--out", out, "--draws", "5000"],
            cwd=tmp_path,
            capture_output=True,
            text=True,
            preexec_fn=lambda most=most: resource.setrlimit(resource.RLIMIT_FSIZE, (most, most)),
        )
        assert done.returncode in (2, 3), done.stderr
        assert "File too large" in done.stderr
        assert not list(out.glob(".*"))
        check_whole(out, whole)
        check_finishes(lambda *words: ppl(*words, "--draws", 5000), out, whole)


def test_a_folder_that_cannot_be_written_is_refused_before_any_step(program):
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "spec.toml").write_text(SPEC)
        shutil.copy(program, folder)
        (folder / "out").mkdir(0o555)
        folder.chmod(0o755)
        done = subprocess.run(
            [folder / program.name, "fit", "spec.toml", "--out", "out", "--steps", str(10**12)],
            cwd=folder,
            capture_output=True,
            text=True,
            user=65534 if os.geteuid() == 0 else None,  # Root may write anywhere.
            timeout=60,
        )
    assert done.returncode == 2
    assert "Permission denied" in done.stderr


def test_a_checkpoint_with_a_lost_sector_is_refused(fit, ppl):
    path = fit(SPEC, "--steps", 10) / "checkpoint.h5"
    stored = path.read_bytes()
    for first in range(512, len(stored) - 512, 512):
        if not any(stored[first : first + 512]):
            continue
        path.write_bytes(stored[:first] + bytes(512) + stored[first + 512 :])
        refusal = ppl("fit", "spec.toml", "--out", "out", "--resume", status=2).stderr
        assert "checkpoint.h5: its bytes do not match its checksum" in refusal
