# A new ID
GET {{host}}/uuid
HTTP 200
[Captures]
id: jsonpath "$.uuid"
[Asserts]
jsonpath "$.uuid" isUuid

POST {{host}}/anything/{{id}}
[Query]
page: 2
{"id": "{{id}}", "tags": ["a", "b"]}
HTTP 200
Content-Type: application/json
[Asserts]
jsonpath "$.url" endsWith "/{{id}}?page=2"
jsonpath "$.json.id" == "{{id}}"
jsonpath "$.json.tags" count == 2
jsonpath "$.json.other" not exists

# Signing in
GET {{host}}/basic-auth/first/word
[BasicAuth]
first: word
HTTP 200
[Asserts]
jsonpath "$.authenticated" == true

GET {{host}}/status/418
HTTP 418
[Asserts]
body contains "teapot"
