//! A server's life: bind, start, run until told to stop.

use std::{
    fs::File,
    net::{SocketAddr, TcpListener},
    path::PathBuf,
    sync::Arc,
    time::Duration,
};

use agentwire_protocol::api::Boundary;
use axum_server::{Handle, tls_rustls::RustlsConfig};
use sqlx::postgres::PgListener;
use tokio::net::UnixListener;

use crate::{
    app::{App, Shared},
    approvals,
    auth::tokens::LoginTokens,
    database::Database,
    deliveries::{self, Couriers},
    first_run, http,
    hub::Hub,
    keys::Keys,
    listen,
    runners::{self, Launcher, Runners, connection::Dialer},
    settings::Settings,
    state_dir::StateDir,
    store::housekeeping,
    tls::Tls,
};

const HOUSEKEEPING_INTERVAL: Duration = Duration::from_secs(3600);
/// Short calls finish in this time. Those that wait are answered at once, and sockets are closed.
const DRAIN_TIME: Duration = Duration::from_secs(5);

/// What the host provides.
pub struct Machine {
    pub boundary: Boundary,
    pub state_dir: PathBuf,
    pub relay_dir: PathBuf,
    pub launcher: Box<dyn Launcher>,
}

/// A server that holds its port and certificate, and so needs root no longer.
pub struct Bound {
    settings: Settings,
    listener: TcpListener,
    tls: Tls,
}

pub struct Server {
    app: App,
    setup_link: Option<String>,
    listener: TcpListener,
    tls: Option<RustlsConfig>,
    relay: UnixListener,
    notices: PgListener,
    _data_dir_lock: File,
}

impl Bound {
    pub fn new(settings: Settings) -> anyhow::Result<Self> {
        Ok(Self { listener: listen::bind(settings.listen, "--listen")?, tls: Tls::choose(&settings)?, settings })
    }

    pub async fn start(self, machine: Machine) -> anyhow::Result<Server> {
        let Self { settings, listener, tls } = self;
        let dir = Arc::new(StateDir::open(&machine.state_dir)?);
        let data_dir_lock = dir.lock()?;
        let keys = Keys::load(&dir)?;
        let (tls, certifier) = tls.config(&settings, &dir).await?;
        let database = Database::open(&settings, &dir).await?;
        let notices = Hub::listen(&database).await?;
        let url = url(&settings, listener.local_addr()?, tls.is_some());
        crate::recovery::note_url(&dir, &url)?;
        let app = Arc::new(Shared {
            couriers: Couriers::new(&settings, &dir, &keys)?,
            url,
            certifier,
            serves_tls: tls.is_some(),
            policies: crate::approvals::Policies::new(settings.team_patterns.clone()),
            settings,
            boundary: machine.boundary,
            database,
            hub: Arc::default(),
            login_tokens: LoginTokens::new(&keys)?,
            passwords: Default::default(),
            sign_in_limits: Default::default(),
            launches: Default::default(),
            runners: Runners::new(machine.launcher, Dialer::new(dir, keys.clone())?),
            keys,
            stopping: Default::default(),
        });
        let setup_link = first_run::setup_link(&app).await?;
        runners::relink_all(&app).await?;
        crate::projects::arrival::resume_all(&app).await?;
        let relay = listen::bind_relay(&machine.relay_dir)?;
        Ok(Server { app, setup_link, listener, tls, relay, notices, _data_dir_lock: data_dir_lock })
    }
}

impl Server {
    /// Where people reach it.
    pub fn url(&self) -> &str {
        &self.app.url
    }

    pub fn setup_link(&self) -> Option<&str> {
        self.setup_link.as_deref()
    }

    /// Runners and the private database go on after it returns.
    pub async fn run(self, stop: impl Future<Output = ()>) -> anyhow::Result<()> {
        let (app, handle) = (&self.app, Handle::new());
        let router = http::router(app.clone());
        let drain = async {
            stop.await;
            app.stopping.cancel();
            handle.graceful_shutdown(Some(DRAIN_TIME));
            std::future::pending().await
        };
        tokio::select! {
            served = listen::serve(self.listener, self.tls, router.clone(), handle.clone()) => Ok(served?),
            served = axum::serve(self.relay, router).into_future() => Ok(served?),
            never = app.hub.run(&app.database, self.notices) => never,
            never = approvals::expire_requests(app) => never,
            never = crate::limits::patrol(app) => never,
            never = deliveries::run(app) => never,
            never = keep_house(app) => never,
            never = crate::external::watch_for_silence(app) => never,
            never = crate::offboarding::finish_interrupted(app) => never,
            failed = crate::acme::run(app) => failed,
            never = drain => never,
        }
    }
}

async fn keep_house(app: &App) -> ! {
    loop {
        if let Err(error) = housekeeping::sweep(app.db()).await {
            tracing::warn!("cannot remove expired rows: {error}");
        }
        tokio::time::sleep(HOUSEKEEPING_INTERVAL).await;
    }
}

fn url(settings: &Settings, address: SocketAddr, tls: bool) -> String {
    let scheme = if tls { "https" } else { "http" };
    match &settings.public_url {
        Some(url) => url.as_str().trim_end_matches('/').to_owned(),
        None if let Some(acme) = &settings.acme => match address.port() {
            443 => format!("https://{}", acme.domains[0]),
            port => format!("https://{}:{port}", acme.domains[0]),
        },
        None if address.ip().is_unspecified() => format!("{scheme}://localhost:{}", address.port()),
        None => format!("{scheme}://{address}"),
    }
}
