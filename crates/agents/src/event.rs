//! What hooks and terminal signals mean, in terms that are the same for every agent.

use agentwire_protocol::api::Outcome;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Event {
    /// The agent has started and can take a prompt.
    Ready,
    /// The agent has started, and is ready once [`crate::Adapter::shows_history`] says so.
    Resuming,
    /// The id with which the present conversation can be resumed.
    Conversation(String),
    /// The agent accepted a prompt, ours or one typed in the terminal.
    Prompted,
    /// Work began that is a turn of its own, unless one is under way.
    Began,
    /// The agent is busy, whether or not with a turn.
    Working,
    Blocked(Dialog),
    /// The agent's own dialog about the call with this id was answered, for an agent that says so.
    Answered {
        call: String,
        granted: bool,
    },
    /// The agent has answered, but the turn goes on in its subagents.
    Replied(Option<String>),
    /// The oldest open turn has ended.
    TurnEnded(Outcome, Option<String>),
    /// The work that the agent was busy with was cut short, and every open turn with it.
    Aborted(Outcome, Option<String>),
    /// The agent seems to be at rest. If it stays so, turns that are still open end with this outcome.
    Resting(Outcome),
}

/// Something in the agent's terminal that Enter would answer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Dialog {
    Permission,
    Question,
}
