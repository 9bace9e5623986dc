"""All the code in the docs that the tests do not run or compile as it stands."""

# Blocks, by their page and first line.
BLOCKS_NOT_RUN = {
    ("from-pyro", "def model():"): "it is Pyro's, so only its syntax is checked",
    ("installing", "find_package(ppl 0.1 REQUIRED)"): "scripts/check-install has such a project",
}

# Commands, by how they begin. Their syntax is checked, and that the scripts which they name exist.
COMMANDS_NOT_RUN = {
    "scripts/": "they build, test or time the whole project",
    "PPL_TEST_DATA=FOLDER scripts/": "likewise",
    "PPL_CUDA_LIBRARIES=$PWD/build/tests/standin build/gpu-check/run": "it needs the packed folder",
    "scp ": "it needs another machine",
    "ssh ": "likewise",
}

# Parts of commands, and what is run in their place.
REPLACED = {
    # tests/mpi and tests/python/test_scale.py have the ranks. The folder is taken by then.
    "mpirun -n 4 ppl fit": "ppl fit --force",
    "srun --mpi=pmix ppl fit": "ppl fit --force",
    # The stand-in for CUDA is too slow for a whole fit.
    "--out fit --device cuda": "--out fit --device cuda --steps 2",
}
