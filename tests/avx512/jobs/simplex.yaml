# An actor: training, folded leaky-ReLU networks, the QP and evaluation, on a ragged width.
market: {generate: {kind: lko, assets: 19}}
investor: {risk_aversion: 3, horizon: 1, discount: 0.1, consumption: {max_rate: 0.8}}
constraints: {long_only: true, max_total: 1}
policy: {train: {start: myopic, epochs: 8, batch: 64, steps: 4, hidden: [40, 24], activation: leaky_relu}}
states: {count: 3}
harvest: {steps: 4, paths: 512}
improve: false
evaluate: {paths: 256, steps: 4}
