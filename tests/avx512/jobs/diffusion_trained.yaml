diffusion:
  prior: {weights: [0.3, 0.7], means: [[1, 1], [-1, -1]], std: 0.5}
  observation: {matrix: [[1, 0.8]], value: [-0.5], std: 1}
policy: {train: {epochs: 10, batch: 32, hidden: [18]}}
states: {count: 2}
harvest: {steps: 50, paths: 256}
evaluate: {paths: 256, tolerance: 0.2}
