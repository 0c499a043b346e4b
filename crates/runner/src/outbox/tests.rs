use agentwire_protocol::{
    runner::wire::{self, Wire},
    tool::ToolCall,
};
use tokio::net::UnixStream;

use super::*;
use crate::instance::first_report;

fn link(outbox: &Outbox) -> Wire<UnixStream> {
    let (ours, theirs) = UnixStream::pair().unwrap();
    let outbox = outbox.clone();
    tokio::spawn(async move { serve_link(&outbox, wire::wire(theirs), drop).await });
    wire::wire(ours)
}

async fn next(link: &mut Wire<UnixStream>) -> FromRunner {
    wire::receive(link).await.unwrap()
}

fn ask(outbox: &Outbox, operation: String) -> io::Result<OpenAsk> {
    let call = ToolCall { operation, details: Default::default(), cwd: None, resolved_paths: None, surroundings: None };
    outbox.ask(Ask {
        id: Uuid::now_v7(),
        instance: Uuid::nil(),
        call,
        expires_at: chrono::Utc::now(),
        may_defer: false,
    })
}

fn report(outbox: &Outbox, revision: i64) {
    outbox.report(Report { revision, ..first_report(Uuid::nil(), 2) });
}

#[tokio::test]
async fn each_new_link_gets_what_is_unanswered() {
    let outbox = Outbox::default();
    (1..=3).for_each(|revision| report(&outbox, revision));
    let open = ask(&outbox, "Bash".into()).unwrap();
    for (run, revision) in [(2, 2), (1, 9), (2, 3)] {
        let mut link = link(&outbox);
        assert!(matches!(next(&mut link).await, FromRunner::Report(report) if report.revision == 3));
        assert!(matches!(next(&mut link).await, FromRunner::Ask(ask) if ask.id == open.id));
        assert!(matches!(next(&mut link).await, FromRunner::Synced { waiting_asks, .. } if waiting_asks == [open.id]));
        outbox.receive(ToRunner::Recorded { instance: Uuid::nil(), run, revision });
    }
    drop(open);
    let first = next(&mut link(&outbox)).await;
    assert!(matches!(first, FromRunner::Synced { live_instances, .. } if live_instances == [Uuid::nil()]));
}

#[tokio::test]
async fn only_an_abandoned_ask_is_withdrawn_and_the_first_verdict_stands() {
    let outbox = Outbox::default();
    let [decided, expired, abandoned] = [(); 3].map(|()| ask(&outbox, "Bash".into()).unwrap());
    let mut link = link(&outbox);
    while !matches!(next(&mut link).await, FromRunner::Synced { .. }) {}

    for granted in [false, true] {
        outbox.receive(ToRunner::Verdict { ask: decided.id, granted, reason: "no".into(), answers: Vec::new() });
    }
    assert_eq!(*decided.progress.borrow(), Progress::Settled(Verdict::deny("no")));
    let abandoned_id = abandoned.id;
    drop((decided, expired.expire(Verdict::deny("late")), abandoned));
    report(&outbox, 1);
    assert!(matches!(next(&mut link).await, FromRunner::Withdraw { ask } if ask == abandoned_id));
    assert!(matches!(next(&mut link).await, FromRunner::Report(_)));
}

#[tokio::test]
async fn a_stalled_link_delays_no_other() {
    let outbox = Outbox::default();
    let (_stalled, mut live) = (link(&outbox), link(&outbox));
    let _large = ask(&outbox, "x".repeat(2 << 20)).unwrap();
    while !matches!(next(&mut live).await, FromRunner::Synced { .. }) {}
    report(&outbox, 1);
    assert!(matches!(next(&mut live).await, FromRunner::Report(_)));
}

#[test]
fn an_ask_that_would_break_every_link_is_refused() {
    assert!(ask(&Outbox::default(), "x".repeat(wire::MAX_FRAME_BYTES)).is_err());
}

#[tokio::test]
async fn usage_and_an_answer_in_the_terminal_go_to_each_link_until_they_are_noted() {
    let outbox = Outbox::default();
    let (ask, batch) = (Uuid::now_v7(), Uuid::now_v7());
    outbox.answered_in_terminal(ask, true);
    let mut delivery =
        std::pin::pin!(outbox.usage(UsageBatch { id: batch, instance: Uuid::nil(), records: Vec::new() }));
    for _ in 0..2 {
        assert!(futures_util::FutureExt::now_or_never(&mut delivery).is_none());
        let mut link = link(&outbox);
        assert!(matches!(next(&mut link).await, FromRunner::AnsweredInTerminal { granted: true, .. }));
        assert!(matches!(next(&mut link).await, FromRunner::Usage(sent) if sent.id == batch));
    }
    for id in [ask, batch] {
        outbox.receive(ToRunner::Noted { id });
    }
    delivery.await;
    assert!(matches!(next(&mut link(&outbox)).await, FromRunner::Synced { .. }));
}
