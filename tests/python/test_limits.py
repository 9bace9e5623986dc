"""Input past a limit is refused at once, and within a cap on memory."""

import gzip
import os
import resource
import subprocess

import h5py
import numpy as np
import pytest


@pytest.fixture
def capped(program, tmp_path):
    """The message of a run that is allowed 1 GiB of addresses and 20 seconds of processor."""

    def cap():
        resource.setrlimit(resource.RLIMIT_AS, (1 << 30, 1 << 30))
        resource.setrlimit(resource.RLIMIT_CPU, (20, 20))

    def run(*arguments, status=2):
        done = subprocess.run(
            [program, *arguments],
            cwd=tmp_path,
            capture_output=True,
            text=True,
            # The sanitizers reserve terabytes.
            preexec_fn=None if os.environ.get("PPL_SANITIZED") else cap,
        )
        assert done.returncode == status, done.stderr[:1000]
        assert len(done.stderr) < 2000
        return done.stderr

    return run


def model(code, plates=""):
    return f"{plates}\nmodel.code = '''\n{code}\n'''"


def chain(length, step):
    lines = [f"a{i + 1} = {step.format(f'a{i}')}" for i in range(length)]
    return model("\n".join(["a0 ~ Normal(0, 1)", *lines, f"1 ~ Normal(a{length}, 1)"]))


def plates(count, size):
    names = [f"p{i}" for i in range(count)]
    return ", ".join(names), "\n".join(f"plates.{name} = {size}" for name in names)


def array_over(count, size):
    names, declared = plates(count, size)
    return model(f"x[{names}] ~ Normal(0, 1)", declared)


SPECS = {
    "brackets": (model("x = " + "(" * 600 + "1" + ")" * 600), "nests more than 500 deep"),
    "a long sum": (model("x = 1" + " + 1" * 600), "nests more than 500 deep"),
    "definitions": (chain(100_000, "{} + 1"), "more than 20000 words and signs"),
    "arrays": ("data.y.values = " + "[" * 100_000, "nested"),
    "a dotted key": ("a" + ".a" * 100_000 + " = 1", "more than 16 parts"),
    "a dotted heading": ("[a" + '."="' * 100_000 + "]", "more than 16 parts"),
    "size": ("#" * (17 << 20), "larger than 16 MiB"),
    "rank": (array_over(17, 1), "more than 16 plates"),
    "overflow": (array_over(4, 2**32), "more than 2^50 elements"),
}


@pytest.mark.parametrize("name", SPECS)
def test_a_spec_past_a_limit(capped, tmp_path, name):
    spec, message = SPECS[name]
    (tmp_path / "spec.toml").write_text(spec)
    assert message in capped("fit", "spec.toml", "--out", "out")
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize("spec", [chain(3000, "{} + 1"), chain(200, "({0} + {0}) / 2")], ids=len)
def test_long_chains_of_definitions_within_the_limit_are_fitted(capped, tmp_path, spec):
    (tmp_path / "spec.toml").write_text(spec)
    capped("fit", "spec.toml", "--out", "out", "--steps", "2", "--threads", "1", status=0)


def test_dots_in_text_comments_and_numbers_are_no_parts_of_a_key(fit):
    dots = "." * 40
    fit(
        f"""# {dots}
        plates.k = ["{dots}\\"{dots}", '{dots}\\']
        data.y = {{ values = [{", ".join(["0.5"] * 40)}], dims = ["row"] }}
        model.code = '''
        # it's {dots}
        m[k] ~ Normal(0, 1)
        y ~ Normal(sum(m, k), 1)'''""",
        "--steps",
        1,
    )


@pytest.mark.parametrize("shape", [(1, 2**42), (2, 2**21)])
def test_a_plan_larger_than_the_machine(capped, tmp_path, shape):
    (tmp_path / "spec.toml").write_text(array_over(*shape))
    assert "of memory in all" in capped("fit", "spec.toml", "--out", "out", status=3)


@pytest.mark.parametrize(
    ("line", "message"),
    [(b"1" * (129 << 20), "longer than 128 MiB"), (b"1," * 9_000_000, "fields")],
    ids=["length", "fields"],
)
def test_a_line_past_a_limit(capped, tmp_path, line, message):
    (tmp_path / "y.csv.gz").write_bytes(gzip.compress(line, 1))
    assert message in capped("inspect", "y.csv.gz")


@pytest.mark.parametrize(
    ("sizes", "message"),
    [
        ("2000000000 2 1", "at most 20000000 may be empty"),
        ("2000000000 2000000000 9000000000", "cut short"),
        ("9e99 2 1", "must be a whole number from 1 to"),
    ],
)
def test_the_sizes_that_matrix_market_declares(capped, tmp_path, sizes, message):
    banner = "%%MatrixMarket matrix coordinate integer general"
    (tmp_path / "y.mtx").write_text(f"{banner}\n{sizes}\n1 1 1\n")
    assert message in capped("inspect", "y.mtx")


@pytest.mark.parametrize(
    "layout",
    [
        {"shape": (10**9, 10**9), "chunks": (10, 10)},
        {"shape": (10**12,), "chunks": (10,)},
        {"shape": (10**5, 10**5)},
        {"shape": (2, 2), "chunks": (30_000, 30_000), "maxshape": (None, None)},
    ],
    ids=str,
)
def test_the_sizes_that_hdf5_declares(capped, tmp_path, layout):
    with h5py.File(tmp_path / "y.h5", "w") as file:
        file.create_dataset("y", dtype="f4", **layout)
    assert "the file is damaged or unfinished" in capped("inspect", "y.h5")


def external_link(file):
    file["g/y"] = h5py.ExternalLink("other.h5", "/y")


def link_on_the_way(file):
    file["g"] = h5py.ExternalLink("other.h5", "/")


def soft_link_to_an_external_one(file):
    file["outside"] = h5py.ExternalLink("other.h5", "/y")
    file["g/y"] = h5py.SoftLink("/outside")


def external_storage(file):
    file.create_dataset("g/y", (2, 2), "f4", external=[("other.h5", 0, 16)])


def virtual_dataset(file):
    layout = h5py.VirtualLayout((2, 2), "f4")
    layout[:] = h5py.VirtualSource("other.h5", "y", (2, 2))
    file.create_virtual_dataset("g/y", layout)


@pytest.mark.parametrize(
    "lead_outside",
    [
        external_link,
        link_on_the_way,
        soft_link_to_an_external_one,
        external_storage,
        virtual_dataset,
    ],
)
def test_hdf5_cannot_lead_to_another_file(capped, tmp_path, lead_outside):
    with h5py.File(tmp_path / "other.h5", "w") as file:
        file["y"] = np.ones((2, 2), "f4")
    with h5py.File(tmp_path / "y.h5", "w") as file:
        lead_outside(file)
    assert "reads only the file that it is given" in capped("inspect", "y.h5", "--path", "g/y")


def test_a_soft_link_within_the_file_is_followed(ppl, tmp_path):
    with h5py.File(tmp_path / "y.h5", "w") as file:
        file["values"] = np.full((2, 2), 3.0)
        file["y"] = h5py.SoftLink("/values")
    assert '"sum": 12' in ppl("inspect", "y.h5", "--path", "y", "--json").stdout
