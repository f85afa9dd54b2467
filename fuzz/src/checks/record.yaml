# The plan that the records are of. No report may hold the word that its hidden cases do.
protocol: holdout-v1
image: a@sha256:0000000000000000000000000000000000000000000000000000000000000000
runtime: python
show: groups
groups:
  - name: written
    module: a
    export: f
    cases:
      - { expected: 2, public: true }
      - { name: SECRET, args: [SECRET], one_of: [2, SECRET] }
      - { steps: [{ call: SECRET }, { get: g, throws: { type: A } }] }
  - name: generated
    module: b
    export: f
    reference: { rev: base }
    generate: { count: 1, args: [{ type: integer }], public: true }
  - { name: later, pending: true, module: a, export: g, cases: [{ expected: SECRET }] }
