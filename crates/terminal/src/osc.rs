//! Operating system commands: titles, links, the clipboard, and signals for the host.

use std::sync::Arc;

use crate::{
    emit::Emit,
    machine::{Machine, Signal},
};

/// More than a tab or a list shows.
const MAX_TITLE_CHARS: usize = 256;
/// The depth of xterm's stack.
const MAX_STACKED_TITLES: usize = 10;
/// Room for a sign-in address with all its parameters.
const MAX_LINK_BYTES: usize = 4096;
/// More than a screen of file names. While this many are on screen, further links show as plain text.
const MAX_LINKS: usize = 512;
/// An agent's state with a short message.
const MAX_SIGNAL_BYTES: usize = 4096;

const AGENT_STATE: u16 = 7501;
const PROMPT_MARK: u16 = 133;

impl Machine {
    pub fn operating_system_command(&mut self, params: &[&[u8]], bell_terminated: bool) {
        let Some((code, arguments @ [_, ..])) = params.split_first() else { return };
        let Some(code) = str::from_utf8(code).ok().and_then(|code| code.parse().ok()) else { return };
        // A control character would end the sequence early in some viewers.
        let payload: String = String::from_utf8_lossy(&arguments.join(&b';'))
            .chars()
            .filter(|character| !character.is_control())
            .collect();
        match code {
            0 | 2 => self.set_title(payload.chars().take(MAX_TITLE_CHARS).collect()),
            4 | 10..=12 => self.answer_colors(code, &payload, bell_terminated),
            8 => self.set_link(&payload),
            52 if is_clipboard_write(&payload) => self.effects.relay.osc(52, &payload),
            AGENT_STATE if payload == "?" => self.answer_osc(code, "?", bell_terminated),
            AGENT_STATE | PROMPT_MARK if payload.len() <= MAX_SIGNAL_BYTES => {
                self.effects.signals.push(Signal::Osc { code, payload });
            }
            _ => {}
        }
    }

    fn set_title(&mut self, title: String) {
        if title != self.title {
            self.effects.relay.osc(0, &title);
            self.effects.signals.push(Signal::Title(title.clone()));
            self.title = title;
        }
    }

    pub fn push_title(&mut self) {
        if self.title_stack.len() == MAX_STACKED_TITLES {
            self.title_stack.pop_front();
        }
        self.title_stack.push_back(self.title.clone());
    }

    pub fn pop_title(&mut self) {
        if let Some(title) = self.title_stack.pop_back() {
            self.set_title(title);
        }
    }

    fn set_link(&mut self, payload: &str) {
        let has_address = payload.split_once(';').is_some_and(|(_, address)| !address.is_empty());
        if self.links.len() == MAX_LINKS {
            self.links.retain(|link| Arc::strong_count(link) > 1);
        }
        let link: Option<Arc<str>> =
            (has_address && payload.len() <= MAX_LINK_BYTES && self.links.len() < MAX_LINKS).then(|| payload.into());
        self.links.extend(link.clone());
        self.pen.edit_extra(|extra| extra.link = link);
        self.pen.write_link(&mut self.effects.relay);
    }
}

/// Anything but base64 could be taken for a request to read the clipboard.
fn is_clipboard_write(payload: &str) -> bool {
    payload.split_once(';').is_some_and(|(selection, data)| {
        selection.bytes().all(|byte| byte.is_ascii_alphanumeric())
            && data.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"+/=".contains(&byte))
    })
}
