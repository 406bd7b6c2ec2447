//! Who sent a request, and whether that is an admin.

use std::future::{Ready, ready};

use actix_web::dev::Payload;
use actix_web::http::StatusCode;
use actix_web::{FromRequest, HttpMessage, HttpRequest};

use super::failure::{Failure, Reply};
use crate::Ragwell;
use crate::admin::{Key, Role};

/// Who sent a request. Without a key there are none at all, and the caller is an admin.
#[derive(Clone, Default)]
pub struct Caller(pub(super) Option<Key>);

/// A route that takes this is for admins.
pub struct Admin;

impl Caller {
    pub(super) fn name(&self) -> Option<String> {
        self.0.as_ref().map(|key| key.name.clone())
    }

    pub(super) fn role(&self) -> Role {
        self.0.as_ref().map_or(Role::Admin, |key| key.role)
    }

    /// The library as this caller may see it.
    pub(super) fn view_of(&self, ragwell: &Ragwell) -> Ragwell {
        match &self.0 {
            Some(key) => ragwell.acting_as(key),
            None => ragwell.clone(),
        }
    }

    pub(super) fn require_admin(&self) -> Reply<Admin> {
        match &self.0 {
            Some(key) if key.role == Role::Reader => {
                let message = format!("`{}` is a reader's key; this needs an admin's", key.name);
                Err(Failure::new(StatusCode::FORBIDDEN, message))
            }
            _ => Ok(Admin),
        }
    }
}

pub fn unknown_key() -> Failure {
    let message = "the key is missing or wrong; send `Authorization: Bearer KEY`, with one from `ragwell keys add`";
    Failure::new(StatusCode::UNAUTHORIZED, message).code("invalid_api_key")
}

/// The caller that the gate has identified.
fn caller_of(request: &HttpRequest) -> Reply<Caller> {
    request.extensions().get::<Caller>().cloned().ok_or_else(unknown_key)
}

impl FromRequest for Caller {
    type Error = Failure;
    type Future = Ready<Reply<Self>>;

    fn from_request(request: &HttpRequest, _: &mut Payload) -> Self::Future {
        ready(caller_of(request))
    }
}

impl FromRequest for Admin {
    type Error = Failure;
    type Future = Ready<Reply<Self>>;

    fn from_request(request: &HttpRequest, _: &mut Payload) -> Self::Future {
        ready(caller_of(request).and_then(|caller| caller.require_admin()))
    }
}
