//! What the checks found.

use agentwire_client::print::{Tone, paint, visible};
use serde::Serialize;
use serde_json::{Value, json};

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
enum Status {
    Ok,
    /// Something optional that is not there.
    Absent,
    /// The server works, but less well than it could.
    Warn,
    Fail,
}

#[derive(Serialize)]
struct Finding {
    check: &'static str,
    status: Status,
    /// Unless it is `ok`, this has the cure.
    message: String,
}

#[derive(Default)]
pub struct Report(Vec<Finding>);

impl Report {
    fn add(&mut self, check: &'static str, status: Status, message: impl Into<String>) {
        self.0.push(Finding { check, status, message: message.into() });
    }

    pub fn ok(&mut self, check: &'static str, message: impl Into<String>) {
        self.add(check, Status::Ok, message);
    }

    pub fn absent(&mut self, check: &'static str, message: impl Into<String>) {
        self.add(check, Status::Absent, message);
    }

    pub fn warn(&mut self, check: &'static str, message: impl Into<String>) {
        self.add(check, Status::Warn, message);
    }

    pub fn fail(&mut self, check: &'static str, message: impl Into<String>) {
        self.add(check, Status::Fail, message);
    }

    pub fn outcome(&mut self, check: &'static str, outcome: anyhow::Result<String>) {
        match outcome {
            Ok(state) => self.ok(check, state),
            Err(error) => self.fail(check, format!("{error:#}")),
        }
    }

    fn count(&self, status: Status) -> usize {
        self.0.iter().filter(|finding| finding.status == status).count()
    }

    pub fn has_failed(&self) -> bool {
        self.count(Status::Fail) > 0
    }

    pub fn as_json(&self) -> Value {
        json!({"ok": !self.has_failed(), "checks": self.0})
    }

    /// Not a table, which would cut a cure short.
    pub fn as_text(&self) -> String {
        let widest = self.0.iter().map(|finding| finding.check.len()).max().unwrap_or_default();
        let line = |Finding { check, status, message }: &Finding| {
            let (tone, word) = match status {
                Status::Ok => (Tone::Good, "ok  "),
                Status::Absent => (Tone::Faint, "-   "),
                Status::Warn => (Tone::Attention, "warn"),
                Status::Fail => (Tone::Bad, "FAIL"),
            };
            format!("{}  {check:<widest$}  {}\n", paint(tone, word), visible(message))
        };
        let lines: String = self.0.iter().map(line).collect();
        format!("{lines}\nFailures: {}. Warnings: {}.", self.count(Status::Fail), self.count(Status::Warn))
    }
}
