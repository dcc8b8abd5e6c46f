market:
  rate: 0.02
  history:
    prices: prices.csv
    periods_per_year: 52
backtest: {window: 100, max_weight: 0.5, resamples: 20, cost: [0.0005, 0.002]}
