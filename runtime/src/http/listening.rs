//! The socket and the certificate, made ready before anything else starts.

use std::net::{SocketAddr, TcpListener, ToSocketAddrs};

use anyhow::{Context, Result, ensure};
use rustls::ServerConfig;
use rustls::crypto::aws_lc_rs;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};

use crate::server::{ServeSettings, Startup};

pub struct Listener {
    pub socket: TcpListener,
    pub tls: Option<ServerConfig>,
    pub has_keys: bool,
}

pub fn listen(startup: &Startup) -> Result<Listener> {
    let tls = tls(startup.settings())?;
    let address = address(&startup.settings().listen)?;
    let has_keys = startup.has_keys()?;
    if !address.ip().is_loopback() {
        ensure!(
            has_keys,
            "other machines can reach {address}, and there is no key; run `ragwell keys add NAME --role admin`, or listen on 127.0.0.1"
        );
        if tls.is_none() {
            tracing::warn!(
                "keys and documents cross the network unencrypted; set `serve.tls_certificate` and `serve.tls_key`"
            );
        }
    }
    let socket =
        TcpListener::bind(address).with_context(|| format!("cannot listen on {address} (--listen names another)"))?;
    Ok(Listener { socket, tls, has_keys })
}

/// A port alone is on loopback. A name with several addresses gives its IPv4 one.
fn address(typed: &str) -> Result<SocketAddr> {
    let whole = match typed.trim_start_matches(':').parse::<u16>() {
        Ok(port) => format!("127.0.0.1:{port}"),
        Err(_) => typed.into(),
    };
    let found = whole.to_socket_addrs().ok().and_then(|addresses| addresses.min_by_key(SocketAddr::is_ipv6));
    found.with_context(|| format!("cannot listen on `{typed}`; give an address and a port, like 127.0.0.1:8484"))
}

fn tls(settings: &ServeSettings) -> Result<Option<ServerConfig>> {
    let certificate = &settings.tls_certificate;
    let key = &settings.tls_key;
    if certificate.is_empty() && key.is_empty() {
        return Ok(None);
    }
    ensure!(
        !certificate.is_empty() && !key.is_empty(),
        "TLS needs both `serve.tls_certificate` and `serve.tls_key`; set the other too"
    );
    let chain = CertificateDer::pem_file_iter(certificate).and_then(Iterator::collect);
    let chain =
        chain.with_context(|| format!("cannot read `serve.tls_certificate`, {certificate}; name a PEM file"))?;
    let secret = PrivateKeyDer::from_pem_file(key)
        .with_context(|| format!("cannot read `serve.tls_key`, {key}; name a PEM file"))?;
    let versions = ServerConfig::builder_with_provider(aws_lc_rs::default_provider().into())
        .with_safe_default_protocol_versions()?;
    let config = versions.with_no_client_auth().with_single_cert(chain, secret);
    config.map(Some).with_context(|| format!("{certificate} and {key} are not a certificate and its key"))
}
