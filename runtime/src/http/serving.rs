//! Runs the daemon behind an HTTP server.

use std::path::Path;
use std::time::Duration;

use actix_web::web::Data;
use actix_web::{App, HttpServer, middleware};
use anyhow::Result;

use super::gate::{self, IsOwnUser};
use super::listening::{Listener, listen};
use super::server::Server;
use super::{routes, stalls};
use crate::server::{Daemon, Startup};
use crate::{Cancel, Config};

/// Requests in flight get this long to end when the daemon stops.
const CLOSING_SECONDS: u64 = 5;

/// More than `serve.queue` can be. The default shrinks as the cores grow.
const BLOCKING_THREADS: usize = 128;

/// Returns when `stopping` is used. `on_listening` is told the server's URL.
pub fn serve(data_dir: &Path, config: &Config, stopping: &Cancel, on_listening: impl FnOnce(&str)) -> Result<()> {
    let startup = Startup::new(data_dir, config)?;
    let listener = listen(&startup)?;
    startup.run(stopping, |daemon| serve_daemon(daemon, listener, on_listening))?
}

fn serve_daemon(daemon: Daemon, listener: Listener, on_listening: impl FnOnce(&str)) -> Result<()> {
    let Listener { socket, tls, has_keys } = listener;
    let scheme = if tls.is_some() { "https" } else { "http" };
    let url = format!("{scheme}://{}", socket.local_addr()?);
    let body_mb = daemon.settings().body_mb;
    daemon.ragwell().recover_uploads()?;
    let server = Data::new(Server::new(daemon.clone(), has_keys)?);
    let app = move || {
        App::new()
            .app_data(server.clone())
            .wrap(middleware::from_fn(gate::admit))
            .wrap(middleware::from_fn(stalls::time_out))
            .configure(|config| routes::configure(config, body_mb))
    };
    actix_web::rt::System::new().block_on(async {
        let http = HttpServer::new(app)
            .on_connect(|_, data| {
                data.insert(IsOwnUser::default());
            })
            .workers(2)
            .worker_max_blocking_threads(BLOCKING_THREADS)
            // A client that hangs up must stop the work, even before the reply has begun.
            .h1_allow_half_closed(false)
            .tcp_nodelay(true)
            .disable_signals()
            .shutdown_timeout(CLOSING_SECONDS);
        let http = match tls {
            Some(tls) => http.listen_rustls_0_23(socket, tls)?,
            None => http.listen(socket)?,
        };
        let running = http.run();
        let handle = running.handle();
        actix_web::rt::spawn(async move {
            while !daemon.is_stopping() {
                tokio::time::sleep(Duration::from_millis(50)).await;
            }
            handle.stop(true).await;
        });
        on_listening(&url);
        sd_notify::notify(&[sd_notify::NotifyState::Ready])?;
        Ok(running.await?)
    })
}
