//! Calls that wait for something.

use std::time::Duration;

use axum::http::StatusCode;

use crate::{
    app::App,
    auth::{Caller, Credential},
    error::{Code, Error, Result},
};

/// Gives nothing if the time runs out or the server stops first. The caller then answers 202, and is asked again.
pub async fn at_most<T>(
    app: &App,
    caller: &Caller,
    seconds: u32,
    wanted: impl Future<Output = Result<T>>,
) -> Result<Option<T>> {
    // An instance's token ends with the instance, which also ends what it waits for.
    let revocable = !matches!(caller.credential(), Credential::Instance { .. });
    tokio::select! {
        found = wanted => found.map(Some),
        () = tokio::time::sleep(Duration::from_secs(seconds.into())) => Ok(None),
        () = app.stopping.cancelled() => Ok(None),
        () = caller.revoked(app), if revocable => Err(Error::new(Code::Unauthenticated, "The credential ended during the call.")),
    }
}

pub fn status(done: bool) -> StatusCode {
    if done { StatusCode::OK } else { StatusCode::ACCEPTED }
}
