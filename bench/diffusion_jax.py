"""Costate's diffusion recipes as jit-compiled JAX loops, in float32 throughout."""

from collections.abc import Callable
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax, random
from numpy.typing import NDArray

BATCH, MINIBATCHES, WIDTH, RATE = 128, 4, 64, 3e-3
PRIOR_BATCH, SNAPSHOTS, CHOOSING_ROWS, JUDGING_ROWS, CHECKED_PATHS = 256, 40, 8192, 65536, 32768
GAUSS_NEWTON_STEPS = 3

Table = NDArray[np.float64]
Layers = list[tuple[Array, Array]]
Adam = tuple[Layers, Layers, Layers, Array]


class Node(NamedTuple):
    """Each field has a value for every step. `later` is the next node's `left`."""

    time: Array
    alpha: Array
    beta: Array
    variance: Array
    step: Array
    carry: Array
    pull: Array
    sigma: Array
    reach: Array
    left: Array
    later: Array


def schedule(times: Table, cosine: bool, std: float) -> Node:
    alpha = np.sin(np.pi / 2 * times) if cosine else times
    beta = np.sin(np.pi / 2 * (1 - times)) if cosine else 1 - times
    v, step = (alpha * std) ** 2 + beta**2, np.diff(times)
    rho = alpha[:-1] / alpha[1:] * np.sqrt(v[1:] / v[:-1])
    carry, left = rho * np.sqrt(v[1:] / v[:-1]), (std * beta) ** 2 / v
    pull, sigma = alpha[1:] - carry * alpha[:-1], np.sqrt(v[1:] * (1 - rho**2) / step)
    fields = [times[:-1], alpha[:-1], beta[:-1], v[:-1], step, carry, pull, sigma]
    fields += [(alpha * std**2 / v)[1:], left[:-1], left[1:]]
    return Node(*map(jnp.asarray, fields))


def network(layers: Layers, x: Array, t: Array) -> Array:
    """One time for all rows joins the first layer's bias, as in Costate."""
    turn, (weight, bias) = jnp.pi * t, layers[0]
    clock = jnp.stack([t, jnp.sin(turn), jnp.cos(turn), jnp.sin(2 * turn), jnp.cos(2 * turn)], -1)
    value = x @ weight[:-5] + (clock @ weight[-5:] + bias)
    for weight, bias in layers[1:]:
        value = jax.nn.silu(value) @ weight + bias
    return value


Denoiser = Callable[[Array, Node], Array]


def mixture_denoiser(weights: Table, means: Table) -> Denoiser:
    def mean(x: Array, node: Node) -> Array:
        scores = x @ means.T - node.alpha / 2 * (means**2).sum(1)
        return jax.nn.softmax(np.log(weights) + node.alpha / node.variance * scores) @ means

    return mean


def network_denoiser(layers: Layers) -> Denoiser:
    return lambda x, node: network(layers, x, node.time) / node.beta


class Model(NamedTuple):
    """The reward is slope.y - curvature.y^2 / 2 of y = directions x. With `size`, there is one
    direction, and y = exp(size.p) directions p at p = x + offset."""

    nodes: Node
    denoise: Denoiser
    std: float
    directions: Table
    curvature: Table
    slope: Table
    size: Table | None = None
    offset: Table | float = 0

    def levels(self, x: Array) -> Array:
        y = (x + self.offset) @ self.directions.T
        return y if self.size is None else y * jnp.exp((x + self.offset) @ self.size)[:, None]

    def reward(self, x: Array) -> Array:
        y = self.levels(x)
        return (y * (self.slope - self.curvature * y / 2)).sum()


def flat_aids(model: Model, node: Node, clean: Array, shock: Array) -> tuple[Array, Array, Array]:
    """The skip over sigma reach, the narrowed shock, and sigma sqrt(h) times its effect."""
    q, u = model.curvature, model.directions
    skip = ((model.slope - q * (clean @ u.T)) / (1 + q * node.left)) @ u
    s = jnp.sqrt((1 + q * node.later) / (1 + q * node.left))
    along = (s - 1) * (shock @ u.T)
    return skip, shock + along @ u, (along * (1 + 1 / s)) @ u


def bent_aids(model: Model, node: Node, clean: Array, shock: Array) -> tuple[Array, Array, Array]:
    move = jnp.zeros_like(clean)
    for _ in range(GAUSS_NEWTON_STEPS):
        point = clean + move + model.offset
        size = jnp.exp(point @ model.size)[:, None]
        y = size * (point @ model.directions.T)
        tangent = size * model.directions + y * model.size
        square = (tangent**2).sum(1, keepdims=True)
        level, q = y - (tangent * move).sum(1, keepdims=True), model.curvature * square
        move = tangent * node.left * (model.slope - model.curvature * level) / (1 + node.left * q)
    s = jnp.sqrt((1 + q * node.later) / (1 + q * node.left))
    along = (s - 1) * (tangent * shock).sum(1, keepdims=True) / square
    return move / node.left, shock + along * tangent, along * (1 + 1 / s) * tangent


class Walk(NamedTuple):
    """What each step leaves for the adjoint and the regression."""

    states: Array
    pull_back: Callable[[Array], tuple[Array]]
    skips: Array
    effects: Array


def simulate(
    model: Model, layers: Layers | None, skips: bool, key: Array, paths: int
) -> tuple[Array, Walk]:
    def step(x: Array, row: tuple[Node, Array]) -> tuple[Array, Walk]:
        node, shock = row
        mean, pull_back = jax.vjp(lambda state: model.denoise(state, node), x)
        u = jnp.zeros(()) if layers is None else network(layers, x, node.time)
        skip = effect = jnp.zeros(())
        if skips:
            clean = (node.alpha * model.std**2 * x + node.beta**2 * mean) / node.variance
            aids = flat_aids if model.size is None else bent_aids
            skip, shock, effect = aids(model, node, clean, shock)
            skip, effect = node.sigma * node.reach * skip, effect / (node.sigma * node.step**0.5)
        push = node.sigma * (node.step * (u + skip) + node.step**0.5 * shock)
        return node.carry * x + node.pull * mean + push, Walk(x, pull_back, skip, effect)

    shocks = random.normal(key, (len(model.nodes.time) + 1, paths, model.directions.shape[1]))
    end, walk = lax.scan(step, shocks[0], (model.nodes, shocks[1:]))
    return end, walk


def targets(model: Model, end: Array, walk: Walk) -> Array:
    def step(adjoint: Array, row: tuple[Node, Walk]) -> tuple[Array, Array]:
        node, kept = row
        adjoint -= kept.effects
        earlier = node.carry * adjoint + node.pull * kept.pull_back(adjoint)[0]
        return earlier, node.sigma * adjoint - kept.skips

    return lax.scan(step, jax.grad(model.reward)(end), (model.nodes, walk), reverse=True)[1]


def start_adam(key: Array, dimension: int) -> Adam:
    layers = []
    for inputs, layer_key in zip((dimension + 5, WIDTH), random.split(key), strict=True):
        drawn = random.uniform(layer_key, (inputs + 1, WIDTH), minval=-1) / inputs**0.5
        layers.append((drawn[1:], drawn[0]))
    layers.append((jnp.zeros((WIDTH, dimension)), jnp.zeros(dimension)))
    zeros = jax.tree.map(jnp.zeros_like, layers)
    return layers, zeros, zeros, jnp.ones(())


def adam(state: Adam, gradient: Layers, progress: Array) -> Adam:
    layers, mean, square, count = state
    mean = jax.tree.map(lambda m, g: 0.9 * m + 0.1 * g, mean, gradient)
    square = jax.tree.map(lambda s, g: 0.999 * s + 0.001 * g * g, square, gradient)
    rate = RATE * (1 + jnp.cos(jnp.pi * progress)) / 2

    def move(w: Array, m: Array, s: Array) -> Array:
        return w - rate * m / (1 - 0.9**count) / (jnp.sqrt(s / (1 - 0.999**count)) + 1e-8)

    return jax.tree.map(move, layers, mean, square), mean, square, count + 1


def train_control(model: Model, skips: bool, epochs: int, regressed: int, key: Array) -> Layers:
    dimension, times = model.directions.shape[1], model.nodes.time

    def loss(layers: Layers, x: Array, t: Array, target: Array) -> Array:
        return ((network(layers, x, t[:, None]) - target) ** 2).sum(-1).mean()

    def epoch(number: Array, state: Adam) -> Adam:
        path_key, shuffle_key = random.split(random.fold_in(key, number))
        end, walk = simulate(model, state[0], skips, path_key, BATCH)
        wanted = targets(model, end, walk)
        for k in random.permutation(shuffle_key, len(times))[:regressed].reshape(MINIBATCHES, -1):
            gradient = jax.grad(loss)(state[0], walk.states[k], times[k], wanted[k])
            state = adam(state, gradient, number / epochs)
        return state

    trained: Adam = lax.fori_loop(0, epochs, epoch, start_adam(key, dimension))
    return trained[0]


def denoising_loss(layers: Layers, points: Array, key: Array, rows: int) -> Array:
    row_key, time_key, noise_key = random.split(key, 3)
    z = points[random.randint(row_key, (rows,), 0, len(points))]
    t = (jnp.arange(rows) + random.uniform(time_key)) / rows
    alpha, beta = jnp.sin(jnp.pi / 2 * t)[:, None], jnp.cos(jnp.pi / 2 * t)[:, None]
    eps = random.normal(noise_key, z.shape)
    return ((network(layers, alpha * z + beta * eps, t) - beta * z + alpha * eps) ** 2).mean()


def train_prior(learned: Array, held: Array, updates: int, key: Array) -> tuple[Layers, Array]:
    """The best running average, and its held-out loss."""
    marks = np.rint(updates * np.linspace(0, 1, SNAPSHOTS) ** 2.5).astype(np.int32)

    def update(number: Array, state: Adam) -> Adam:
        batch_key = random.fold_in(key, number)
        gradient = jax.grad(denoising_loss)(state[0], learned, batch_key, PRIOR_BATCH)
        return adam(state, gradient, number / updates)

    def stretch(
        carried: tuple[Adam, Layers], ends: Array
    ) -> tuple[tuple[Adam, Layers], tuple[Layers, Array]]:
        state = lax.fori_loop(ends[0], ends[1], update, carried[0])
        average = jax.tree.map(lambda old, new: (old + new) / 2, carried[1], state[0])
        return (state, average), (average, denoising_loss(average, held, key, CHOOSING_ROWS))

    first = start_adam(key, learned.shape[1])
    averages, losses = lax.scan(stretch, (first, first[0]), np.c_[marks[:-1], marks[1:]])[1]
    best = jax.tree.map(lambda stack: stack[losses.argmin()], averages)
    return best, denoising_loss(best, held, random.fold_in(key, updates), JUDGING_ROWS)
