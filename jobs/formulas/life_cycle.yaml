# A saver from 25 to 95, who retires at 65. Money is in thousands a year.
# The calibration is illustrative: a hump-shaped wage, permanent shocks, and Gompertz mortality.
define:
  age: 25 + t
  wage: 30 * exp(0.03 * min(t, 40) - 0.0005 * min(t, 40)^2 + career)
  pay: wage * if(age < 65, 1, 0.6)
market:
  rate: 0.015
  excess_return: {stocks: 0.04}
  covariance: [[0.0256]]
  factors:
    names: [career]
    initial: {career: 0}
    drift: {career: 0}
    volatility_scale:
      career: if(age < 65, 1, 0)
    covariance: [[0.0064]]
    asset_covariance: [[0.0025]]
investor:
  risk_aversion: 5
  horizon: 70
  wealth: 20
  discount: 0.03
  income: pay
  mortality: exp((age - 88) / 10) / 10
  consumption: {max_rate: 1}
  bequest: 10
  bequest_at_death: 10
constraints: {long_only: true, max_total: 1}
states: {count: 16, today: true, wealth: [20, 600], factors: {career: [-0.5, 0.5]}}
