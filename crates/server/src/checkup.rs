//! What `agentwire doctor` learns of the database and the certificate. Nothing is started, made or migrated.

use std::{fs, io, path::Path};

use agentwire_protocol::api::Timestamp;
use anyhow::{Context, ensure};
use rustls::{
    client::verify_server_name,
    pki_types::{CertificateDer, ServerName, pem::PemObject},
    server::ParsedCertificate,
};
use sqlx::{ConnectOptions, PgConnection};

use crate::{
    acme::Certificate,
    database::{self, cluster::Cluster, schema},
    recovery::URL_FILE,
    settings::Settings,
    state_dir::StateDir,
    tls::{GENERATED_FILE, Tls},
};

pub enum Certification {
    /// Loopback, or behind a declared proxy.
    Plain,
    Given {
        expires_at: Timestamp,
    },
    Acme,
    /// Its DER, once a start has made it.
    SelfSigned(Option<Vec<u8>>),
}

/// Where the server that runs from this directory says that it is reached, if one runs.
pub fn running_at(state_dir: &Path) -> anyhow::Result<Option<String>> {
    let Some(dir) = open(state_dir)? else { return Ok(None) };
    Ok(dir.lock_holder()?.and_then(|_| fs::read_to_string(dir.join(URL_FILE)).ok()))
}

/// Its state, in words.
pub async fn database(settings: &Settings, state_dir: &Path) -> anyhow::Result<String> {
    if let Some(url) = &settings.database_url {
        let options = database::external(url).await?;
        database::echo::check(&options).await?;
        let state = inspect(&mut options.connect().await?).await?;
        return Ok(format!("{state}, at {}:{}", options.get_host(), options.get_port()));
    }
    let dir = open(state_dir).ok().flatten();
    match Cluster::running(dir, settings.database_bin_dir.as_deref())? {
        Some(cluster) => {
            let connection = cluster.connect_options().connect().await;
            let cure = "the private database does not answer; see server/postgres.log in the data directory";
            Ok(format!("{}, private", inspect(&mut connection.context(cure)?).await?))
        }
        None => Ok("Postgres is installed; the server starts a private cluster".to_owned()),
    }
}

async fn inspect(connection: &mut PgConnection) -> anyhow::Result<String> {
    let facts =
        "SELECT current_setting('server_version'), coalesce(has_schema_privilege(current_schema(), 'CREATE'), false)";
    let (version, may_create): (String, bool) = sqlx::query_as(facts).fetch_one(&mut *connection).await?;
    ensure!(may_create, "the role of DATABASE_URL may not create tables; make it the database's owner");
    let applied = schema::applied(connection).await?;
    schema::check(&applied, "the database")?;
    let schema = match schema::MIGRATIONS.iter().count() - applied.len() {
        0 => "the schema is current".to_owned(),
        missing => format!("the next start applies {missing} migrations"),
    };
    Ok(format!("Postgres {}: {schema}", version.split(' ').next().unwrap_or_default()))
}

pub fn certificate(settings: &Settings, state_dir: &Path) -> anyhow::Result<Certification> {
    // Choosing ACME would open its port.
    if settings.certificate.is_none() && settings.acme.is_some() {
        return Ok(Certification::Acme);
    }
    let (chain, key) = match Tls::choose(settings)? {
        Tls::Off => return Ok(Certification::Plain),
        Tls::Acme(_) => return Ok(Certification::Acme),
        Tls::SelfSigned => {
            let made = CertificateDer::from_pem_file(state_dir.join(GENERATED_FILE));
            return Ok(Certification::SelfSigned(made.ok().map(|der| der.to_vec())));
        }
        Tls::Given { chain, key } => (chain, key),
    };
    let given = Certificate::from_pem(&String::from_utf8_lossy(&[chain, b"\n".into(), key].concat()));
    let given = given.context("tls.cert_file and tls.key_file must be a PEM certificate chain and its own key")?;
    // Behind a proxy, the public name is on the proxy's certificate.
    let public = settings.public_url.as_ref().filter(|_| settings.trusted_proxies.is_empty());
    if let Some(host) = public.and_then(|url| url.host_str()) {
        let name = ServerName::try_from(host.trim_matches(['[', ']']))?;
        let covers = verify_server_name(&ParsedCertificate::try_from(given.served.end_entity_cert()?)?, &name).is_ok();
        ensure!(covers, "tls.cert_file is not for {host}; get one that is, or correct server.public_url");
    }
    Ok(Certification::Given { expires_at: given.expires_at })
}

/// None before the first start.
fn open(state_dir: &Path) -> anyhow::Result<Option<StateDir>> {
    match fs::read_dir(state_dir) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        _ => StateDir::open(state_dir).map(Some),
    }
}
