# A model written as formulas, in which wealth matters.
market: {rate: 0.02, excess_return: [0.04], covariance: [[0.03]]}
investor: {risk_aversion: 3, horizon: 1, income: 0.2 * exp(-t)}
constraints: {long_only: true}
policy: {train: {epochs: 12, batch: 32, steps: 4, hidden: [18]}}
improve: false
tolerance: 0.01
states: {count: 2}
harvest: {max_paths: 128}
certificate: false
outcomes: false
