//! JSON on its way out, and parts of a request whose shape a route checks itself.

use std::borrow::Cow;
use std::convert::Infallible;

use actix_web::body::BoxBody;
use actix_web::web::Bytes;
use actix_web::{HttpRequest, HttpResponse, Responder};
use futures_util::{Stream, StreamExt};
use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::de::{DeserializeOwned, Error as _};
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::{Map, Value};

pub const EVENT_STREAM: &str = "text/event-stream";

/// JSON on one line, with each object's keys in alphabetical order.
pub fn to_line(value: &impl Serialize) -> String {
    serde_json::json!(value).to_string()
}

/// A reply with the status 200.
pub struct JsonReply<T>(pub T);

impl<T: Serialize> Responder for JsonReply<T> {
    type Body = BoxBody;

    fn respond_to(self, _: &HttpRequest) -> HttpResponse {
        HttpResponse::Ok().content_type("application/json").body(to_line(&self.0))
    }
}

/// Server-sent events. None may hold a line break.
pub fn events(data: impl Stream<Item = String> + 'static) -> HttpResponse {
    streamed(EVENT_STREAM, data.map(|data| format!("data: {data}\n\n")))
}

/// Pieces that a proxy must pass on as they come.
pub fn streamed(media_type: &'static str, pieces: impl Stream<Item = String> + 'static) -> HttpResponse {
    let pieces = pieces.map(|piece| Ok::<_, Infallible>(Bytes::from(piece)));
    HttpResponse::Ok().content_type(media_type).insert_header(("X-Accel-Buffering", "no")).streaming(pieces)
}

/// One text, or a list of texts.
#[derive(Deserialize, JsonSchema)]
#[serde(untagged)]
pub enum Texts {
    /// A single text.
    One(String),
    /// Several texts.
    Many(Vec<String>),
}

impl Texts {
    pub fn to_vec(&self) -> Vec<String> {
        match self {
            Self::One(text) => vec![text.clone()],
            Self::Many(texts) => texts.clone(),
        }
    }
}

/// A `T`, or `None` for any other JSON, so that the route can name the parameter and the remedy. Its schema is `T`'s.
pub struct Lenient<T>(pub Option<T>);

impl<T> Default for Lenient<T> {
    fn default() -> Self {
        Self(None)
    }
}

impl<'de, T: DeserializeOwned> Deserialize<'de> for Lenient<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let value = Value::deserialize(deserializer)?;
        Ok(Self(serde_json::from_value(value).ok()))
    }
}

/// A struct that must be written as a JSON object. serde would also take a list of its fields. Its schema is `T`'s.
pub struct Object<T>(pub T);

impl<'de, T: DeserializeOwned> Deserialize<'de> for Object<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let fields = Map::<String, Value>::deserialize(deserializer)?;
        serde_json::from_value(Value::Object(fields)).map(Self).map_err(D::Error::custom)
    }
}

macro_rules! schema_of_contents {
    ($wrapper:ident) => {
        impl<T: JsonSchema> JsonSchema for $wrapper<T> {
            fn inline_schema() -> bool {
                T::inline_schema()
            }

            fn schema_name() -> Cow<'static, str> {
                T::schema_name()
            }

            fn schema_id() -> Cow<'static, str> {
                T::schema_id()
            }

            fn json_schema(generator: &mut SchemaGenerator) -> Schema {
                T::json_schema(generator)
            }
        }
    };
}

schema_of_contents!(Lenient);
schema_of_contents!(Object);

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_wrong_shape_is_left_for_the_route_to_refuse() {
        #[derive(Deserialize)]
        struct Document {
            text: String,
        }
        let read = |json: &str| serde_json::from_str::<Lenient<Object<Document>>>(json).unwrap().0;
        assert_eq!(read(r#"{"text": "a"}"#).unwrap().0.text, "a");
        for json in [r#"["a"]"#, r#"{"text": 1}"#, "null"] {
            assert!(read(json).is_none(), "{json}");
        }
    }
}
