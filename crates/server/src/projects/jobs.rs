//! One git job at a user's runner.

use std::{io, time::Duration};

use agentwire_protocol::{
    api::Progress,
    runner::{Call, Failure, FailureKind, GitCall, GitReply, Job, wire::Frame},
};
use axum::body::{Body, Bytes, HttpBody};
use futures_util::{SinkExt, Stream, StreamExt, stream};
use serde::de::DeserializeOwned;
use tokio::time::timeout;

use crate::{
    app::App,
    authorize::Owner,
    error::{Code, Error, Result},
    lifecycle::variables_of,
    runners::{self, Ready, connection::Connection, unavailable},
    store::git_tokens,
};

/// Just over what a job gives its slowest command, so that the job's own explanation comes first.
const MAX_SILENCE: Duration = Duration::from_secs(62 * 60);
/// An upload that stalls for this long holds a sandbox for nothing.
const MAX_UPLOAD_PAUSE: Duration = Duration::from_secs(60);
/// Keeps each frame far below the wire's limit.
const MAX_PIECE_BYTES: usize = 256 << 10;

pub enum Step<T> {
    Progress(Progress),
    Bytes(Bytes),
    Done(T),
}

/// Dropping it ends a job that only reads, or that waits for a remote or for bytes.
pub struct Running(Connection);

pub async fn run<T: DeserializeOwned>(app: &App, of: &impl Owner, trusted: bool, job: Job) -> Result<T> {
    start(app, of, trusted, job).await?.finish().await
}

pub async fn start(app: &App, of: &impl Owner, trusted: bool, job: Job) -> Result<Running> {
    start_at(app, &runners::ready(app, of).await?, trusted, job).await
}

/// For a caller who holds the runner already, and would wait for itself if it asked again.
pub async fn start_at(app: &App, ready: &Ready, trusted: bool, job: Job) -> Result<Running> {
    let owner = ready.runner();
    let credentials = match job {
        Job::CreateProject { .. } | Job::AddWorktree(_) | Job::Fetch { .. } | Job::Push { .. } => {
            git_tokens::unseal_all(app.db(), &app.keys, &owner).await?
        }
        _ => Vec::new(),
    };
    let call = GitCall { variables: variables_of(app, &owner).await?, trusted, credentials, job };
    let ((), connection) = runners::open(app, owner, Call::Git(Box::new(call))).await?;
    Ok(Running(connection))
}

impl Running {
    pub async fn next<T: DeserializeOwned>(&mut self) -> Result<Step<T>> {
        let frame = timeout(MAX_SILENCE, self.0.next()).await.map_err(|_| unavailable("git does not answer"))?;
        match frame.and_then(io::Result::ok).ok_or_else(|| unavailable("it ended while git was working"))? {
            Frame::Bytes(bytes) => Ok(Step::Bytes(bytes)),
            Frame::Json(json) => match serde_json::from_slice(&json).map_err(unavailable)? {
                GitReply::Progress(progress) => Ok(Step::Progress(progress)),
                GitReply::Done(result) => Ok(Step::Done(result?)),
            },
        }
    }

    pub async fn finish<T: DeserializeOwned>(mut self) -> Result<T> {
        loop {
            if let Step::Done(result) = self.next().await? {
                return Ok(result);
            }
        }
    }

    /// Hands a request's body to the job. If the job stops reading, its result says why.
    pub async fn feed(&mut self, body: Body, max_bytes: usize) -> Result<()> {
        let cut_short = || Error::new(Code::MalformedRequest, "The upload was cut short.");
        let too_large = || Error::new(Code::TooLarge, format!("The upload is over {} MiB.", max_bytes >> 20));
        let (announced, mut chunks, mut total) = (body.size_hint().lower(), body.into_data_stream(), 0);
        if announced > max_bytes as u64 {
            return Err(too_large());
        }
        while let Some(chunk) = timeout(MAX_UPLOAD_PAUSE, chunks.next()).await.map_err(|_| cut_short())? {
            let mut chunk = chunk.map_err(|_| cut_short())?;
            total += chunk.len();
            if total > max_bytes {
                return Err(too_large());
            }
            while !chunk.is_empty() {
                let piece = chunk.split_to(chunk.len().min(MAX_PIECE_BYTES));
                if self.0.send(Frame::Bytes(piece)).await.is_err() {
                    return Ok(());
                }
            }
        }
        self.0.send(Frame::Bytes(Bytes::new())).await.ok();
        Ok(())
    }

    /// The job's bytes. A failure before the first is this call's error, and a later one breaks the stream.
    pub async fn into_bytes(mut self) -> Result<impl Stream<Item = Result<Bytes>>> {
        let first = self.next_bytes().await?;
        let rest = stream::try_unfold(first.is_some().then_some(self), async |job| {
            let Some(mut job) = job else { return Ok(None) };
            Ok(job.next_bytes().await?.map(|bytes| (bytes, Some(job))))
        });
        Ok(stream::iter(first.map(Ok)).chain(rest))
    }

    async fn next_bytes(&mut self) -> Result<Option<Bytes>> {
        match self.next().await? {
            Step::Bytes(bytes) => Ok(Some(bytes)),
            Step::Done(()) => Ok(None),
            Step::Progress(_) => Err(unavailable("it sent progress where bytes were expected")),
        }
    }
}

impl From<Failure> for Error {
    fn from(failure: Failure) -> Self {
        let code = match failure.kind {
            FailureKind::Invalid => Code::InvalidInput,
            FailureKind::NotFound => Code::NotFound,
            FailureKind::BranchInUse => Code::BranchInUse,
            FailureKind::UnsavedWork => Code::UnsavedWork,
            FailureKind::DiskFull => Code::DiskFull,
            FailureKind::Git => Code::GitFailed,
        };
        Self::new(code, failure.detail)
    }
}
