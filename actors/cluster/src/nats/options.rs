//! Credentials and TLS, and what to tell a person when connecting fails.

use std::net::IpAddr;
use std::time::Duration;

use anyhow::{Context, Result};
use async_nats::{ConnectError, ConnectErrorKind, ConnectOptions, ServerAddr};

use crate::settings::ClusterSettings;

const RECONNECT_EVERY: Duration = Duration::from_millis(250);

pub fn is_local(address: &ServerAddr) -> bool {
    address.host() == "localhost" || address.host().parse::<IpAddr>().is_ok_and(|ip| ip.is_loopback())
}

pub fn wants_tls(settings: &ClusterSettings) -> bool {
    !settings.tls_ca.is_empty() || !settings.tls_certificate.is_empty()
}

pub fn connect_options(settings: &ClusterSettings) -> Result<ConnectOptions> {
    let mut options = ConnectOptions::new()
        .name("ragwell")
        .require_tls(wants_tls(settings))
        .ping_interval(settings.lease())
        .reconnect_delay_callback(|attempts| if attempts <= 1 { Duration::ZERO } else { RECONNECT_EVERY });
    if !settings.password_file.is_empty() {
        let contents = read_file("password_file", &settings.password_file)?;
        let password = contents.trim_matches(['\u{feff}', '\r', '\n']).to_owned();
        options = if settings.user.is_empty() {
            options.token(password)
        } else {
            options.user_and_password(settings.user.clone(), password)
        };
    }
    // The client reads the certificates itself. They are read here too, so that an error names its setting.
    if !settings.tls_ca.is_empty() {
        read_file("tls_ca", &settings.tls_ca)?;
        options = options.add_root_certificates(settings.tls_ca.clone().into());
    }
    if !settings.tls_certificate.is_empty() {
        read_file("tls_certificate", &settings.tls_certificate)?;
        read_file("tls_key", &settings.tls_key)?;
        options =
            options.add_client_certificate(settings.tls_certificate.clone().into(), settings.tls_key.clone().into());
    }
    Ok(options)
}

fn read_file(key: &str, path: &str) -> Result<String> {
    std::fs::read_to_string(path).with_context(|| format!("cannot read {path}, which `cluster.{key}` names"))
}

pub fn explain(error: &ConnectError, url: &str) -> String {
    if matches!(error.kind(), ConnectErrorKind::AuthorizationViolation | ConnectErrorKind::Authentication) {
        format!("the NATS server at {url} refused the credentials; check `cluster.user` and `cluster.password_file`")
    } else if is_tls_failure(error) {
        format!(
            "no TLS connection could be made to the NATS server at {url} ({error}); check that it has a certificate \
             for that name, `cluster.tls_ca`, and `cluster.tls_certificate` if it asks for one"
        )
    } else {
        format!(
            "cannot reach the NATS server at {url} ({error}); start `nats-server --jetstream`, or check `cluster.url`"
        )
    }
}

fn is_tls_failure(error: &ConnectError) -> bool {
    // A failed handshake comes as an I/O error.
    let io_error = std::error::Error::source(error).and_then(|cause| cause.downcast_ref::<std::io::Error>());
    let is_handshake = io_error.and_then(|cause| cause.get_ref()).is_some_and(|inner| inner.is::<rustls::Error>());
    is_handshake || error.kind() == ConnectErrorKind::Tls
}
