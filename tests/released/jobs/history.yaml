market:
  rate: 0.02
  history:
    prices: prices.csv
    periods_per_year: 52
    predictors: {file: predictor.csv, columns: [y]}
investor: {risk_aversion: 3, horizon: 1}
constraints: {long_only: true, max_total: 1}
policy:
  train: {epochs: 8, batch: 32, hidden: [6]}
states: {count: 3}
harvest: {steps: 16, paths: 256}
