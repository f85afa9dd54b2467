protocol: holdout-v1
image: holdout-python@sha256:108370c77c585b8eeec19b83e16651f45d8a088b8da3ed97531e9b4c03674a5e
runtime: python
show: groups
groups:
  - name: calls
    module: m
    export: f
    reference: { rev: base }
    cases:
      - { args: ["😀"], expected: ["😀", 1180591620717411303424], public: true }
      - { args: [0], throws: { type: AssertionError } }
      - { args: [1] }
      - { args: [2], expected: [2, 1180591620717411303424] }
    generate: { count: 3, args: [{ type: integer, minimum: 10 }] }
  - name: steps
    module: m
    cases:
      - steps: [{ call: f, args: [3], expected: [3, 1180591620717411303424] }]
