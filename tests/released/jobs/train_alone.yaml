market: {generate: {kind: lko, assets: 3}}
investor: {risk_aversion: 3, horizon: 1}
constraints: {long_only: true, max_total: 1}
policy:
  train: {epochs: 8, batch: 32, steps: 4, hidden: [6], checkpoints: [2, 5]}
states: {count: 3}
harvest: {steps: 4, paths: 256}
