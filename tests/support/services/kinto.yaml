service:
  command: [python3, -m, pyramid.scripts.pserve, kinto.ini]
  port: 8000
  ready: /v1/
  reset: [python3, -c, "import urllib.request as web; web.urlopen('http://localhost:8000/v1/__flush__', b'')"]
groups:
  - name: records
    public: true
    reference: { rev: base }
    cases:
      - variables: { first: Basic Zmlyc3Q6d29yZA==, second: Basic c2Vjb25kOndvcmQ= }
        steps:
          - name: the first account
            request: { method: PUT, path: /v1/accounts/first, json: { data: { password: word } } }
          - request: { method: PUT, path: /v1/accounts/second, json: { data: { password: word } } }
          - request: { method: POST, path: /v1/buckets, headers: &first { Authorization: "{{first}}" }, json: {} }
            capture: { id: $.data.id }
          - name: change it
            request: { method: PATCH, path: "/v1/buckets/{{id}}", headers: *first, json: { data: { title: new } } }
          - name: read it back
            request: { path: "/v1/buckets/{{id}}", headers: *first }
          - name: another user reads it
            request: { path: "/v1/buckets/{{id}}", headers: { Authorization: "{{second}}" } }
