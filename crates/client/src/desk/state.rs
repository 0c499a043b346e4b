//! Where each key goes, and what shows. No I/O.

use std::mem;

use agentwire_protocol::{api::PermissionRequest, terminal::Size};

use super::{
    FromDesk, Left, Options, ToDesk,
    card::{Card, Outcome},
    keys::{Decoder, Key},
    screen::Screen,
};
use crate::print::{clip, request::summary, visible, width};

/// Ctrl-], as in telnet. Agents use Ctrl-A, Ctrl-B and Ctrl-\ themselves.
const PREFIX: u8 = 0x1d;

enum Focus {
    Program,
    /// The prefix was pressed, and the next key is a command.
    Menu,
    Card(Box<Card>),
}

pub struct Desk {
    options: Options,
    screen: Screen,
    decoder: Decoder,
    focus: Focus,
    card_has_changed: bool,
    /// Oldest first.
    pending: Vec<PermissionRequest>,
    notice: Option<String>,
    messages: Vec<FromDesk>,
}

impl Desk {
    pub fn new(options: Options, size: Size) -> Self {
        Self {
            notice: options.detachable.then(|| "Ctrl-] d detaches".to_owned()),
            options,
            screen: Screen::new(size),
            decoder: Decoder::default(),
            focus: Focus::Program,
            card_has_changed: false,
            pending: Vec::new(),
            messages: Vec::new(),
        }
    }

    pub fn receive(&mut self, message: ToDesk) {
        match message {
            ToDesk::Output(bytes) => return self.screen.feed(&bytes),
            ToDesk::Size(size) => return self.screen.resize_program(size),
            ToDesk::Notice(text) => self.notice = Some(visible(&text)).filter(|text| !text.is_empty()),
            ToDesk::Ask(request) => self.ask(*request),
            ToDesk::Settled(id) => self.pending.retain(|request| request.id != id),
            ToDesk::Pending(all) => {
                self.pending.retain(|old| all.iter().any(|request| request.id == old.id));
                all.into_iter().for_each(|request| self.ask(request));
            }
        }
        // The card never turns into another request's, whose answer the user might be typing already.
        if let Focus::Card(card) = &mut self.focus {
            card.is_settled |= self.pending.iter().all(|request| request.id != card.id());
            self.card_has_changed = true;
        }
    }

    fn ask(&mut self, request: PermissionRequest) {
        if self.pending.iter().all(|known| known.id != request.id) {
            self.pending.push(request);
            self.notice = None;
            self.screen.ring();
        }
    }

    pub fn resize(&mut self, size: Size) {
        self.screen.resize(size);
        self.card_has_changed = true;
        self.messages.push(FromDesk::Resize(size));
    }

    pub fn resume(&mut self, size: Size) {
        self.resize(size);
        self.screen.resume();
    }

    /// One read from the terminal.
    pub fn input(&mut self, bytes: &[u8]) -> Option<Left> {
        let (mut forwarded, mut left, mut is_dropping) = (Vec::new(), None, false);
        for &byte in bytes {
            let key = self.decoder.next(byte);
            match (&self.focus, key) {
                _ if is_dropping => {}
                (Focus::Program, Key::Byte(PREFIX)) => self.focus = Focus::Menu,
                (Focus::Program, _) => forwarded.push(byte),
                // A mouse that moves must not close the menu.
                (Focus::Menu, Key::Nothing | Key::Pasted(_)) => {}
                (Focus::Menu, _) => {
                    self.focus = Focus::Program;
                    match key {
                        Key::Byte(PREFIX) => forwarded.push(PREFIX),
                        Key::Byte(b'd') if self.options.detachable => left = Some(Left::Detached),
                        Key::Byte(b'a') => self.open(0),
                        _ => {}
                    }
                    // What came in the same read was typed before the card could be seen.
                    is_dropping = left.is_some() || matches!(self.focus, Focus::Card(_));
                }
                (Focus::Card(_), _) => is_dropping = self.press_on_card(key),
            }
        }
        if self.decoder.ends_with_escape() {
            self.focus = Focus::Program;
        }
        if !forwarded.is_empty() {
            self.notice = None;
            self.messages.push(FromDesk::Keys(forwarded));
        }
        left
    }

    fn open(&mut self, position: usize) {
        self.card_has_changed = true;
        self.notice = self.pending.is_empty().then(|| "No request is waiting".to_owned());
        self.focus = match self.pending.get(position % self.pending.len().max(1)) {
            Some(request) => Focus::Card(Box::new(Card::new(request.clone(), self.options.cannot_decide.clone()))),
            None => Focus::Program,
        };
    }

    /// True if that card is gone.
    fn press_on_card(&mut self, key: Key) -> bool {
        let Focus::Card(card) = &mut self.focus else { return true };
        self.card_has_changed = true;
        let (id, Some(outcome)) = (card.id(), card.press(key, self.screen.size())) else { return false };
        self.focus = Focus::Program;
        match outcome {
            Outcome::Close => {}
            Outcome::Next => self.open(self.pending.iter().position(|request| request.id == id).map_or(0, |at| at + 1)),
            Outcome::Answer(decision) => {
                self.pending.retain(|request| request.id != id);
                self.messages.push(FromDesk::Answer(id, decision));
            }
        }
        true
    }

    pub fn take_messages(&mut self) -> Vec<FromDesk> {
        mem::take(&mut self.messages)
    }

    pub fn draw(&mut self) -> Vec<u8> {
        match &mut self.focus {
            Focus::Card(_) if !mem::take(&mut self.card_has_changed) => Vec::new(),
            Focus::Card(card) => {
                let others = self.pending.iter().filter(|request| request.id != card.id()).count();
                self.screen.cover(&card.rows(self.screen.size(), others))
            }
            _ => self.screen.draw(self.banner().as_deref()),
        }
    }

    fn banner(&self) -> Option<String> {
        if matches!(self.focus, Focus::Menu) {
            let detach = if self.options.detachable { "d detach · " } else { "" };
            return Some(format!("a answer a request · {detach}Ctrl-] send that key · Esc back"));
        }
        let Some(first) = self.pending.first() else { return self.notice.clone() };
        let keys = " · Ctrl-] a to answer";
        let text = self.notice.clone().unwrap_or_else(|| match self.pending.len() {
            1 => format!("Approval needed: {}", summary(first)),
            count => format!("{count} approvals needed: {}", summary(first)),
        });
        Some(clip(&text, usize::from(self.screen.size().cols).saturating_sub(width(keys) + 1)) + keys)
    }

    pub fn leave(&mut self) -> Vec<u8> {
        self.screen.leave()
    }
}
