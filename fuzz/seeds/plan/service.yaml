protocol: holdout-v1
runtime: http

image: a@sha256:0000000000000000000000000000000000000000000000000000000000000000
dependencies: { from: [requirements.txt] }
env: { PAYMENTS_URL: "http://localhost:9000" }

isolation: process # each case gets new data, through the reset below
service:
  setup: [[python3, shop.py, migrate]]
  command: [python3, shop.py]
  port: 8000
  with:
    db:
      image: a@sha256:0000000000000000000000000000000000000000000000000000000000000000
      command: [start-postgres]
      ready: [pg_isready, --host=localhost]
      reset: [psql, --host=localhost, --username=postgres, "--command=TRUNCATE customers, orders"]
  stubs:
    payments: { port: 9000, replies: [{ method: POST, path: /charges, status: 201 }] }

groups:
  - name: payments
    public: true
    cases:
      - name: an order is charged once
        steps:
          - request: { method: POST, path: /customers, json: { name: first } }
            capture: { token: $.token }
          - request: { method: POST, path: /orders, headers: { Authorization: "Bearer {{token}}" }, json: { item: pen } }
            expected:
              status: 201
              assert: [{ json: $.id, is: uuid }]
              calls: [{ stub: payments, path: /charges, json: { customer: first, item: pen } }]
      - name: a declined card leaves no order
        stubs: { payments: [{ status: 402 }] }
        steps:
          - request: { method: POST, path: /customers, json: { name: first } }
            capture: { token: $.token }
          - request: { method: POST, path: /orders, headers: { Authorization: "Bearer {{token}}" }, json: { item: pen } }
            expected: { status: 409 }
          - request: { path: /orders, headers: { Authorization: "Bearer {{token}}" } }
            expected: { status: 200, json: [] }

  - name: privacy
    public: true
    reference: { rev: base }
    cases:
      - name: only its customer sees an order
        steps:
          - request: { method: POST, path: /customers, json: { name: first } }
            capture: { first: $.token }
          - request: { method: POST, path: /customers, json: { name: second } }
            capture: { second: $.token }
          - request: { method: POST, path: /orders, headers: { Authorization: "Bearer {{first}}" }, json: { item: ink } }
            capture: { order: $.id }
          - request: { path: "/orders/{{order}}", headers: { Authorization: "Bearer {{first}}" } }
          - request: { path: "/orders/{{order}}", headers: { Authorization: "Bearer {{second}}" } }
          - request: { path: "/orders/{{order}}" }
