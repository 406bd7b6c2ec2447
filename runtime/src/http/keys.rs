//! Keys, for an admin who has no terminal to mend a mistake with.

use actix_web::http::StatusCode;
use actix_web::web::{Data, Json, Path};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::caller::Admin;
use super::failure::{Failure, Reply};
use super::json::JsonReply;
use super::parameters::require;
use super::server::Server;
use crate::Ragwell;
use crate::admin::{Key, NewKey, Role};
use crate::text::collection_name;

/// A key to make.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct NewKeyRequest {
    /// The key's name.
    name: String,
    /// What the key may do.
    role: Role,
    /// The collections that a reader may read, each of which must exist; null is all of them.
    collections: Option<Vec<String>>,
}

/// What a key may do from now on.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct KeyRequest {
    /// The key's role.
    role: Role,
    /// The collections that a reader may read, each of which must exist; null is all of them.
    collections: Option<Vec<String>>,
}

/// The keys, without their secrets.
#[derive(Serialize, JsonSchema)]
pub struct KeysResponse {
    /// Every key, in name order.
    keys: Vec<Key>,
    /// What a person should know, such as which adapters were retired.
    notes: Vec<String>,
}

/// A key that has just been made.
#[derive(Serialize, JsonSchema)]
pub struct NewKeyResponse {
    /// The key as it is stored.
    key: Key,
    /// What its holder sends. It cannot be shown again.
    secret: String,
    /// What a person should know, such as which adapters were retired.
    notes: Vec<String>,
}

pub async fn list(_: Admin, server: Data<Server>) -> Reply<JsonReply<KeysResponse>> {
    let keys = server.run(|ragwell| Ok(ragwell.keys()?)).await?;
    Ok(JsonReply(KeysResponse { keys, notes: Vec::new() }))
}

pub async fn add(
    _: Admin,
    server: Data<Server>,
    Json(request): Json<NewKeyRequest>,
) -> Reply<JsonReply<NewKeyResponse>> {
    let key = Key { name: request.name, role: request.role, collections: request.collections };
    let (NewKey { key, secret, .. }, notes) = in_turn(&server, move |ragwell| {
        if key.role != Role::Admin && ragwell.keys()?.is_empty() {
            return Err(conflict("the first key must be an admin's, since every visit needs a key from then on"));
        }
        check_collections(&key, ragwell)?;
        Ok(ragwell.add_key(key)?)
    })
    .await?;
    Ok(JsonReply(NewKeyResponse { key, secret, notes }))
}

pub async fn change(
    _: Admin,
    server: Data<Server>,
    name: Path<String>,
    Json(request): Json<KeyRequest>,
) -> Reply<JsonReply<KeysResponse>> {
    let key = Key { name: name.into_inner(), role: request.role, collections: request.collections };
    let (keys, notes) = in_turn(&server, move |ragwell| {
        if key.role != Role::Admin {
            check_another_admin(&key.name, ragwell)?;
        }
        check_collections(&key, ragwell)?;
        Ok(ragwell.change_key(key)?)
    })
    .await?;
    Ok(JsonReply(KeysResponse { keys, notes }))
}

pub async fn remove(_: Admin, server: Data<Server>, name: Path<String>) -> Reply<JsonReply<KeysResponse>> {
    let (keys, notes) = in_turn(&server, move |ragwell| {
        check_another_admin(&name, ragwell)?;
        Ok(ragwell.remove_key(&name)?)
    })
    .await?;
    Ok(JsonReply(KeysResponse { keys, notes }))
}

/// Two admins who revoke each other at once must not both pass the check.
async fn in_turn<T: Send + 'static>(
    server: &Server,
    change: impl FnOnce(&Ragwell) -> Reply<T> + Send + 'static,
) -> Reply<(T, Vec<String>)> {
    let guard = server.keys_lock.clone().lock_owned().await;
    let work = move |ragwell: &Ragwell| {
        let _guard = guard;
        change(ragwell)
    };
    server.run_with_notes(work).await
}

fn conflict(message: &str) -> Failure {
    Failure::new(StatusCode::CONFLICT, message)
}

fn check_another_admin(name: &str, ragwell: &Ragwell) -> Reply<()> {
    let admins = Vec::from_iter(ragwell.keys()?.into_iter().filter(|key| key.role == Role::Admin));
    match &admins[..] {
        [last] if last.name == name.trim().to_lowercase() => {
            Err(conflict("this is the last admin's key; make another admin's key first"))
        }
        _ => Ok(()),
    }
}

/// A collection that the key has already may have been emptied since.
fn check_collections(key: &Key, ragwell: &Ragwell) -> Reply<()> {
    let Some(wanted) = &key.collections else { return Ok(()) };
    require(!wanted.is_empty(), "collections", "is empty; choose at least one")?;
    let known = Vec::from_iter(ragwell.collections()?.into_iter().map(|collection| collection.name));
    let own = ragwell.keys()?.into_iter().find(|stored| stored.name == key.name).and_then(|stored| stored.collections);
    for typed in wanted {
        let name = collection_name(typed).map_err(Failure::invalid)?;
        let is_known = known.iter().chain(own.iter().flatten()).any(|one| *one == name);
        require(
            is_known,
            "collections",
            &format!("has `{name}`, which is no collection; the library has {}", known.join(", ")),
        )?;
    }
    Ok(())
}
