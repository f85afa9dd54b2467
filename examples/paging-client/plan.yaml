protocol: holdout-v1
image: LOCAL_IMAGE
runtime: node
groups:
  - name: listAll
    module: client.mjs
    export: listAll
    cases:
      - name: a busy server is asked again, later each time
        public: true
        args: &client
          - { get: { $holdout: tool, value: get }, sleep: { $holdout: tool, value: sleep } }
          - &token { $holdout: secret, value: example-token }
        tools:
          get:
            async: true
            replies:
              - { returns: { items: [a, b], next: page-2 } }
              - &busy { throws: { message: busy, fields: { status: 503 } }, times: 2 }
              - { returns: { items: [c] } }
          sleep: &sleep { async: true, replies: [{ times: any }] }
        expected: [a, b, c]
        calls:
          - &first { tool: get, args: [/items, { cursor: null, token: *token }] }
          - &second { tool: get, args: [/items, { cursor: page-2, token: *token }] }
          - { tool: sleep, args: [100] }
          - *second
          - { tool: sleep, args: [200] }
          - *second
      - name: it gives up after three attempts
        args: *client
        tools: { get: { async: true, replies: [*busy, *busy] }, sleep: *sleep }
        throws: { message: busy }
        calls: [*first, { tool: sleep }, *first, { tool: sleep }, *first]
      - name: a refusal is not tried again
        args: *client
        tools:
          get: { async: true, replies: [{ throws: { message: forbidden, fields: { status: 403 } } }] }
          sleep: *sleep
        throws: { message: forbidden }
        calls: [*first]
