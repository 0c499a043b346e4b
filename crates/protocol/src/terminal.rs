//! Text messages of the terminal WebSocket. Binary messages are terminal bytes, in both directions.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::api::Person;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Size {
    pub cols: u16,
    pub rows: u16,
}

impl Size {
    /// The size of a new PTY.
    pub const INITIAL: Self = Self { cols: 120, rows: 40 };
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(tag = "type", rename_all = "snake_case")]
#[schema(as = TerminalClientMessage)]
pub enum ClientMessage {
    /// The viewer's own size. The PTY takes it while this viewer is the one who last typed.
    Resize { cols: u16, rows: u16 },
    /// The total of binary payload that the viewer has processed.
    Ack { bytes: u64 },
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(tag = "type", rename_all = "snake_case")]
#[schema(as = TerminalServerMessage)]
pub enum ServerMessage {
    /// The size for the bytes that follow.
    Size { cols: u16, rows: u16 },
    /// Who is attached, one item for each socket.
    Viewers { items: Vec<Person> },
    /// The program has ended. The code is null where it is not known.
    Exit {
        #[schema(required)]
        code: Option<i32>,
    },
    /// Sent every 20 seconds, since a browser cannot see pings.
    Heartbeat,
}
