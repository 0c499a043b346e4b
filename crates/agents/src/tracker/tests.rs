use Event::*;
use Outcome::*;

use super::*;
use crate::{bare::Bare, claude::Claude, gemini::Gemini};

const INPUT_BOX: &str = "────\n❯\n────";

/// A tracker with a clock and a terminal, driven as the runner drives it.
struct Run {
    tracker: Tracker,
    now: Instant,
    screen: &'static str,
    typed: usize,
}

impl Run {
    fn starting(adapter: &'static dyn Adapter) -> Self {
        let now = Instant::now();
        Self { tracker: Tracker::new(adapter, 0, None, now), now, screen: INPUT_BOX, typed: 0 }
    }

    fn ready(adapter: &'static dyn Adapter) -> Self {
        let mut run = Self::starting(adapter);
        run.see([Ready]);
        run
    }

    fn pass(&mut self, time: Duration) {
        self.now += time;
        self.tracker.tick(self.now);
        let screen = || Screen { text: self.screen.into(), bracketed_paste: true };
        let press = |_| {
            self.typed += 1;
            true
        };
        self.tracker.type_queued(screen, press, self.now);
    }

    fn see(&mut self, events: impl IntoIterator<Item = Event>) {
        for event in events {
            self.tracker.apply(event, self.now);
            self.pass(Duration::ZERO);
        }
    }

    fn submit(&mut self) {
        self.tracker.submit("hello".into()).unwrap();
        self.pass(Duration::ZERO);
    }

    fn ended(&self) -> Option<(i32, Outcome)> {
        self.tracker.last_turn().map(|turn| (turn.n, turn.outcome))
    }
}

fn stop() -> Event {
    TurnEnded(Completed, Some("Done.".into()))
}

#[test]
fn a_prompt_waits_for_readiness_dialogs_menus_and_the_turn_before() {
    let mut run = Run::starting(&Claude);
    run.submit();
    run.submit();
    run.see([Blocked(Dialog::Question), Ready]);
    assert_eq!((run.typed, run.tracker.state()), (0, State::WaitingInput));
    run.screen = "Select model";
    run.see([Aborted(Interrupted, None)]);
    assert_eq!(run.typed, 0);
    run.screen = INPUT_BOX;
    run.pass(SCREEN_RETRY);
    assert_eq!((run.typed, run.tracker.delivered_turn()), (1, 0));
    run.see([Working, Prompted, stop()]);
    assert_eq!((run.typed, run.tracker.delivered_turn(), run.ended()), (1, 1, Some((1, Completed))));
    run.see([Resting(Completed)]);
    assert_eq!(run.typed, 2);
}

#[test]
fn a_prompt_waits_for_a_resumed_conversation_to_be_shown() {
    let mut run = Run::starting(&Gemini);
    run.screen = "Gemini CLI\n──\n >   Type your message";
    run.submit();
    run.see([Resuming]);
    assert_eq!((run.typed, run.tracker.is_ready()), (0, false));
    run.screen = "✦ Done.\n──\n >   Type your message";
    run.pass(SCREEN_RETRY);
    assert_eq!((run.typed, run.tracker.is_ready()), (1, true));
}

#[test]
fn a_dialog_is_looked_at_again_for_a_while() {
    let mut run = Run::ready(&Claude);
    run.see([Blocked(Dialog::Permission)]);
    let mut looks = 0;
    while let Some(due) = run.tracker.deadline() {
        run.pass(due - run.now);
        looks += 1;
        assert!(run.tracker.needs_terminal() && looks < 10);
    }
    assert!(looks > 2);
}

#[test]
fn a_late_signal_of_the_turn_before_does_not_end_the_next() {
    let mut run = Run::ready(&Claude);
    run.see([Prompted, Aborted(Interrupted, None), Working, stop(), Prompted, Resting(Completed), Working]);
    run.pass(REST_DELAY);
    assert_eq!((run.ended(), run.tracker.state()), (Some((1, Completed)), State::Working));
}

#[test]
fn a_prompt_typed_during_a_turn_ends_with_the_answer_that_took_it_in() {
    let mut run = Run::ready(&Claude);
    run.see([Working, Prompted, Prompted, stop(), Resting(Completed)]);
    run.pass(REST_DELAY);
    assert_eq!(run.tracker.last_turn(), Some(&Turn { n: 2, outcome: Completed, message: Some("Done.".into()) }));
}

#[test]
fn subagents_hold_a_turn_open() {
    let mut run = Run::ready(&Claude);
    run.see([Working, Prompted, Replied(Some("Started.".into()))]);
    run.pass(CONFIRM_TIMEOUT);
    assert_eq!((run.ended(), run.tracker.state()), (None, State::Working));
    run.see([stop()]);
    assert_eq!((run.ended(), run.tracker.state()), (Some((1, Completed)), State::Idle));
}

#[test]
fn a_prompt_that_is_never_confirmed_fails() {
    let mut run = Run::ready(&Claude);
    run.submit();
    run.pass(CONFIRM_TIMEOUT);
    assert_eq!((run.ended(), run.tracker.delivered_turn()), (Some((1, Failed)), 0));
}

#[test]
fn the_queue_is_bounded_and_ends_with_the_process() {
    let mut run = Run::starting(&Claude);
    (0..MAX_QUEUED_PROMPTS).for_each(|_| run.submit());
    assert_eq!(run.tracker.submit(String::new()), Err(PromptRefused::QueueFull));
    assert_eq!(run.tracker.submit("x".repeat(MAX_PROMPT_BYTES + 1)), Err(PromptRefused::TooLong));
    run.tracker.end(Completed);
    assert_eq!(run.ended(), Some((MAX_QUEUED_PROMPTS as i32, Failed)));
}

#[test]
fn a_shell_line_is_a_command_of_its_own_or_input_to_the_one_before() {
    let mut run = Run::ready(&Bare);
    let mark = |payload| Bare.read_osc(133, payload);
    (0..3).for_each(|_| run.submit());
    assert_eq!((run.typed, run.tracker.state()), (3, State::Unknown));
    run.see([mark("C"), mark("D;1"), mark("C")].concat());
    run.pass(REST_DELAY);
    assert_eq!(run.ended(), Some((1, Failed)));
    run.see(mark("D;130"));
    run.pass(REST_DELAY);
    assert_eq!(run.ended(), Some((3, Interrupted)));
}

#[test]
fn any_order_of_events_keeps_turns_in_order_and_converges() {
    let events = [
        Ready,
        Prompted,
        Began,
        Working,
        Blocked(Dialog::Permission),
        Replied(Some("Started.".into())),
        stop(),
        Aborted(Failed, None),
        Resting(Interrupted),
    ];
    for seed in 0..1000 {
        let mut random = fastrand::Rng::with_seed(seed);
        let mut run = Run::starting(if random.bool() { &Claude } else { &Bare });
        for _ in 0..random.usize(..30) {
            let (ended_before, typed_before) = (run.ended().map(|(n, _)| n), run.typed);
            match random.u8(..6) {
                0 => run.submit(),
                1 => run.pass(Duration::from_millis(1 << random.u8(..16))),
                _ => run.see([events[random.usize(..events.len())].clone()]),
            }
            let ended = run.ended().map(|(n, _)| n);
            assert!(ended_before <= ended && ended <= Some(run.tracker.latest_turn()), "seed {seed}");
            let typed_into_dialog = run.typed > typed_before && run.tracker.state() == State::PendingApproval;
            assert!(!typed_into_dialog, "seed {seed}");
        }
        for _ in 0..=MAX_QUEUED_PROMPTS {
            run.see([Resting(Completed)]);
            run.pass(CONFIRM_TIMEOUT);
        }
        assert_eq!(run.ended().map_or(0, |(n, _)| n), run.tracker.latest_turn(), "seed {seed}");
        assert!(!run.tracker.is_occupied() && run.tracker.deadline().is_none(), "seed {seed}");
    }
}

#[test]
fn a_late_verdict_never_overwrites_a_newer_event() {
    let mut run = Run::ready(&Claude);
    let asks = TurnEnded(Completed, Some("Which database should I use?".into()));
    run.see([Prompted, asks]);
    assert_eq!(run.tracker.state(), State::WaitingInput);
    let first = run.tracker.last_words().unwrap().ticket;
    run.see([Prompted]);
    run.tracker.judge(first, State::WaitingInput);
    assert_eq!(run.tracker.state(), State::Working);
    run.see([stop()]);
    run.tracker.judge(first, State::WaitingInput);
    assert_eq!(run.tracker.state(), State::Idle);

    run.tracker.judge(run.tracker.last_words().unwrap().ticket, State::WaitingInput);
    run.tracker.set_todos(Vec::new());
    assert_eq!(run.tracker.state(), State::WaitingInput);
}

#[test]
fn without_hooks_a_turn_that_gave_no_signal_is_read_off_the_screen() {
    let after = |screen, events: &[Event]| {
        let mut run = Run::ready(&Claude);
        run.tracker.go_without_hooks();
        run.submit();
        run.screen = screen;
        run.pass(Duration::from_secs(1));
        run.see(events.to_vec());
        run.pass(Duration::from_secs(1));
        let soon = run.ended();
        run.pass(CONFIRM_TIMEOUT);
        assert_eq!(run.tracker.deadline(), None);
        [soon, run.ended()]
    };
    let answered = "❯ hello\n● Hi\n────\n❯\n────";
    assert_eq!(after(answered, &[]), [Some((1, Completed)); 2]);
    assert_eq!(after(answered, &[Working]), [None; 2]);
    for untaken in [INPUT_BOX, "A notice\n────\n❯ hello\n────"] {
        assert_eq!(after(untaken, &[]), [None, Some((1, Failed))], "{untaken}");
    }
}
