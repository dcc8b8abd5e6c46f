# A closed fund that pays pensions for 25 years, and must stay 105% funded. Money is in millions.
# The calibration is illustrative.
define:
  pensions: 6 * exp(-0.04 * t)
  liability: pensions * (1 - exp(-0.06 * (25 - t))) / 0.06 # their present value, at 2%
  contributions: {file: contributions.csv, column: sponsor}
market:
  rate: 0.02
  excess_return: {stocks: 0.045, credit: 0.012}
  covariance: [[0.0256, 0.0036], [0.0036, 0.0036]]
investor:
  risk_aversion: 4
  horizon: 25
  wealth: 95
  income: contributions - pensions
  floor: 1.05 * liability
constraints: {long_only: true, max_total: 1, max_weight: {stocks: 0.4}}
states: {count: 16, today: true, surplus: [5, 60]}
