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

use crate::{
    app::{App, Shared},
    approvals,
    auth::tokens::LoginTokens,
    database::Database,
    deliveries::{self, Couriers},
    drain::{self, Stop},
    first_run, http,
    hub::Hub,
    keys::Keys,
    listen,
    runners::{self, Placement, Runners, connection::Dialer},
    settings::Settings,
    state_dir::StateDir,
    store::housekeeping,
    tls::Tls,
};

const HOUSEKEEPING_INTERVAL: Duration = Duration::from_secs(3600);

/// What the host provides.
pub struct Machine {
    pub boundary: Boundary,
    pub state_dir: PathBuf,
    pub relay_dir: PathBuf,
    pub placement: Placement,
}

/// A server that holds its port and certificate, and so needs root no longer.
pub struct Bound {
    settings: Settings,
    listener: TcpListener,
    metrics: Option<TcpListener>,
    tls: Tls,
}

pub struct Server {
    app: App,
    setup_link: Option<String>,
    listener: TcpListener,
    metrics: Option<TcpListener>,
    tls: Option<RustlsConfig>,
    relay: listen::Relay,
    notices: PgListener,
    _data_dir_lock: File,
}

impl Bound {
    pub fn new(settings: Settings) -> anyhow::Result<Self> {
        let listener = listen::bind(settings.listen, "--listen")?;
        let metrics = settings.metrics.as_ref().map(|it| listen::bind(it.listen, "metrics.listen")).transpose()?;
        Ok(Self { listener, metrics, tls: Tls::choose(&settings)?, settings })
    }

    pub async fn start(self, machine: Machine) -> anyhow::Result<Server> {
        let Self { settings, listener, metrics, tls } = self;
        crate::upkeep::check_is_whole(&machine.state_dir)?;
        let dir = Arc::new(StateDir::open(&machine.state_dir)?);
        // A private database, and a certificate that is being ordered, have one keeper.
        let may_have_replicas = settings.database_url.is_some() && settings.acme.is_none();
        let data_dir_lock = if may_have_replicas { dir.lock_shared() } else { dir.lock() }?;
        let keys = Keys::load(&dir)?;
        let (tls, certifier) = tls.config(&settings, &dir).await?;
        let database = Database::open(&settings, &dir).await?;
        let dialer = Dialer::new(dir.clone(), keys.clone(), machine.placement.pods().cloned())?;
        database.replica.settle_in(&dialer.place()?);
        let notices = Hub::listen(&database).await?;
        database.replica.check_others(&database.pool).await?;
        let relay = listen::Relay::new(machine.relay_dir, &dir)?;
        let url = url(&settings, listener.local_addr()?, tls.is_some());
        crate::recovery::note_url(&dir, &url)?;
        crate::upkeep::note_database(&dir, settings.database_url.is_some())?;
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
            fairness: Default::default(),
            passwords: Default::default(),
            sign_in_limits: Default::default(),
            launches: Default::default(),
            runners: Runners::new(machine.placement, dialer, relay.path()),
            keys,
            drain: Default::default(),
            metrics: Default::default(),
            stopping: Default::default(),
        });
        crate::store::identities::note_provider(app.db(), app.settings.oidc.as_ref().map(|oidc| &*oidc.issuer)).await?;
        let setup_link = first_run::setup_link(&app).await?;
        runners::relink_all(&app).await?;
        crate::projects::arrival::resume_all(&app).await?;
        Ok(Server { app, setup_link, listener, metrics, tls, relay, notices, _data_dir_lock: data_dir_lock })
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
    pub async fn run(self, stop: impl AsyncFnMut() -> Stop) -> anyhow::Result<()> {
        let (app, handle) = (&self.app, Handle::new());
        let router = http::router(app.clone());
        let serve = async {
            let close_port = async {
                app.stopping.cancelled().await;
                handle.graceful_shutdown(None);
                Ok(())
            };
            let public =
                listen::serve(self.listener, self.tls, &app.settings.trusted_proxies, router.clone(), handle.clone());
            let relay = self.relay.serve(router, app.stopping.clone());
            tokio::try_join!(public, relay, close_port)?;
            drain::sockets_closed(app).await;
            Ok(())
        };
        tokio::select! {
            drained = serve => drained,
            () = drain::run(app, stop) => Ok(()),
            failed = crate::metrics::endpoint::serve(app, self.metrics) => Ok(failed?),
            never = app.hub.run(&app.database, self.notices) => never,
            never = approvals::expire_requests(app) => never,
            never = crate::limits::patrol(app) => never,
            never = deliveries::run(app) => never,
            never = keep_house(app) => never,
            never = runners::reconcile(app) => never,
            never = crate::external::watch_for_silence(app) => never,
            never = crate::offboarding::finish_interrupted(app) => never,
            failed = crate::acme::run(app) => failed,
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
