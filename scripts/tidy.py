"""Runs clang-tidy in parallel, on those sources that have not already passed as they now are.

usage: tidy.py SOURCE...      from the root, with build/ configured

A pass is remembered in ~/.cache/ppl-tidy, for any checkout, under a hash of all that it depended
on: the tool, its settings, the compiler's options, and the text of the source and of every header
that it includes.
"""

import functools
import hashlib
import json
import os
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

# Earlier versions also match each check against the system's headers, and take three times as long.
TIDY = ["clang-tidy-22", "--quiet", "-p", "build"]
PASSES = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "ppl-tidy")


def run(command: list[str], folder: str = ".") -> subprocess.CompletedProcess[str]:
    return subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)


@functools.cache
def digest(path: Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest()


@functools.cache
def tool_version() -> str:
    # The other lines name the processor, which has no bearing on the findings.
    return run([*TIDY, "--version"]).stdout.strip().splitlines()[0]


def fingerprint(source: Path, entry: dict[str, str]) -> str | None:
    """None if the source does not preprocess; clang-tidy will say why."""
    command = shlex.split(entry["command"])
    output = command.index("-o")
    del command[output : output + 2]
    rule = run([*command, "-M"], entry["directory"])
    if rule.returncode != 0:
        return None
    _, *included = shlex.split(rule.stdout.replace("\\\n", " "))
    files = [Path(entry["directory"], name) for name in included]
    files += [path for folder in source.parents if (path := folder / ".clang-tidy").exists()]
    options = [word.replace(str(Path.cwd()), ".") for word in command]
    inputs = [tool_version(), TIDY, options, [digest(path) for path in files]]
    return hashlib.sha256(json.dumps(inputs).encode()).hexdigest()


def flags_for_clang(entry: dict[str, str]) -> list[str]:
    """They replace the build's command, if that has options which g++ alone knows."""
    words = shlex.split(entry["command"])[1:]
    known = [word for word in words if not word.startswith("-fsched")]
    return ["--", *known[: known.index("-o")]] if known != words else []


def check(source: Path, entry: dict[str, str] | None) -> bool:
    if entry is None:
        print(f"{source}: no target of the build compiles it", flush=True)
        return False
    key = fingerprint(source, entry)
    if key and (PASSES / key).exists():
        return True
    result = run([*TIDY, str(source), *flags_for_clang(entry)])
    if result.returncode != 0:
        print(result.stdout + result.stderr, flush=True)
        return False
    if key:
        (PASSES / key).touch()
    return True


def main() -> int:
    commands = json.loads(Path("build/compile_commands.json").read_text())
    entries = {Path(entry["file"]).resolve(): entry for entry in commands}
    sources = [Path(name).resolve() for name in sys.argv[1:]]
    PASSES.mkdir(parents=True, exist_ok=True)
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        passed = sum(pool.map(lambda source: check(source, entries.get(source)), sources))
    print(f"clang-tidy: {passed} of {len(sources)} sources pass")
    return 0 if passed == len(sources) else 1


if __name__ == "__main__":
    sys.exit(main())
