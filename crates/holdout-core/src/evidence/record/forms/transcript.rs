//! A service's answer to a scenario, as a record has it.

use holdout_protocol::http::{
    Message, OutgoingCall, Readings, Response, RoundTrip, SentRequest, Transcript,
};
use holdout_protocol::text::ForeignText;
use holdout_protocol::value::{Value, tagged};

use super::content::{read_bytes, read_text, text};
use crate::evidence::record::fields::{Fields, Read, Written, typed};

pub(super) fn transcript(transcript: &Transcript) -> Value {
    let mut fields = vec![("requests", transcript.trips.iter().map(trip).collect())];
    if transcript.is_disturbed {
        fields.push(("disturbed", Value::Bool(true)));
    }
    Value::object(fields)
}

pub(super) fn read_transcript(fields: &mut Fields) -> Read<Transcript> {
    let is_disturbed: Option<bool> = fields.typed("disturbed")?;
    Ok(Transcript {
        is_disturbed: is_disturbed.unwrap_or(false),
        trips: fields.list("requests", read_trip)?,
    })
}

pub(super) fn readings(readings: &Readings) -> Value {
    Value::object([
        ("reference", typed(&readings.reference)),
        (
            "readings",
            readings.transcripts.iter().map(transcript).collect(),
        ),
    ])
}

pub(super) fn read_readings(fields: &mut Fields) -> Read<Readings> {
    Ok(Readings {
        reference: fields.typed("reference")?,
        transcripts: fields.list("readings", |it| Fields::read(it, read_transcript))?,
    })
}

fn trip(trip: &RoundTrip) -> Value {
    let mut fields = request(&trip.request);
    fields.push(("time", typed(&trip.time)));
    fields.extend(trip.response.as_ref().map(|it| ("response", response(it))));
    fields.push(("redirects", trip.redirects.iter().map(response).collect()));
    let calls = trip.calls.iter().map(|call| {
        let stub = vec![("stub", call.stub.as_str().into())];
        Value::object([stub, request(&call.request)].concat())
    });
    fields.push(("calls", calls.collect()));
    if trip.log != ForeignText::default() {
        fields.push(("log", text(&trip.log)));
    }
    Value::object(fields)
}

fn read_trip(value: Value) -> Read<RoundTrip> {
    Fields::read(value, |fields| {
        Ok(RoundTrip {
            request: read_request(fields)?,
            response: fields.if_present("response", read_response)?,
            redirects: fields.list("redirects", read_response)?,
            time: fields.typed("time")?,
            calls: fields.list("calls", read_call)?,
            log: fields.if_present("log", read_text)?.unwrap_or_default(),
        })
    })
}

fn response(response: &Response) -> Value {
    let status = vec![("status", typed(&response.status))];
    Value::object([status, message(&response.message)].concat())
}

fn read_response(value: Value) -> Read<Response> {
    Fields::read(value, |fields| {
        Ok(Response {
            status: fields.typed("status")?,
            message: read_message(fields)?,
        })
    })
}

fn read_call(value: Value) -> Read<OutgoingCall> {
    Fields::read(value, |fields| {
        Ok(OutgoingCall {
            stub: fields.typed("stub")?,
            request: read_request(fields)?,
        })
    })
}

fn request(request: &SentRequest) -> Written {
    let mut fields = vec![
        ("method", request.method.as_str().into()),
        ("target", request.target.as_str().into()),
    ];
    fields.extend(message(&request.message));
    fields
}

fn read_request(fields: &mut Fields) -> Read<SentRequest> {
    Ok(SentRequest {
        method: fields.typed("method")?,
        target: fields.typed("target")?,
        message: read_message(fields)?,
    })
}

fn message(message: &Message) -> Written {
    vec![
        ("headers", typed(&message.headers)),
        ("body", tagged::text_or_bytes(&message.body)),
    ]
}

fn read_message(fields: &mut Fields) -> Read<Message> {
    Ok(Message {
        headers: fields.typed("headers")?,
        body: read_bytes(fields.take("body")?)?,
    })
}
