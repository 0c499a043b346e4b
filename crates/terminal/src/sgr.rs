//! SGR: changes the pen, and relays each change that was understood.

use alacritty_terminal::vte::{Params, ParamsIter};

use crate::{
    emit::Emit,
    machine::Machine,
    style::{Color, Layer, Style, write_underline},
};

impl Machine {
    pub fn select_graphic_rendition(&mut self, params: &Params) {
        let start = self.effects.relay.len();
        self.effects.relay.text("\x1b[");
        let mut params = params.iter();
        while let Some(param) = params.next() {
            if self.apply(param, &mut params).is_some() {
                self.effects.relay.push(b';');
            }
        }
        match self.effects.relay.last_mut() {
            Some(last @ b';') => *last = b'm',
            _ => self.effects.relay.truncate(start),
        }
    }

    /// None if the parameter means nothing to us.
    fn apply(&mut self, param: &[u16], following: &mut ParamsIter) -> Option<()> {
        match *param {
            [0, ..] => {
                self.pen.style = Style::default();
                self.set_underline_color(Color::DEFAULT);
                self.effects.relay.push(b'0');
            }
            [code @ 30..=37, ..] => self.set_color(Layer::Foreground, Color::named(code - 30)),
            [code @ 40..=47, ..] => self.set_color(Layer::Background, Color::named(code - 40)),
            [code @ 90..=97, ..] => self.set_color(Layer::Foreground, Color::named(code - 90 + 8)),
            [code @ 100..=107, ..] => self.set_color(Layer::Background, Color::named(code - 100 + 8)),
            [38, ref rest @ ..] => self.set_color(Layer::Foreground, extended_color(rest, following)?),
            [48, ref rest @ ..] => self.set_color(Layer::Background, extended_color(rest, following)?),
            [58, ref rest @ ..] => self.set_color(Layer::Underline, extended_color(rest, following)?),
            [39, ..] => self.set_color(Layer::Foreground, Color::DEFAULT),
            [49, ..] => self.set_color(Layer::Background, Color::DEFAULT),
            [59, ..] => self.set_color(Layer::Underline, Color::DEFAULT),
            [4, kind @ 0..=5, ..] => self.set_underline(kind),
            [4, ..] => self.set_underline(1),
            [21, ..] => self.set_underline(2),
            [24, ..] => self.set_underline(0),
            [code, ..] if self.pen.style.switch(code) => self.effects.relay.number(code.into()),
            _ => return None,
        }
        Some(())
    }

    fn set_color(&mut self, layer: Layer, color: Color) {
        match layer {
            Layer::Foreground => self.pen.style.set_foreground(color),
            Layer::Background => self.pen.style.set_background(color),
            Layer::Underline => self.set_underline_color(color),
        }
        color.write(layer, &mut self.effects.relay);
    }

    fn set_underline(&mut self, kind: u16) {
        self.pen.style.set_underline(kind);
        write_underline(kind, &mut self.effects.relay);
    }

    pub fn set_underline_color(&mut self, color: Color) {
        if self.pen.underline_color() != color {
            self.pen.edit_extra(|extra| extra.underline_color = color);
        }
    }
}

/// The colour after 38, 48 or 58: in subparameters (`38:5:n`, `38:2::r:g:b`), or else in the parameters that follow.
fn extended_color(subparameters: &[u16], following: &mut ParamsIter) -> Option<Color> {
    let mut next = || following.next().map(|param| param[0] as u8);
    match *subparameters {
        [] => match next()? {
            5 => Some(Color::indexed(next()?)),
            2 => Some(Color::rgb(next()?, next()?, next()?)),
            _ => None,
        },
        [5, index, ..] => Some(Color::indexed(index as u8)),
        [2, red, green, blue] | [2, _, red, green, blue, ..] => Some(Color::rgb(red as u8, green as u8, blue as u8)),
        _ => None,
    }
}
