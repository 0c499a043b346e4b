//! Colours and attributes, packed so that comparing two cells' styles is one instruction.

use crate::emit::Emit;

/// Two bits of kind above 24 of value.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Color(u32);

/// What a colour paints. The value is the first SGR code of its family.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Layer {
    Foreground = 30,
    Background = 40,
    Underline = 50,
}

impl Color {
    pub const DEFAULT: Self = Self(0);
    const BITS: u32 = 26;
    const NAMED: u32 = 1;
    const INDEXED: u32 = 2;
    const RGB: u32 = 3;

    /// One of the 16 colours that have their own SGR code.
    pub fn named(index: u16) -> Self {
        Self(Self::NAMED << 24 | u32::from(index))
    }

    pub fn indexed(index: u8) -> Self {
        Self(Self::INDEXED << 24 | u32::from(index))
    }

    pub fn rgb(red: u8, green: u8, blue: u8) -> Self {
        Self(Self::RGB << 24 | u32::from_be_bytes([0, red, green, blue]))
    }

    /// Writes the SGR parameters that select this colour.
    #[inline]
    pub fn write(self, layer: Layer, out: &mut Vec<u8>) {
        let [kind, red, green, last] = self.0.to_be_bytes();
        let (base, last) = (layer as usize, usize::from(last));
        match u32::from(kind) {
            Self::NAMED if last < 8 => out.number(base + last),
            Self::NAMED => out.number(base + 60 + last - 8),
            Self::INDEXED => {
                out.number(base + 8);
                out.text(";5;");
                out.number(last);
            }
            Self::RGB => {
                out.number(base + 8);
                out.text(";2");
                for channel in [red.into(), green.into(), last] {
                    out.push(b';');
                    out.number(channel);
                }
            }
            _ => out.number(base + 9),
        }
    }
}

/// From the lowest bit: foreground, background, kind of underline, then one bit for each of [`ATTRIBUTES`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Style(u64);

/// The SGR codes that switch an attribute on and off: bold, dim, italic, blink, inverse, hidden, struck, overlined.
const ATTRIBUTES: [(u16, u16); 8] = [(1, 22), (2, 22), (3, 23), (5, 25), (7, 27), (8, 28), (9, 29), (53, 55)];
const UNDERLINE_AT: u32 = 2 * Color::BITS;
const UNDERLINE_BITS: u32 = 3;
const ATTRIBUTES_AT: u32 = UNDERLINE_AT + UNDERLINE_BITS;

impl Style {
    fn field(self, at: u32, bits: u32) -> u32 {
        (self.0 >> at) as u32 & ((1 << bits) - 1)
    }

    fn set_field(&mut self, at: u32, bits: u32, value: u32) {
        self.0 = self.0 & !(((1 << bits) - 1) << at) | u64::from(value) << at;
    }

    pub fn set_foreground(&mut self, color: Color) {
        self.set_field(0, Color::BITS, color.0);
    }

    pub fn set_background(&mut self, color: Color) {
        self.set_field(Color::BITS, Color::BITS, color.0);
    }

    /// 0 is none; 1 to 5 are single, double, curly, dotted and dashed.
    pub fn set_underline(&mut self, kind: u16) {
        self.set_field(UNDERLINE_AT, UNDERLINE_BITS, kind.into());
    }

    /// Applies an SGR code that switches attributes. False if it is no such code.
    pub fn switch(&mut self, code: u16) -> bool {
        let mut known = false;
        for (at, (on, off)) in (ATTRIBUTES_AT..).zip(ATTRIBUTES) {
            if code == on || code == off {
                self.set_field(at, 1, (code == on).into());
                known = true;
            }
        }
        known
    }

    /// The style that erasing leaves: the background alone.
    pub fn erased(self) -> Self {
        Self(u64::from(self.field(Color::BITS, Color::BITS)) << Color::BITS)
    }

    /// Writes the SGR sequence that selects this style. Without `reset` the pen must be the default.
    pub fn write(self, underline_color: Color, reset: bool, out: &mut Vec<u8>) {
        // An empty parameter is a reset.
        out.text(if reset { "\x1b[;" } else { "\x1b[" });
        let mut attributes = self.0 >> ATTRIBUTES_AT;
        while attributes != 0 {
            out.number(ATTRIBUTES[attributes.trailing_zeros() as usize].0.into());
            out.push(b';');
            attributes &= attributes - 1;
        }
        if let kind @ 1.. = self.field(UNDERLINE_AT, UNDERLINE_BITS) {
            write_underline(kind as u16, out);
            out.push(b';');
        }
        for (layer, color) in [
            (Layer::Foreground, Color(self.field(0, Color::BITS))),
            (Layer::Background, Color(self.field(Color::BITS, Color::BITS))),
            (Layer::Underline, underline_color),
        ] {
            if color != Color::DEFAULT {
                color.write(layer, out);
                out.push(b';');
            }
        }
        out.pop_if(|last| *last == b';');
        out.push(b'm');
    }
}

pub(crate) fn write_underline(kind: u16, out: &mut Vec<u8>) {
    match kind {
        0 => out.text("24"),
        1 => out.text("4"),
        _ => {
            out.text("4:");
            out.number(kind.into());
        }
    }
}
