protocol: holdout-v1
image: node@sha256:0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef
runtime: node
groups:
  - name: calls
    module: a.cjs
    export: f
    cases:
      - args: [{ $holdout: tool, value: get }, { $holdout: secret, value: hunter22 }]
        tools: { get: { async: true, replies: [{ args: [1], returns: 2, times: any }, { throws: { type: E } }] } }
        calls: [{ tool: get, args: [1] }]
        max_concurrent: 2
  - name: judged
    module: a.cjs
    export: g
    judge: { model: m, rubric: Be kind., dimensions: { tone: Polite. }, required: true, output: error }
    cases: [{ args: [1], good: Please., controls: [{ dimension: tone, output: No. }] }]
