//! The router, and the replies to requests that reach no route.

use actix_web::error::JsonPayloadError;
use actix_web::http::{Method, StatusCode};
use actix_web::web::{self, JsonConfig, PathConfig, QueryConfig, ServiceConfig};
use actix_web::{HttpRequest, HttpResponse, Route};

use super::failure::{Failure, Reply};
use super::operations::operations;

/// Each path with its methods' routes, in the table's order.
fn routes() -> Vec<(&'static str, Vec<Route>)> {
    let mut paths: Vec<(&'static str, Vec<Route>)> = Vec::new();
    for operation in operations() {
        match paths.iter().position(|(path, _)| *path == operation.path) {
            Some(index) => paths[index].1.push(operation.route),
            None => paths.push((operation.path, vec![operation.route])),
        }
    }
    paths
}

async fn unrouted(request: HttpRequest, method: Method) -> Reply<HttpResponse> {
    let status = if request.match_pattern().is_some() { StatusCode::METHOD_NOT_ALLOWED } else { StatusCode::NOT_FOUND };
    Err(Failure::new(status, format!("there is no {method} {}; /openapi.json lists the routes", request.path())))
}

pub fn configure(config: &mut ServiceConfig, body_mb: usize) {
    let json = JsonConfig::default().limit(body_mb << 20).content_type_required(false).content_type(|_| true);
    config.app_data(json.error_handler(move |error, _| match error {
        JsonPayloadError::Overflow { .. } | JsonPayloadError::OverflowKnownLength { .. } => {
            Failure::too_large("body", body_mb, "serve.body_mb").into()
        }
        JsonPayloadError::Deserialize(cause) => Failure::invalid(format!("the body cannot be used: {cause}")).into(),
        JsonPayloadError::Payload(cause) => Failure::of_body(cause).into(),
        other => Failure::invalid(other).into(),
    }));
    config.app_data(QueryConfig::default().error_handler(|error, _| Failure::invalid(error).into()));
    config.app_data(PathConfig::default().error_handler(|error, _| Failure::invalid(error).into()));
    for (path, methods) in routes() {
        let mut resource = web::resource(path);
        for route in methods {
            resource = resource.route(route);
        }
        config.service(resource.default_service(web::to(unrouted)));
    }
    config.default_service(web::to(unrouted));
}
