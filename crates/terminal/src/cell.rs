//! What the grid holds. A cell without a character also serves as a pen.

use std::sync::Arc;

use alacritty_terminal::{
    grid::GridCell,
    term::cell::{Flags, ResetDiscriminant},
};

use crate::{
    emit::Emit,
    style::{Color, Style},
};

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Cell {
    /// NUL where nothing has been printed, and in the right half of a wide character.
    pub character: char,
    /// Marks the halves of a wide character. The grid's reflow uses more of them while it runs.
    pub flags: Flags,
    pub style: Style,
    pub extra: Option<Arc<Extra>>,
}

/// What few cells have.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Extra {
    pub marks: String,
    pub underline_color: Color,
    /// The payload of OSC 8: parameters, a semicolon and the address.
    pub link: Option<Arc<str>>,
}

impl Default for Cell {
    fn default() -> Self {
        Self::blank(Style::default())
    }
}

impl Cell {
    pub fn blank(style: Style) -> Self {
        Self { character: '\0', flags: Flags::empty(), style, extra: None }
    }

    /// What erasing with this pen leaves.
    pub fn erased(&self) -> Self {
        Self::blank(self.style.erased())
    }

    pub fn is_unwritten(&self) -> bool {
        self.character == '\0' && !self.is_right_half()
    }

    /// ASCII with nothing but a style. `&` spares a hot loop two branches.
    #[inline]
    pub fn is_plain(&self) -> bool {
        self.character.is_ascii() & self.flags.is_empty() & self.extra.is_none()
    }

    pub fn is_left_half(&self) -> bool {
        self.flags.contains(Flags::WIDE_CHAR)
    }

    pub fn is_right_half(&self) -> bool {
        self.flags.contains(Flags::WIDE_CHAR_SPACER)
    }

    pub fn marks(&self) -> &str {
        self.extra.as_ref().map_or("", |extra| &extra.marks)
    }

    pub fn underline_color(&self) -> Color {
        self.extra.as_ref().map_or(Color::DEFAULT, |extra| extra.underline_color)
    }

    pub fn link(&self) -> Option<&Arc<str>> {
        self.extra.as_ref()?.link.as_ref()
    }

    pub fn edit_extra(&mut self, edit: impl FnOnce(&mut Extra)) {
        let extra = Arc::make_mut(self.extra.get_or_insert_default());
        edit(extra);
        if *extra == Extra::default() {
            self.extra = None;
        }
    }

    #[inline]
    pub fn has_same_pen(&self, other: &Self) -> bool {
        self.style == other.style
            && (self.extra.is_none() && other.extra.is_none()
                || self.underline_color() == other.underline_color() && self.link() == other.link())
    }

    pub fn write_style(&self, out: &mut Vec<u8>) {
        self.style.write(self.underline_color(), true, out);
    }

    pub fn write_link(&self, out: &mut Vec<u8>) {
        out.osc(8, self.link().map_or(";", |link| link));
    }

    pub fn write_text(&self, out: &mut Vec<u8>) {
        if !self.is_right_half() {
            out.char(self.character.max(' '));
            out.text(self.marks());
        }
    }
}

impl GridCell for Cell {
    fn is_empty(&self) -> bool {
        self.character <= ' ' && self.flags.is_empty() && self.style == Style::default() && self.extra.is_none()
    }

    #[inline]
    fn reset(&mut self, template: &Self) {
        *self = Self::blank(template.style);
    }

    fn flags(&self) -> &Flags {
        &self.flags
    }

    fn flags_mut(&mut self) -> &mut Flags {
        &mut self.flags
    }
}

impl ResetDiscriminant<Style> for Cell {
    fn discriminant(&self) -> Style {
        self.style
    }
}
