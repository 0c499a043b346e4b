//! One order at the authority, from the account to the certificate.

use std::{fs, time::Duration};

use anyhow::{Context, bail};
use axum::{body::Bytes, http};
use futures_util::future::BoxFuture;
use instant_acme::{
    Account, AuthorizationStatus, BodyWrapper, BytesResponse, Error, HttpClient, Identifier, NewAccount, NewOrder,
    Order, OrderStatus, RetryPolicy,
};

use super::{Certifier, challenges, digest};
use crate::settings::Acme;

const CALL_TIMEOUT: Duration = Duration::from_secs(30);
/// How the authority is asked whether it has checked the answers, and whether it has signed.
const POLLING: RetryPolicy = RetryPolicy::new().backoff(1.5).timeout(Duration::from_secs(180));
const UNKNOWN_ACCOUNT: &str = "urn:ietf:params:acme:error:accountDoesNotExist";

/// The chain and its new key, as PEM.
pub async fn certificate(certifier: &Certifier) -> anyhow::Result<String> {
    let Acme { domains, challenge, directory, .. } = &certifier.opened.settings;
    let names: Vec<_> = domains.iter().cloned().map(Identifier::Dns).collect();
    let mut order =
        place(certifier, &NewOrder::new(&names)).await.with_context(|| format!("cannot order from {directory}"))?;
    let proved = prove(certifier, &mut order).await;
    certifier.answers.withdraw(challenge).await;
    proved?;
    let key = order.finalize().await?;
    Ok(format!("{}\n{key}", order.poll_certificate(&POLLING).await?))
}

async fn place(certifier: &Certifier, wanted: &NewOrder<'_>) -> anyhow::Result<Order> {
    let Acme { directory, email, .. } = &certifier.opened.settings;
    let mut client = reqwest::Client::builder().timeout(CALL_TIMEOUT);
    if let Some(root) = &certifier.opened.authority_root {
        client = client.tls_certs_only(reqwest::Certificate::from_pem_bundle(root).context("tls.acme.ca_file")?);
    }
    let client = client.build()?;
    let builder = || Account::builder_with_http(Box::new(Http(client.clone())));

    let file = format!("acme-account-{}.json", digest(directory));
    let saved = fs::read(certifier.dir.join(&file)).ok().and_then(|saved| serde_json::from_slice(&saved).ok());
    if let Some(credentials) = saved {
        match builder().from_credentials(credentials).await?.new_order(wanted).await {
            // An authority of one's own may have been set up afresh.
            Err(Error::Api(problem)) if problem.r#type.as_deref() == Some(UNKNOWN_ACCOUNT) => {}
            outcome => return Ok(outcome?),
        }
    }
    let contact = email.as_ref().map(|email| format!("mailto:{email}"));
    let contact = contact.as_deref();
    let new = NewAccount { contact: contact.as_slice(), terms_of_service_agreed: true, only_return_existing: false };
    let (account, credentials) = builder().create(&new, directory.clone(), None).await?;
    certifier.dir.replace(&file, &serde_json::to_string(&credentials)?)?;
    Ok(account.new_order(wanted).await?)
}

async fn prove(certifier: &Certifier, order: &mut Order) -> anyhow::Result<()> {
    let how = &certifier.opened.settings.challenge;
    let mut authorizations = order.authorizations();
    while let Some(mut authorization) = authorizations.next().await.transpose()? {
        if authorization.status != AuthorizationStatus::Pending {
            continue;
        }
        let (domain, kind) = (authorization.identifier().to_string(), challenges::kind(how));
        let offered = authorization.challenge(kind.clone());
        let mut challenge =
            offered.with_context(|| format!("the authority offers no {kind:?} challenge for {domain}"))?;
        certifier.answers.present(how, domain, &challenge.token, challenge.key_authorization()).await?;
        challenge.set_ready().await?;
    }
    let outcome = order.poll_ready(&POLLING).await;
    if matches!(outcome, Ok(OrderStatus::Ready)) {
        return Ok(());
    }
    // The order says only that it failed. A challenge says why.
    let mut authorizations = order.authorizations();
    while let Some(Ok(mut authorization)) = authorizations.next().await {
        let state = authorization.refresh().await?;
        if let Some(problem) = state.challenges.iter().find_map(|challenge| challenge.error.as_ref()) {
            let cause = problem.detail.clone().unwrap_or_else(|| problem.to_string());
            bail!("the authority could not confirm that {} is this server: {cause}", state.identifier());
        }
    }
    bail!("the authority left the order {:?}", outcome?)
}

/// The server's one HTTP client, which follows `HTTPS_PROXY`, in place of a second one.
struct Http(reqwest::Client);

impl HttpClient for Http {
    fn request(&self, request: http::Request<BodyWrapper<Bytes>>) -> BoxFuture<'static, Result<BytesResponse, Error>> {
        let client = self.0.clone();
        Box::pin(async move {
            let response = async { client.execute(request.map(reqwest::Body::wrap).try_into()?).await }.await;
            let response = response.map_err(|error| Error::Other(format!("{:#}", anyhow::anyhow!(error)).into()))?;
            Ok(http::Response::from(response).into())
        })
    }
}
