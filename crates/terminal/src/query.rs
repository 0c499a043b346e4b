//! Answers to a program's queries. Viewers never see a query, so each gets this one answer or none.

use crate::{emit::Emit, machine::Machine, modes::Mode};

/// The portal's terminal colours. Programs ask in order to choose a light or a dark theme.
const FOREGROUND: u32 = 0xdbe5e0;
const BACKGROUND: u32 = 0x0b1210;
const PALETTE: [u32; 16] = [
    0x26332f, 0xf2837a, 0x6fd3a2, 0xe9c46a, 0x7cb4f5, 0xcf9df0, 0x68cfd6, 0xc5d1cc, 0x7d8f88, 0xffa69e, 0x97e8bf,
    0xf7db93, 0xa5ceff, 0xe2bdfa, 0x96e5ea, 0xf6faf8,
];

impl Machine {
    pub fn answer_csi(&mut self, intermediates: &[u8], action: char, argument: usize) {
        let position = self.position();
        let state = |mode| self.mode_state(mode).map_or(0, |on| if on { 1 } else { 2 });
        let (start, parameters, end): (_, &[usize], _) = match (intermediates, action, argument) {
            // The device attributes are those of xterm.js.
            ([], 'c', 0) => ("?", &[1, 2], "c"),
            ([b'>'], 'c', 0) => (">", &[0, 276, 0], "c"),
            ([], 'n', 5) => ("", &[0], "n"),
            ([], 'n', 6) => ("", &position, "R"),
            ([b'?'], 'n', 6) => ("?", &position, "R"),
            ([b'$'], 'p', mode) => ("", &[mode, state(Mode::Ansi(mode as u16))], "$y"),
            ([b'?', b'$'], 'p', mode) => ("?", &[mode, state(Mode::Private(mode as u16))], "$y"),
            ([], 't', 18) => ("", &[8, self.screen.rows, self.screen.cols], "t"),
            ([b'>'], 'q', 0) => {
                return self.effects.replies.text(concat!("\x1bP>|AgentWire(", env!("CARGO_PKG_VERSION"), ")\x1b\\"));
            }
            _ => return,
        };
        self.effects.replies.csi(start, parameters, end);
    }

    /// DECRQSS and XTGETTCAP are declined, so that the program does not wait.
    pub fn answer_dcs(&mut self, intermediates: &[u8], action: char) {
        match (intermediates, action) {
            ([b'$'], 'q') => self.effects.replies.text("\x1bP0$r\x1b\\"),
            ([b'+'], 'q') => self.effects.replies.text("\x1bP0+r\x1b\\"),
            _ => {}
        }
    }

    /// OSC 4, 10, 11 and 12. A program can read the colours but not set them.
    pub fn answer_colors(&mut self, code: u16, payload: &str, bell_terminated: bool) {
        let arguments: Vec<&str> = payload.split(';').collect();
        if code == 4 {
            for pair in arguments.chunks_exact(2).filter(|pair| pair[1] == "?") {
                if let Ok(index) = pair[0].parse() {
                    self.answer_osc(4, &format!("{index};{}", color_name(indexed_color(index))), bell_terminated);
                }
            }
            return;
        }
        for (code, _) in (code..=12).zip(arguments).filter(|&(_, argument)| argument == "?") {
            self.answer_osc(code, &color_name(if code == 11 { BACKGROUND } else { FOREGROUND }), bell_terminated);
        }
    }

    /// The answer ends as the query did.
    pub fn answer_osc(&mut self, code: u16, payload: &str, bell_terminated: bool) {
        let end = if bell_terminated { "\x07" } else { "\x1b\\" };
        self.effects.replies.text(&format!("\x1b]{code};{payload}{end}"));
    }
}

fn indexed_color(index: u8) -> u32 {
    let level = |step: u8| if step == 0 { 0 } else { 55 + 40 * step };
    match index {
        0..16 => PALETTE[usize::from(index)],
        16..232 => {
            let cube = index - 16;
            u32::from_be_bytes([0, level(cube / 36), level(cube / 6 % 6), level(cube % 6)])
        }
        _ => u32::from(8 + 10 * (index - 232)) * 0x010101,
    }
}

fn color_name(color: u32) -> String {
    let [_, red, green, blue] = color.to_be_bytes();
    format!("rgb:{red:02x}{red:02x}/{green:02x}{green:02x}/{blue:02x}{blue:02x}")
}
