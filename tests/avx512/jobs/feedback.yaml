# The feedback graph, through a smooth network that reads wealth.
market: {generate: {kind: lko, assets: 5}}
investor: {risk_aversion: 3, horizon: 1}
constraints: {long_only: true}
policy: {train: {epochs: 8, batch: 32, steps: 4, hidden: [18], activation: tanh, wealth_input: true}}
states: {count: 3}
harvest: {steps: 4, paths: 256, graph: feedback}
