protocol: holdout-v1
image: holdout-python@sha256:108370c77c585b8eeec19b83e16651f45d8a088b8da3ed97531e9b4c03674a5e
runtime: python
groups:
  - name: compared
    module: m
    cases:
      - { export: double, args: [2], expected: 4, public: true }
      - export: fetch
        args: [{ $holdout: tool, value: get }, { $holdout: secret, value: sample-token }]
        tools: { get: { replies: [{ returns: [1] }] } }
        calls: [{ tool: get, args: [/items, sample-token] }]
        expected: [1]
  - name: judged
    module: m
    export: greet
    judge: { model: stand-in, rubric: Be kind., dimensions: [tone] }
    cases: [{ args: [reader], good: Hello., controls: [{ dimension: tone, output: bad day }] }]
