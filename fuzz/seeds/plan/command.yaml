protocol: holdout-v1
image:
  dockerfile: |
    FROM a@sha256:0000000000000000000000000000000000000000000000000000000000000000 AS b
    COPY --from=b c d
  context: ["*.txt"]
runtime: command
groups:
  - name: a
    command: [a]
    reference: { rev: base }
    generate: { count: 1, mutate: true, args: [{ type: string }], stdin: { type: string, pattern: "^[0-9]+$" } }
    cases:
      - { args: [x], stdin: "1", env: { A: b }, files: { c/d: e }, expected: { exit: 1, stdout: f, files: { g: null } } }
