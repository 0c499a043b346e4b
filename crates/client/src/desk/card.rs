//! One request on the whole screen, with a line to type the answer on.

use agentwire_protocol::{
    api::{Choice, Decision, PermissionRequest},
    terminal::Size,
    tool::QuestionAnswer,
};
use agentwire_terminal::is_continuation;
use uuid::Uuid;

use super::{keys::Key, screen::bar};
use crate::print::{
    Tone, clip,
    request::{Question, describe},
    visible, wrap,
};

/// The title, the bar that tells what is out of sight, the instruction and the answer.
const FRAME_ROWS: usize = 4;
/// The server takes no longer reason.
const MAX_LINE_BYTES: usize = 8 << 10;
const CTRL_C: u8 = 0x03;
const CTRL_D: u8 = 0x04;
const CTRL_U: u8 = 0x15;

pub enum Outcome {
    Close,
    Next,
    Answer(Decision),
}

pub struct Card {
    request: PermissionRequest,
    cannot_decide: Option<String>,
    pub is_settled: bool,
    questions: Vec<Question>,
    answers: Vec<QuestionAnswer>,
    line: Vec<u8>,
    complaint: Option<&'static str>,
    /// Wrapped for this many columns.
    body: (u16, Vec<(Tone, String)>),
    top: usize,
    /// How many rows from the first have all been on the screen.
    seen: usize,
}

impl Card {
    pub fn new(request: PermissionRequest, cannot_decide: Option<String>) -> Self {
        Self {
            questions: Question::all_of(&request),
            request,
            cannot_decide,
            is_settled: false,
            answers: Vec::new(),
            line: Vec::new(),
            complaint: None,
            body: (0, Vec::new()),
            top: 0,
            seen: 0,
        }
    }

    pub fn id(&self) -> Uuid {
        self.request.id
    }

    fn question(&self) -> Option<&Question> {
        self.questions.get(self.answers.len())
    }

    pub fn press(&mut self, key: Key, size: Size) -> Option<Outcome> {
        let takes_answer = !self.is_settled && self.cannot_decide.is_none();
        match key {
            Key::Nothing => return None,
            Key::Up => self.top = self.top.saturating_sub(1),
            Key::Down => self.top = self.top.saturating_add(1),
            Key::PageUp => self.top = self.top.saturating_sub(page(size)),
            Key::PageDown => self.top = self.top.saturating_add(page(size)),
            Key::Home => self.top = 0,
            Key::End => self.top = usize::MAX,
            Key::Byte(CTRL_C) => return Some(Outcome::Close),
            Key::Byte(b'\t') => return Some(Outcome::Next),
            Key::Byte(b'\r' | b'\n') if !takes_answer => return Some(Outcome::Close),
            _ if !takes_answer => {}
            Key::Byte(b'\r' | b'\n') => return self.submit().map(Outcome::Answer),
            Key::Byte(CTRL_D) if self.question().is_some() => return Some(Outcome::Answer(decision(Choice::Deny))),
            Key::Byte(CTRL_U) => self.line.clear(),
            Key::Byte(0x08 | 0x7f) => while self.line.pop().is_some_and(is_continuation) {},
            Key::Byte(..b' ') => {}
            Key::Byte(byte) | Key::Pasted(byte) if self.line.len() < MAX_LINE_BYTES => self.line.push(byte.max(b' ')),
            Key::Byte(_) | Key::Pasted(_) => {}
        }
        self.complaint = None;
        None
    }

    fn submit(&mut self) -> Option<Decision> {
        let line = String::from_utf8_lossy(&std::mem::take(&mut self.line)).trim().to_owned();
        if let Some(question) = self.question() {
            match question.answer(&line) {
                Ok(answer) => self.answers.push(answer),
                Err(complaint) => self.complaint = Some(complaint),
            }
            (self.body.0, self.top) = (0, 0);
            let answers = self.question().is_none().then(|| self.answers.clone())?;
            return Some(Decision { answers: Some(answers), ..decision(Choice::Allow) });
        }
        let (word, reason) = line.split_once(' ').map_or((&*line, None), |(word, rest)| (word, Some(rest.trim())));
        self.complaint = Some(match (word.to_lowercase().as_str(), reason) {
            ("n" | "no", reason) => return Some(Decision { reason: reason.map(Into::into), ..decision(Choice::Deny) }),
            // Blank lines could push the harmful part of a command out of sight.
            ("y" | "yes", None) if self.request.operation == "Bash" && self.seen < self.body.1.len() => {
                self.top = self.seen;
                "Read all of the command first: it goes on here. PgDn shows more."
            }
            ("y" | "yes", None) => return Some(decision(Choice::Allow)),
            _ => "That was no answer. Type y or n, then Enter.",
        });
        None
    }

    /// As many as the terminal has. `others` more requests are waiting.
    pub fn rows(&mut self, size: Size, others: usize) -> Vec<String> {
        let columns = usize::from(size.cols);
        if self.body.0 != size.cols {
            let lines = self.question().map_or_else(|| describe(&self.request), Question::describe);
            let rows = |(tone, line): (Tone, String)| wrap(&line, columns).into_iter().map(move |row| (tone, row));
            self.body = (size.cols, lines.into_iter().flat_map(rows).collect());
            self.seen = 0;
        }
        let (body, page) = (&self.body.1, page(size));
        self.top = self.top.min(body.len().saturating_sub(page));
        let below = body.len().saturating_sub(self.top + page);
        if self.top <= self.seen {
            self.seen = self.seen.max(body.len() - below);
        }

        let who = self.request.instance_name.as_deref().unwrap_or(&self.request.owner.name);
        let mut rows = vec![bar(&visible(&format!("{who} asks: {}", self.request.operation)), size)];
        let shown = body[self.top..].iter().map(|(tone, row)| tone.apply(row));
        rows.extend(shown.chain(std::iter::repeat(String::new())).take(page));
        let hints = [
            (below > 0).then(|| format!("{below} more lines below: ↓ PgDn End")),
            (self.top > 0).then(|| format!("{} above", self.top)),
            (others > 0).then(|| format!("Tab next of {others} more")),
            Some("Esc back".to_owned()),
        ];
        rows.push(bar(&hints.into_iter().flatten().collect::<Vec<_>>().join(" · "), size));
        rows.push(Tone::Strong.apply(&clip(self.instruction(), columns)));
        let typed = wrap(&format!("> {}", visible(&String::from_utf8_lossy(&self.line))), columns - 1);
        rows.extend(typed.into_iter().next_back());
        rows.truncate(size.rows.into());
        rows
    }

    fn instruction(&self) -> &str {
        match (&self.cannot_decide, self.complaint, self.question()) {
            _ if self.is_settled => "This was settled elsewhere, or has expired. Enter goes back.",
            (Some(why), ..) => why,
            (_, Some(complaint), _) => complaint,
            (.., Some(question)) if question.multi_select => {
                "Type numbers, as in 1,3, or your own answer. Ctrl-D declines."
            }
            (.., Some(_)) => "Type a number or your own answer, then Enter. Ctrl-D declines.",
            (.., None) => "Allow? Type y, n, or n and a reason for the agent, then Enter.",
        }
    }
}

fn page(size: Size) -> usize {
    usize::from(size.rows).saturating_sub(FRAME_ROWS).max(1)
}

fn decision(decision: Choice) -> Decision {
    Decision { decision, reason: None, remember: None, answers: None }
}
