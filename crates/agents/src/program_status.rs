//! OSC 7501, with which a program tells its terminal what it is doing.

use base64::prelude::{BASE64_STANDARD, Engine};

pub const CODE: u16 = 7501;

pub struct ProgramStatus<'a> {
    pub state: &'a str,
    pub kind: Option<&'a str>,
    pub message: Option<String>,
}

impl<'a> ProgramStatus<'a> {
    /// The status of the program as a whole. A report with an `id` is about one of its background tasks.
    pub fn parse(payload: &'a str) -> Option<Self> {
        let field = |name| payload.split(':').find_map(|field| field.strip_prefix(name)?.strip_prefix('='));
        if field("id").is_some() {
            return None;
        }
        let message = field("msg").and_then(|encoded| String::from_utf8(BASE64_STANDARD.decode(encoded).ok()?).ok());
        Some(Self { state: field("state")?, kind: field("kind"), message })
    }
}
