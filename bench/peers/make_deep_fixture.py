"""Writes PyTorch's losses and gradients for the four programs of deep.py, at small sizes.

usage: make_deep_fixture.py > tests/inference/deep_pytorch.txt

Weights and data are a formula of their name and place, which the test repeats, so the file holds
results alone: each loss, and for each parameter the norm of its gradient and two projections. The
layers are PyTorch's own, in float64.
"""

import math
from collections.abc import Callable

import torch
from torch import Tensor, nn

torch.set_default_dtype(torch.float64)

Layout = Callable[[Tensor], Tensor]
Weights = dict[str, tuple[Tensor, Layout]]
"""By ppl's name: the parameter, and the view of it that has ppl's order of axes."""


def pattern(name: str, *shape: int) -> Tensor:
    """In (-1, 1)."""
    place = torch.arange(math.prod(shape))
    phase = sum(ord(letter) * (i + 1) for i, letter in enumerate(name))
    return torch.sin(((place * place * 7 + place * 13 + phase) % 1009).double()).view(shape)


def layer(name: str, module: nn.Module) -> Weights:
    layouts: dict[type, Layout] = {nn.Linear: torch.t, nn.Conv1d: lambda w: w.permute(2, 1, 0)}
    turned = layouts.get(type(module), lambda w: w)
    return {
        f"{name}.{part}": (value, turned if part == "weight" else lambda w: w)
        for part, value in module.named_parameters()
    }


def start(weights: Weights) -> None:
    with torch.no_grad():
        for name, (value, layout) in weights.items():
            view = layout(value)
            fan_in = view.numel() // view.shape[-1]
            view.copy_(pattern(name, *view.shape) / math.sqrt(fan_in))


def write(program: str, loss: Tensor, weights: Weights) -> None:
    loss.backward()
    print(program, "loss", repr(loss.item()), 0, 0)
    for name, (value, layout) in weights.items():
        assert value.grad is not None
        gradient = layout(value.grad)
        shadows = [(gradient * pattern(name + mark, *gradient.shape)).sum() for mark in "12"]
        print(program, name, *(repr(x.item()) for x in [gradient.norm(), *shadows]))


def neuron(steps: int) -> None:
    current = torch.tensor(1.5, requires_grad=True)
    v = count = torch.zeros(())
    for _ in range(steps):
        v = v + (current - v) * (1e-4 / 0.02)
        soft = torch.sigmoid(10 * (v - 1))
        spike = soft + ((v >= 1).double() - soft).detach()
        v, count = v * (1 - spike), count + spike
    write("neuron", (count / 30 - 50) ** 2, {"current": (current, lambda w: w)})


def rollout(horizon: int, batch: int, length: int, channels: int, layers: int) -> None:
    enter, leave = nn.Conv1d(1, channels, 1), nn.Conv1d(channels, 1, 1)
    gates = [nn.Conv1d(channels, 2 * channels, 2, dilation=2**i) for i in range(layers)]
    mixes = [nn.Conv1d(channels, channels, 1) for _ in gates]
    weights = layer("enter", enter) | layer("leave", leave)
    for i, (gate, mix) in enumerate(zip(gates, mixes, strict=True)):
        weights |= layer(f"gate{i}", gate) | layer(f"mix{i}", mix)
    start(weights)

    window, target = pattern("history", batch, 1, length), pattern("future", horizon, batch)
    loss = torch.zeros(())
    for t in range(horizon):
        h = enter(window)
        for gate, mix in zip(gates, mixes, strict=True):
            a, b = gate(nn.functional.pad(h, (gate.dilation[0], 0))).chunk(2, 1)
            h = h + mix(torch.tanh(a) * torch.sigmoid(b))
        out = leave(h)[:, :, -1:]
        loss = loss + ((out[:, 0, 0] - target[t]) ** 2).mean()
        window = torch.cat([window[:, :, 1:], out], 2)
    write("rollout", loss, weights)


def best_other(m: Tensor, axis: int) -> Tensor:
    top = m.topk(2, axis).values
    first, second = top.narrow(axis, 0, 1), top.narrow(axis, 1, 1)
    return torch.where(m == first, second, first)


def matching(n: int, c: int, hidden: int) -> None:
    left, right = torch.arange(n).repeat_interleave(n), torch.arange(n).repeat(n) + n
    source, sink = torch.cat([left, right]), torch.cat([right, left])
    edge_net = nn.Sequential(nn.Linear(1, 2 * hidden), nn.ReLU(), nn.Linear(2 * hidden, c * c))
    embed, root = nn.Embedding(8, c), nn.Linear(c, c)
    norm, gru = nn.BatchNorm1d(c), nn.GRUCell(c, c)
    score = nn.Sequential(
        nn.Linear(2 * c, 4 * hidden), nn.BatchNorm1d(4 * hidden), nn.ReLU(),
        nn.Linear(4 * hidden, 2 * hidden), nn.BatchNorm1d(2 * hidden), nn.ReLU(),
        nn.Linear(2 * hidden, 1),
    )  # fmt: skip
    weights: Weights = {
        "gru.input.weight": (gru.weight_ih, torch.t),
        "gru.hidden.weight": (gru.weight_hh, torch.t),
        "gru.input.bias": (gru.bias_ih, lambda w: w),
        "gru.hidden.bias": (gru.bias_hh, lambda w: w),
    }
    named = {"edge0": edge_net[0], "edge1": edge_net[2], "embed": embed, "pass.root": root}
    named |= {"norm": norm, "norm0": score[1], "norm1": score[4]}
    named |= {"score0": score[0], "score1": score[3], "score2": score[6]}
    for name, module in named.items():
        weights |= layer(name, module)
    start(weights)

    edges = pattern("edges", 2 * n * n, 1)
    h = pattern("features", 2 * n, c) + embed(torch.arange(2 * n) * 3 % 8)
    for _ in range(3):
        messages = (h[source].unsqueeze(1) @ edge_net(edges).view(-1, c, c)).squeeze(1)
        h = gru(torch.relu(norm(root(h).index_add(0, sink, messages / n))), h)
    w = score(torch.cat([h[left], h[right]], 1)).view(n, n)
    a = b = w
    for _ in range(2):
        a, b = w - best_other(b, 0), w - best_other(a, 1)
    for _ in range(10):
        b = b.log_softmax(1).log_softmax(0)
    write("matching", -b.diagonal().mean(), weights)


def koopman(rows: int, width: int) -> None:
    net = nn.Sequential(
        nn.Linear(2, width), nn.Tanh(), nn.Linear(width, width), nn.Tanh(),
        nn.Linear(width, width), nn.Tanh(), nn.Linear(width, 22),
    )  # fmt: skip
    weights: Weights = {}
    for i in range(4):
        weights |= layer(f"layer{i}", net[2 * i])
    start(weights)
    states = [pattern(name, rows, 2) for name in "xy"]
    px, py = (torch.cat([net(s), s, torch.full((rows, 1), 0.1)], 1) for s in states)
    k = (torch.pinverse(px.T @ px / rows + 0.01 * torch.eye(25)) @ (px.T @ py / rows)).detach()
    write("koopman", ((py - px @ k) ** 2).sum() + 0.01 * (k**2).sum(), weights)


print(f"# Written by bench/peers/make_deep_fixture.py with PyTorch {torch.__version__}.")
neuron(steps=10_000)
rollout(horizon=12, batch=4, length=64, channels=16, layers=3)
matching(n=12, c=8, hidden=8)
koopman(rows=900, width=40)
