protocol: holdout-v1
image: a@sha256:0000000000000000000000000000000000000000000000000000000000000000
runtime: python
groups:
  - name: a
    module: a
    export: f
    reference: { rev: base }
    generate:
      count: 2
      args:
        - { type: string, pattern: "^[a-c]{1,3}(x|\\d+)?$", maxLength: 9 }
        - { type: array, items: { type: number, minimum: -1.5, exclusiveMaximum: 7, multipleOf: 0.5 }, minItems: 1 }
      kwargs:
        k: { properties: { a: { $ref: "#/$defs/b" } }, required: [a], $defs: { b: { anyOf: [{ format: date }, { enum: [1] }] } } }
