"""What the program shows on a terminal, and in a log."""

import fcntl
import json
import os
import pty
import re
import struct
import subprocess
import termios

import pytest

SPEC = 'model.code = "x ~ Normal(3, 2)"'
PROGRESS = r"step \d+ of 1000000000000, ELBO \S+, [\d.]+ steps/s, \S+ h left"


def on_screen(program, folder, columns):
    """The first three lines of progress that a fit draws over one another."""
    (folder / "spec.toml").write_text(SPEC)
    screen, line = pty.openpty()
    fcntl.ioctl(line, termios.TIOCSWINSZ, struct.pack("4H", 24, columns, 0, 0))
    command = [program, "fit", "spec.toml", "--out", "out", "--steps", "1000000000000"]
    with subprocess.Popen(command, cwd=folder, stderr=line, env={"TERM": "xterm"}) as process:
        os.close(line)
        shown, drawn = "", []
        try:
            while len(drawn) < 3:
                shown += os.read(screen, 4096).decode()
                drawn = re.findall(r"\r([^\r]*step [^\r]*)\x1b\[K", shown)
        finally:
            process.kill()
            os.close(screen)
    return drawn


def test_a_terminal_gets_a_bar_with_elbo_rate_and_time_left(program, tmp_path):
    assert re.fullmatch(r"\[ +\] " + PROGRESS, on_screen(program, tmp_path, 120)[2])


def test_the_bar_never_wraps(program, tmp_path):
    assert {len(text) for text in on_screen(program, tmp_path, 30)} == {29}


def test_a_log_gets_plain_lines_and_a_summary(ppl, tmp_path):
    (tmp_path / "spec.toml").write_text(SPEC)
    done = ppl("fit", "spec.toml", "--out", "out", "--particles", 64)
    assert done.stderr.startswith("step 1, ELBO ")
    assert "\x1b" not in done.stderr
    (row,) = [line.split()[1:] for line in done.stdout.splitlines() if line.startswith("x ")]
    assert list(map(float, row)) == pytest.approx([3, 2, 3 - 3.2897, 3 + 3.2897], abs=0.15)


def test_the_closing_table_counts_what_it_leaves_out(ppl, tmp_path):
    (tmp_path / "spec.toml").write_text("plates.k = 7\nmodel.code = 'x[k] ~ Normal(0, 1)'")
    shown = ppl("fit", "spec.toml", "--out", "out").stdout
    assert shown.count("\nx[") == 3
    assert "and 4 more" in shown


def test_quiet_leaves_warnings_and_verbose_adds_stages(ppl, tmp_path):
    """The file draws a warning, each of the four times that it is read."""
    (tmp_path / "y.csv").write_text("Title\n\na,b\n1,2\n2,4\n1,1\n")
    (tmp_path / "spec.toml").write_text("""
data.y = { file = "y.csv", dims = ["row", "column"] }
data.again = { file = "y.csv", dims = ["row", "column"] }
model.code = '''
m ~ Normal(0, 1)
y ~ Normal(m + again, 1)
'''
""")
    quiet = ppl("fit", "spec.toml", "--out", "out", "--quiet")
    (warning,) = quiet.stderr.splitlines()
    assert warning.startswith("warning: y.csv")
    assert quiet.stdout == ""

    verbose = ppl("fit", "spec.toml", "--out", "out", "--resume", "--verbose")
    assert "s] resuming after step " in verbose.stderr
    record = json.loads((tmp_path / "out/run.json").read_text())
    assert record["warnings"] == [warning.removeprefix("warning: ")]


@pytest.mark.parametrize(
    "command", ["init", "fit", "plan", "simulate", "predict", "summary", "inspect", "devices"]
)
def test_each_command_has_examples_of_its_own(ppl, command):
    examples = ppl(command, "--help").stdout.split("Examples:")[1]
    assert {line.split()[1] for line in examples.strip().splitlines()} == {command}
