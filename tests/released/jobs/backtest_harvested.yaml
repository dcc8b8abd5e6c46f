market:
  rate: 0.02
  history:
    prices: prices.csv
    periods_per_year: 52
    predictors: {file: predictor.csv, columns: [y]}
backtest:
  window: 100
  max_weight: 0.5
  resamples: 20
  actor: {refit: 10, epochs: 8, warm_epochs: 4, hidden: [6], batch: 32, paths: 32}
