//! Generated terminal output.

use agentwire_terminal::Size;
use fastrand::Rng;

const WORDS: [&str; 12] =
    ["a", "lqqk", "some words ", "  ", "żółw", "漢字", "🫠", "e\u{301}", "👩\u{200d}💻", "❤\u{fe0f}", "─│", "x漢y字"];
const STYLES: [&str; 32] = [
    "",
    "0",
    "0",
    "1",
    "2",
    "3",
    "4",
    "4:3",
    "4:0",
    "5",
    "7",
    "8",
    "9",
    "21",
    "22",
    "23",
    "24",
    "25",
    "27",
    "28",
    "29",
    "53",
    "55",
    "31",
    "94",
    "42",
    "105",
    "39;49",
    "38;5;208",
    "48;2;1;20;200",
    "38:2::9:8:7",
    "4;58;5;99",
];
const MODES: [&str; 14] =
    ["4", "20", "?1", "?9", "?12", "?25", "?66", "?1000", "?1002", "?1003", "?1004", "?1006", "?2004", "?2026"];
/// Queries, and sequences that xterm.js and the emulator both pass over.
const NO_EFFECT: [&str; 12] = [
    "\x1b[c",
    "\x1b[>c",
    "\x1b[6n",
    "\x1b[?2026$p",
    "\x1b[>q",
    "\x1b[?u",
    "\x1b[>4;2m",
    "\x1b]11;?\x07",
    "\x1b]52;c;?\x07",
    "\x1b]7501;state=idle\x1b\\",
    "\x1bP$qm\x1b\\",
    "\x1b_Gi=1\x1b\\",
];

pub struct Generator<'a> {
    pub random: &'a mut Rng,
    pub size: Size,
}

impl Generator<'_> {
    fn pick<'a>(&mut self, choices: &[&'a str]) -> &'a str {
        choices[self.random.usize(..choices.len())]
    }

    /// A parameter: absent, small, or anything up to past the screen's edge.
    fn number(&mut self) -> String {
        match self.random.u8(..4) {
            0 => String::new(),
            1 => self.random.u16(..=self.size.cols() + 2).to_string(),
            _ => self.random.u16(..=self.size.rows()).to_string(),
        }
    }

    fn counted(&mut self, actions: &[&str]) -> String {
        format!("\x1b[{}{}", self.number(), self.pick(actions))
    }

    fn position(&mut self) -> String {
        format!("\x1b[{};{}H", self.number(), self.number())
    }

    fn style(&mut self) -> String {
        format!("\x1b[{}m", self.pick(&STYLES))
    }

    fn text(&mut self) -> String {
        (0..self.random.usize(1..8)).map(|_| self.pick(&WORDS)).collect()
    }

    /// Coloured lines, some longer than a row.
    pub fn log(&mut self, lines: usize) -> String {
        (0..lines)
            .map(|line| format!("{line} {}{}{}{}\r\n", self.style(), self.text(), self.style(), self.text()))
            .collect()
    }

    /// Output that xterm.js, given it directly, must show as our viewers do. It steps around the faults of xterm.js
    /// that the relay corrects; [`Self::wild`] walks into them.
    pub fn tame(&mut self, actions: usize) -> String {
        (0..actions).map(|_| self.tame_action()).collect()
    }

    fn tame_action(&mut self) -> String {
        match self.random.u8(..44) {
            0..12 => self.text(),
            12..17 => self.style(),
            17..21 => self.pick(&["\r\n", "\r\n", "\n", "\r", "\x08", "\t", "\x07", "\x1bD", "\x1bE", "\x1bM"]).into(),
            21..23 => self.position(),
            23..26 => self.counted(&["A", "B", "C", "D", "E", "F", "G", "I", "Z", "`", "a", "d", "e"]),
            26..28 => self.counted(&["L", "M", "P", "S", "T", "X"]),
            28 => format!("\x1b[X{}", self.counted(&["@"])),
            29..31 => self.pick(&["\x1b[K", "\x1b[1K", "\x1b[2K", "\x1b[J", "\x1b[2J", "\x1b[3J", "\r\x1b[1J"]).into(),
            31 => format!("\x1b[{};{}r", self.number(), self.number()),
            32 => format!("\x1b[{}{}", self.pick(&MODES), self.pick(&["h", "l"])),
            33 => self.pick(&["\x1bH", "\x1b[g", "\x1b[3g", "\x1b=", "\x1b>", "\x1b[5 q", "\x1b[0 q", "\x1b[r"]).into(),
            34 => format!("{}lqk{}", self.pick(&["\x1b(0", "\x1b)0\x0e"]), "x\x1b(B\x0f"),
            35 => format!("\x1b]{};{}\x07", self.pick(&["0", "2"]), self.text()),
            36 => format!("\x1b]8;;https://example.com/{}\x1b\\{}\x1b]8;;\x1b\\", self.number(), self.text()),
            37 => self.pick(&NO_EFFECT).into(),
            38 => format!("{}\x1b[{}b", self.pick(&["-", "字"]), self.random.u16(..=self.size.cols())),
            39 => format!("\x1b[m\x1b[1;35m\x1b7{}\x1b[42m\x1b[K\x1b8", self.position()),
            40 => format!("\x1b[?7l\r\x1b[2K{}\x1b[?7h", "no wrap ".repeat(self.random.usize(..8))),
            41 => format!("\x1b[?6h{}{}\x1b[?6l", self.position(), self.text()),
            42 => self.pick(&["\r\x1b[?47h", "\r\x1b[?1047l", "\x1b[m\r\x1b[?1049h"]).into(),
            _ if self.random.u8(..8) == 0 => self.pick(&["\x1b[!p", "\x1b[20l\x1b[?12l\x1b[?25h\x1bc"]).into(),
            _ => format!("\x1b[m\r\x1b[?47l\x1b[?1049h{}\x1b[m\x1b[?1049l", self.text()),
        }
    }

    /// Anything at all, broken sequences and invalid UTF-8 included.
    pub fn wild(&mut self, actions: usize) -> Vec<u8> {
        let mut stream = Vec::new();
        for _ in 0..actions {
            let action = match self.random.u8(..24) {
                0 => format!("\x1b[?{}{}", self.pick(&["6", "7", "45", "47", "1048", "1049"]), self.pick(&["h", "l"])),
                1 => {
                    self.pick(&["\x1b7", "\x1b8", "\x1b[s", "\x1b[u", "\x1b[1J", "\u{301}", "\x1b(0", "\x1b(B"]).into()
                }
                2 => format!("\x1b[{}{}", self.number(), self.random.char('@'..='~')),
                3 => format!("\x1b{}", self.random.char(' '..='~')),
                4 => self.pick(&["\x1b]8;;https://example.com\x07", "\x1b]8;;\x07", "\x1b[22t", "\x1b[23t"]).into(),
                5 => self.random.char(..).into(),
                _ => self.tame_action(),
            };
            stream.extend(action.bytes());
            match self.random.u8(..30) {
                0 => stream.push(self.random.u8(..)),
                1 => drop(stream.pop()),
                _ => {}
            }
        }
        stream
    }
}
