//! Reaching the server, with credentials and TLS.

use std::time::Duration;

use anyhow::{Context, Result, anyhow};
use async_nats::{ConnectError, ConnectErrorKind, ConnectOptions, ServerAddr, jetstream};

use super::{Bus, Stores, TIMEOUT, runtime};
use crate::cluster::ClusterSettings;
use crate::supervision::Fault;

const RECONNECT_EVERY: Duration = Duration::from_millis(250);

impl Bus {
    /// Once it is made, the connection mends itself.
    pub fn connect(settings: &ClusterSettings) -> Result<Self> {
        // An error only says that the program has chosen a provider already.
        let _ = rustls::crypto::aws_lc_rs::default_provider().install_default();
        let (address, url, options) = (settings.address()?, &settings.url, options(settings)?);
        let connect = async {
            let client = options.connect(address.clone()).await.map_err(|error| explain(&error, url))?;
            let jetstream = jetstream::new(client.clone());
            let stores = Stores::furnish(&jetstream, settings).await.map_err(|error| {
                format!("cannot make streams on the NATS server at {url} ({error}); start it with --jetstream, and allow this user that")
            })?;
            Ok(Self { settings: settings.clone(), client, jetstream, stores })
        };
        let silent = || format!("the server at {url} does not answer as NATS does; check `cluster.url`");
        let bus = runtime().block_on(async { tokio::time::timeout(TIMEOUT, connect).await });
        let bus = bus.unwrap_or_else(|_| Err(silent())).map_err(|text| anyhow!(Fault::Cluster(text)))?;
        if !(is_local(&address)
            || address.tls_required()
            || wants_tls(settings)
            || bus.client.server_info().tls_required)
        {
            tracing::warn!(
                "passages and credentials go to {url} unencrypted; give the server a certificate, and use tls://"
            );
        }
        Ok(bus)
    }
}

fn is_local(address: &ServerAddr) -> bool {
    address.host() == "localhost" || address.host().parse().is_ok_and(|ip: std::net::IpAddr| ip.is_loopback())
}

fn wants_tls(settings: &ClusterSettings) -> bool {
    !settings.tls_ca.is_empty() || !settings.tls_certificate.is_empty()
}

fn options(settings: &ClusterSettings) -> Result<ConnectOptions> {
    let read = |key: &str, path: &str| {
        std::fs::read_to_string(path).with_context(|| format!("cannot read {path}, which `cluster.{key}` names"))
    };
    let mut options = ConnectOptions::new()
        .name("ragwell")
        .require_tls(wants_tls(settings))
        .ping_interval(settings.lease())
        .reconnect_delay_callback(|attempts| if attempts <= 1 { Duration::ZERO } else { RECONNECT_EVERY });
    if !settings.password_file.is_empty() {
        let password =
            read("password_file", &settings.password_file)?.trim_matches(['\u{feff}', '\r', '\n']).to_owned();
        options = match settings.user.as_str() {
            "" => options.token(password),
            user => options.user_and_password(user.into(), password),
        };
    }
    if !settings.tls_ca.is_empty() {
        read("tls_ca", &settings.tls_ca)?;
        options = options.add_root_certificates(settings.tls_ca.clone().into());
    }
    if !settings.tls_certificate.is_empty() {
        read("tls_certificate", &settings.tls_certificate)?;
        read("tls_key", &settings.tls_key)?;
        options =
            options.add_client_certificate(settings.tls_certificate.clone().into(), settings.tls_key.clone().into());
    }
    Ok(options)
}

fn explain(error: &ConnectError, url: &str) -> String {
    // A failed handshake comes as an I/O error.
    let is_of_tls = |cause: &std::io::Error| cause.get_ref().is_some_and(|inner| inner.is::<rustls::Error>());
    let cause = std::error::Error::source(error).and_then(|cause| cause.downcast_ref());
    match error.kind() {
        ConnectErrorKind::AuthorizationViolation | ConnectErrorKind::Authentication => {
            format!(
                "the NATS server at {url} refused the credentials; check `cluster.user` and `cluster.password_file`"
            )
        }
        kind if kind == ConnectErrorKind::Tls || cause.is_some_and(is_of_tls) => format!(
            "no TLS connection could be made to the NATS server at {url} ({error}); check that it has a certificate for \
             that name, `cluster.tls_ca`, and `cluster.tls_certificate` if it asks for one"
        ),
        _ => format!(
            "cannot reach the NATS server at {url} ({error}); start `nats-server --jetstream`, or check `cluster.url`"
        ),
    }
}
