market: {generate: {kind: affine, assets: 3, factors: 2}}
investor: {risk_aversion: 3, horizon: 1, discount: 0.1, consumption: {max_rate: 1.5}}
constraints: {long_only: true, max_total: 1}
policy:
  train: {epochs: 8, batch: 32, steps: 4, hidden: [6]}
states: {count: 3}
harvest: {steps: 4, tolerance: 0.01}
improve: {rounds: 2, states: 32, epochs: 60}
evaluate: {paths: 1024, steps: 8}
