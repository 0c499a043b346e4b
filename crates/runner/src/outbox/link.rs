//! One server's view of the outbox.

use std::{
    collections::{HashMap, HashSet},
    io,
    sync::Arc,
};

use agentwire_protocol::runner::{
    FromRunner,
    wire::{self, Frame, Wire},
};
use futures_util::{SinkExt, StreamExt};
use tokio::{net::UnixStream, sync::watch};
use uuid::Uuid;

use super::{Held, Outbox, Progress};
use crate::lock;

/// Runs until the server leaves. `on_recorded` gets each instance whose final report the server has recorded.
pub async fn serve_link(outbox: &Outbox, wire: Wire<UnixStream>, on_recorded: impl Fn(Uuid)) -> io::Result<()> {
    let (mut sink, mut stream) = wire.split();
    let sending = async {
        let (mut changed, mut sent) = (outbox.changed.subscribe(), Sent::default());
        loop {
            let frames = sent.catch_up(&lock(&outbox.held))?;
            for frame in frames {
                sink.feed(frame).await?;
            }
            sink.flush().await?;
            changed.changed().await.map_err(io::Error::other)?;
        }
    };
    let receiving = async {
        loop {
            outbox.receive(wire::receive(&mut stream).await?).map(&on_recorded);
        }
    };
    tokio::select! {
        result = sending => result,
        result = receiving => result,
    }
}

#[derive(Default)]
struct Sent {
    sequence: u64,
    asks: HashMap<Uuid, watch::Receiver<Progress>>,
    notices: HashSet<Uuid>,
    patterns: Option<Arc<FromRunner>>,
    synced: bool,
}

impl Sent {
    /// All that this link has not been told yet.
    fn catch_up(&mut self, held: &Held) -> io::Result<Vec<Frame>> {
        let mut frames = Vec::new();
        if let Some(patterns) = &held.patterns
            && !self.patterns.replace(patterns.clone()).is_some_and(|sent| Arc::ptr_eq(&sent, patterns))
        {
            frames.push(Frame::json(patterns)?);
        }
        // An ask that the server sent back comes again under the same id.
        self.asks.retain(|_, progress| !matches!(*progress.borrow(), Progress::LookFor(_)));
        // These come first, since an ask that was answered in the terminal is withdrawn as well.
        self.notices.retain(|id| held.notices.contains_key(id));
        for (_, notice) in held.notices.iter().filter(|(id, _)| self.notices.insert(**id)) {
            frames.push(Frame::json(notice)?);
        }
        for (ask, progress) in self.asks.extract_if(|ask, _| !held.asks.contains_key(ask)) {
            if *progress.borrow() == Progress::Withdrawn {
                frames.push(Frame::json(&FromRunner::Withdraw { ask })?);
            }
        }
        for (_, report) in held.reports.values().filter(|(sequence, _)| *sequence > self.sequence) {
            frames.push(Frame::json(&FromRunner::Report(report.clone()))?);
        }
        self.sequence = held.sequence;
        for (&id, ask) in &held.asks {
            let is_sent_back = matches!(*ask.progress.borrow(), Progress::LookFor(_));
            if !is_sent_back && self.asks.insert(id, ask.progress.subscribe()).is_none() {
                frames.push(ask.frame.clone());
            }
        }
        if !std::mem::replace(&mut self.synced, true) {
            let live_instances = held.live_instances.iter().copied().collect();
            let waiting_asks = held.asks.keys().copied().collect();
            frames.push(Frame::json(&FromRunner::Synced { live_instances, waiting_asks })?);
        }
        Ok(frames)
    }
}
