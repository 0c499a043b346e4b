//! Recorded events of the four real agents, shuffled, repeated and dropped, through each adapter and the reducer.

use std::{
    path::Path,
    time::{Duration, Instant},
};

use agentwire_agents::{Adapter, GateSetup, Hooks, Launch, Sender, Tracker, find};
use agentwire_protocol::api::{Outcome, State};
use serde_json::{Value, json};

use self::Step::*;

const SEEDS: u64 = 200;
/// Longer than any timer of the reducer.
const LONG_SILENCE: Duration = Duration::from_secs(120);

#[derive(Clone, Copy, Debug)]
enum Step {
    /// The name of a recorded payload.
    Hook(&'static str),
    /// The name of a recorded event, as OpenCode's plugin passes it on. The plugin adds `prompted` itself.
    Plugin(&'static str),
    Osc(&'static str),
    Title(&'static str),
}

struct Recording {
    agent: &'static str,
    /// A turn that completes. Its last step is how the agent says that it rests.
    turn: &'static [Step],
    /// What dialogs, interrupts and errors add.
    mishaps: &'static [Step],
}

const RECORDINGS: [Recording; 4] = [
    Recording {
        agent: "claude",
        turn: &[
            Hook("user_prompt_submit"),
            Osc("state=working"),
            Hook("pre_tool_use.bash"),
            Hook("stop"),
            Osc("state=done"),
        ],
        mishaps: &[
            Hook("session_start"),
            Hook("stop.background_tasks"),
            Hook("user_prompt_submit.task_notification"),
            Osc("state=blocked:kind=permission"),
            Osc("state=idle"),
            Osc("state=error"),
        ],
    },
    Recording {
        agent: "codex",
        turn: &[
            Osc("state=working"),
            Hook("user_prompt_submit"),
            Hook("pre_tool_use.bash"),
            Hook("stop"),
            Osc("state=done"),
        ],
        mishaps: &[
            Hook("session_start"),
            Hook("session_start.title_thread"),
            Hook("subagent_start"),
            Osc("state=blocked:kind=question"),
            Osc("state=idle"),
            Osc("state=error"),
        ],
    },
    Recording {
        agent: "gemini",
        turn: &[
            Title("✦  Working… (work)"),
            Hook("BeforeAgent"),
            Hook("BeforeTool.run_shell_command"),
            Hook("AfterAgent"),
            Title("◇  Ready (work)"),
        ],
        mishaps: &[
            Hook("SessionStart.startup"),
            Hook("Notification.exec"),
            Hook("AfterAgent.api_error"),
            Title("✋  Action Required (work)"),
        ],
    },
    Recording {
        agent: "opencode",
        turn: &[
            Plugin("prompted"),
            Plugin("session.status.busy"),
            Plugin("message.updated.assistant"),
            Plugin("session.status.idle"),
        ],
        mishaps: &[Plugin("permission.asked.bash"), Plugin("permission.replied.once"), Plugin("session.error.aborted")],
    },
];

struct Run {
    adapter: &'static dyn Adapter,
    hooks: Box<dyn Hooks>,
    tracker: Tracker,
    now: Instant,
}

impl Run {
    fn new(agent: &str) -> Self {
        let (adapter, path, now) = (find(agent).unwrap(), Path::new("/srv/app"), Instant::now());
        let gate = GateSetup {
            hook_program: path,
            socket: path,
            directory: path,
            can_mount: true,
            is_baked: false,
            timeout: LONG_SILENCE,
            nonce: "n",
        };
        let launch = Launch {
            home: Path::new("/home/u"),
            cwd: path,
            model: None,
            conversation: None,
            conversation_file: None,
            fork: false,
            trusted: false,
            tuning: &Default::default(),
            variables: &Default::default(),
            files: &Default::default(),
            gate,
        };
        let hooks = adapter.plan(&launch).unwrap().hooks.unwrap();
        let mut run = Self { adapter, hooks, tracker: Tracker::new(adapter, 0, None, now), now };
        run.pass(LONG_SILENCE);
        run
    }

    fn pass(&mut self, time: Duration) {
        let end = self.now + time;
        while let Some(due) = self.tracker.deadline().filter(|due| *due <= end) {
            self.tracker.tick(due);
        }
        self.now = end;
    }

    fn see(&mut self, step: Step) {
        let directory = format!("{}/fixtures/{}", env!("CARGO_MANIFEST_DIR"), self.adapter.identity().agent_type);
        let fixture = |name: &str| std::fs::read(format!("{directory}/{name}.json")).unwrap();
        let events = match step {
            Osc(payload) => self.adapter.read_osc(7501, payload),
            Title(title) => self.adapter.read_title(title),
            Hook(name) => self.hooks.read(&fixture(name), Sender::Agent).unwrap().events,
            Plugin(name) => {
                let mut event: Value = match name {
                    "prompted" => json!({"type": name, "properties": {}}),
                    _ => serde_json::from_slice(&fixture(&format!("event.{name}"))).unwrap(),
                };
                // They were recorded in several sessions.
                event["properties"]["sessionID"] = "ses_1".into();
                event["properties"]["info"]["sessionID"] = "ses_1".into();
                let events = json!([{"origin": {}, "event": event}]);
                let payload = json!({"hook": "events", "directory": "/srv/app", "servers": [], "events": events});
                self.hooks.read(payload.to_string().as_bytes(), Sender::Agent).unwrap().events
            }
        };
        events.into_iter().for_each(|event| self.tracker.apply(event, self.now));
    }

    fn ended_turn(&self) -> i32 {
        self.tracker.last_turn().map_or(0, |turn| turn.n)
    }
}

#[test]
fn the_state_converges_once_the_agent_rests_and_the_next_turn_is_true() {
    for Recording { agent, turn, mishaps } in RECORDINGS {
        let mut states_seen = Vec::new();
        for seed in 0..SEEDS {
            let mut random = fastrand::Rng::with_seed(seed);
            let copies = |&step: &Step| vec![step; random.usize(..3)];
            let mut steps: Vec<Step> = [turn, turn, mishaps].concat().iter().flat_map(copies).collect();
            random.shuffle(&mut steps);
            // A terminal keeps its signals in order, but any hook may come after the last of them.
            let last_signal = steps.iter().rposition(|step| !matches!(step, Hook(_))).map_or(0, |at| at + 1);
            steps.insert(random.usize(last_signal..=steps.len()), turn[turn.len() - 1]);

            let (mut run, context) = (Run::new(agent), format!("{agent}, seed {seed}: {steps:?}"));
            for step in steps {
                let ended_before = run.ended_turn();
                run.see(step);
                states_seen.push(run.tracker.state());
                run.pass(Duration::from_millis(1 << random.u8(..11)));
                assert!(ended_before <= run.ended_turn(), "{context}");
            }
            run.pass(LONG_SILENCE);
            let turns = run.tracker.latest_turn();
            assert_eq!((run.tracker.state(), run.ended_turn()), (State::Idle, turns), "{context}");

            turn[..2].iter().for_each(|&step| run.see(step));
            run.pass(LONG_SILENCE);
            assert_eq!(run.tracker.state(), State::Working, "{context}");
            turn[2..].iter().for_each(|&step| run.see(step));
            run.pass(LONG_SILENCE);
            let last = run.tracker.last_turn().map(|turn| (turn.n, turn.outcome));
            assert_eq!((run.tracker.state(), last), (State::Idle, Some((turns + 1, Outcome::Completed))), "{context}");
        }
        states_seen.retain(|state| ![State::Idle, State::Working].contains(state));
        assert!(!states_seen.is_empty(), "{agent} never showed a dialog");
    }
}
