# A prior learned from simulated rows, and a reward that is a formula.
diffusion:
  prior: {data: rows.csv, train: {updates: 20, hidden: [18]}}
  reward: {formula: -(a + b - 1)^2 / 4}
policy: {train: {epochs: 5, batch: 32, hidden: [18]}}
harvest: {steps: 12}
evaluate: {paths: 256, tolerance: 0.2}
