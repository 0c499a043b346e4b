//! Why a call failed, in one line with the cure.

use std::{error::Error as _, io, iter};

use agentwire_protocol::api::Problem;

use super::{
    Server,
    trust::{Fingerprint, Untrusted},
};

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("{}{}", .0.detail, if .0.code == "unauthenticated" { " Run `agentwire login`, or check AGENTWIRE_TOKEN." } else { "" })]
    Refused(Box<Problem>),
    /// Trying again may help.
    #[error("{0}")]
    Away(String),
    #[error(
        "the certificate of {server} is not trusted: {reason}. Its fingerprint is {presented}; if the server's own log \
         shows the same, give it to `agentwire login --fingerprint` or in AGENTWIRE_FINGERPRINT"
    )]
    Untrusted { server: String, reason: String, presented: Fingerprint },
    #[error("{0}")]
    Unusable(String),
}

impl Error {
    /// The `code` of the server's refusal.
    pub fn code(&self) -> Option<&str> {
        match self {
            Self::Refused(problem) => Some(&problem.code),
            _ => None,
        }
    }

    pub fn is_passing(&self) -> bool {
        match self {
            Self::Refused(problem) => problem.status == 503,
            other => matches!(other, Self::Away(_)),
        }
    }

    pub(super) fn transport(server: &Server, error: &reqwest::Error) -> Self {
        let causes = iter::successors(error.source(), |&cause| match cause.downcast_ref::<io::Error>() {
            // Its `source` skips the error that it wraps.
            Some(wrapper) => wrapper.get_ref().map(|inner| inner as _),
            None => cause.source(),
        });
        let cause = causes.last().unwrap_or(error);
        if let Some(tls) = cause.downcast_ref::<rustls::Error>() {
            return Self::tls(server, tls);
        }
        Self::Away(match cause.downcast_ref::<io::Error>().map(io::Error::kind) {
            Some(io::ErrorKind::ConnectionRefused) => format!(
                "cannot reach {server}: nothing listens there; start `agentwire serve`, or name another server with \
                 `agentwire login URL`"
            ),
            _ if error.is_timeout() => format!("cannot reach {server}: it did not answer in time"),
            None if !server.is_encrypted() && !error.is_connect() => {
                format!("cannot reach {server}: {cause}; if it serves TLS, its address starts with https://")
            }
            _ => format!("cannot reach {server}: {cause}"),
        })
    }

    fn tls(server: &Server, error: &rustls::Error) -> Self {
        let Some(Untrusted { presented, reason }) = Untrusted::within(error) else {
            return Self::Unusable(format!("{server} does not speak TLS as expected ({error}); is it plain http?"));
        };
        Self::Untrusted { server: server.to_string(), reason: reason.clone(), presented: *presented }
    }
}
