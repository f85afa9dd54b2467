groups:
  - name: httpbin
    public: true
    cases:
      - name: bodies
        steps:
          - request: { method: POST, path: /post, query: { tag: [a, "b c"] }, json: { big: 9007199254740993 } }
            expected:
              assert:
                - { json: $.args.tag, equals: [a, "b c"] }
                - { json: $.json.big, equals: 9007199254740993 }
                - { json: $.json.big, differs: 9007199254740992 }
          - request: { method: PUT, path: /put, form: { name: "é&=" } }
            expected: { assert: [{ json: $.form, equals: { name: "é&=" } }] }
          - request: { method: POST, path: /post, multipart: [{ name: upload, filename: a.txt, text: content }] }
            expected: { assert: [{ json: $.files, equals: { upload: content } }] }
          - request: { method: POST, path: /post, bytes: { $holdout: bytes, value: /wA= } }
            expected: { assert: [{ json: $.data, ends_with: "base64,/wA=" }] }
          - request: { path: /gzip }
            expected: { assert: [{ json: $.gzipped, equals: true }] }
      - name: cookies
        steps:
          - request: { path: "/cookies/set?flavour=plain", follow: true }
            expected: { json: { cookies: { flavour: plain } } }
      - name: no cookie of another case
        steps:
          - request: { path: /cookies }
            expected: { json: { cookies: {} }, headers: { content-type: application/json, set-cookie: null } }
          - request: { path: /redirect-to, query: { url: "http://elsewhere.invalid/" } }
            expected: { status: 302, headers: { location: "http://elsewhere.invalid/" } }
      - name: a captured value stays text
        variables: { odd: "x\", \"admin\": \"y&b=1#{{{{odd}}" }
        steps:
          - request: { method: POST, path: /post, json: { value: "{{odd}}" } }
            capture: { value: $.json.value }
            expected: { schema: { required: [json] } }
          - request: { method: POST, path: "/anything?a={{value}}", json: { note: "is {{value}}" } }
            expected:
              assert:
                - { json: $.args, equals: { a: "{{odd}}" } }
                - { json: $.json, equals: { note: "is {{odd}}" } }
