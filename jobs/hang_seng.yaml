# The 31 stocks of the Hang Seng index, with their moments of 1992 to 1997 (data/hang_seng/).
# A rough actor is trained, its adjoints are harvested at 32 states and decoded into weights, and
# it is improved on those decisions. This market has a closed form, to which each stage is held.
market:
  rate: 0.05
  excess_return: data/hang_seng/excess_return.csv
  covariance: data/hang_seng/covariance.csv
investor:
  risk_aversion: 6
  horizon: 3
  discount: 0.05
  consumption: {max_rate: 0.4}
constraints: {long_only: true, max_total: 1}
policy:
  train: {epochs: 200, hidden: [32, 32], wealth_input: true}
states: {count: 32}
improve: {rounds: 2, states: 128}
evaluate: {paths: 8192, steps: 32}
