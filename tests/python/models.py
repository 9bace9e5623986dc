"""Models and data for the tests of the Python package."""

import numpy as np
import pandas as pd

FACTORS = """
A[component, gene] ~ Normal(0, 1)
z[cell, component] ~ Normal(0, 1)
counts ~ Poisson(sum(counts, gene) * softmax(dot(z, A), gene))
"""
PLATES = {"cell": {"batch": 8}, "component": 2}
DIMS = ["cell", "gene"]
BRIEFLY = {"steps": 30, "learning_rate": 0.05, "seed": 3}

#: With known scales, so that each group's posterior is normal with a closed form.
GROUPS = """
a[group] ~ Normal(0, 1)
y ~ Normal(a[group], 1)
"""


def counts(rate=0.3):
    matrix = np.random.default_rng(0).poisson(rate, (30, 12))
    matrix[:, 0] += 1
    return matrix


def groups():
    return pd.DataFrame({"group": ["b", "a", "b", "b"], "y": [1.0, 3.0, 2.0, 5.0]})
