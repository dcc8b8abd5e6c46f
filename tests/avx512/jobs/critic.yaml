# The critic, tilted paths, the QP in lanes, the certificate and the outcomes.
market: {generate: {kind: lko, assets: 5}}
investor: {risk_aversion: 3, horizon: 1, discount: 0.1, consumption: {max_rate: 0.8}}
constraints: {long_only: true, max_total: 1}
policy: {train: {epochs: 12, batch: 32, steps: 4, hidden: [18]}}
improve: false
tolerance: 0.01
states: {count: 2}
harvest: {max_paths: 128}
certificate: {paths: 64, steps: 8, max_steps: 8}
outcomes: {paths: 1024, steps: 2}
