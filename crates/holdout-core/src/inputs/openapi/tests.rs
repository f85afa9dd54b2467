use holdout_protocol::digest::Digest;
use holdout_protocol::http::Scenario;

use super::Api;
use crate::inputs::seeded_rng::SeededRng;

const SHOP: &str = "
openapi: 3.1.0
servers: [{url: 'https://shop.example/v1'}]
components:
  securitySchemes: {key: {type: apiKey, in: header, name: X-Key}}
  schemas:
    Order: {type: object, required: [item], properties: {item: {type: string}, next: {$ref: '#/components/schemas/Order'}}}
paths:
  /orders/{order_id}:
    delete: {security: [{key: []}], parameters: [{name: order_id, in: path, schema: {type: integer}}]}
  /orders:
    get: {}
    post:
      requestBody: {content: {application/json: {schema: {$ref: '#/components/schemas/Order'}}}}
  /session:
    post: {}
  /pictures:
    post: {requestBody: {content: {image/png: {}}}}
";

fn drawn(api: &Api, turn: usize, index: u64) -> Scenario {
    let mut rng = SeededRng::new(Digest::of(b"seed"), index, 0);
    api.draw(turn, None, &mut rng).unwrap()
}

#[test]
fn an_operation_comes_after_those_that_give_its_id_and_its_token() {
    let api = Api::read(SHOP.as_bytes()).unwrap();
    assert_eq!(api.left_out, ["POST /v1/pictures"]);
    let mut linked = 0;
    for index in 0..100 {
        let scenario = drawn(&api, 0, index);
        assert!(scenario.is_complete() && scenario == drawn(&api, 0, index));
        let requests: Vec<_> = scenario.steps.iter().map(|it| &it.request).collect();
        assert_eq!(
            [&requests[0].path, &requests[1].path],
            ["/v1/orders", "/v1/session"]
        );
        assert_eq!(requests[2].method, "DELETE");
        assert_eq!(
            (&*requests[3].method, &*requests[3].path),
            ("GET", "/v1/orders")
        );
        linked += usize::from(requests[2].placeholders().len() == 2);
    }
    // The others are anonymous, or name an order that does not exist.
    assert!((50..95).contains(&linked), "{linked}");
}

#[test]
fn what_is_no_description_is_refused_with_the_cause() {
    for (text, cause) in [
        ("<html>", "no OpenAPI description"),
        ("{\n\"openapi\": ", "at line 2"),
        ("{\"openapi\": \"3\", \"paths\": {}}", "no operation"),
    ] {
        let error = Api::read(text.as_bytes()).err().unwrap();
        assert!(error.contains(cause), "{error}");
    }
}
