//! Keys out of a terminal's input.

const ESCAPE: u8 = 0x1b;
const PASTE_START: &[u8] = b"\x1b[200~";
const PASTE_END: &[u8] = b"\x1b[201~";
/// Longer than any key or mouse report.
const MAX_SEQUENCE_BYTES: usize = 32;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Key {
    Byte(u8),
    /// Never a command, whatever it is.
    Pasted(u8),
    Up,
    Down,
    PageUp,
    PageDown,
    Home,
    End,
    /// The inside of a sequence, or one that has no meaning here.
    Nothing,
}

/// Takes one byte at a time, so it does not matter where reads are cut.
#[derive(Default)]
pub struct Decoder {
    sequence: Vec<u8>,
    is_pasting: bool,
}

impl Decoder {
    pub fn next(&mut self, byte: u8) -> Key {
        let continues = match self.sequence.len() {
            0 => false,
            1 => matches!(byte, b'[' | b'O'),
            length => (b' '..=b'~').contains(&byte) && length < MAX_SEQUENCE_BYTES,
        };
        if !continues {
            self.sequence.clear();
        }
        if !continues && byte != ESCAPE {
            return if self.is_pasting { Key::Pasted(byte) } else { Key::Byte(byte) };
        }
        self.sequence.push(byte);
        if self.sequence.len() < 3 || byte < b'@' {
            return Key::Nothing;
        }
        let sequence = std::mem::take(&mut self.sequence);
        self.is_pasting = sequence == PASTE_START || self.is_pasting && sequence != PASTE_END;
        match &sequence[2..] {
            _ if self.is_pasting => Key::Nothing,
            b"A" => Key::Up,
            b"B" => Key::Down,
            b"5~" => Key::PageUp,
            b"6~" => Key::PageDown,
            b"H" | b"1~" => Key::Home,
            b"F" | b"4~" => Key::End,
            _ => Key::Nothing,
        }
    }

    /// At the end of a read, that byte alone is the Escape key. If more follows after all, it still counts as a start.
    pub fn ends_with_escape(&self) -> bool {
        self.sequence == [ESCAPE] && !self.is_pasting
    }
}
