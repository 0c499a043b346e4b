//! Carries out what the parser finds. Anything that is not named here reaches neither the screen nor a viewer.

use alacritty_terminal::vte::{Params, Perform, ansi::StandardCharset};

use crate::{
    cell::Cell,
    emit::Emit,
    history::History,
    machine::Machine,
    modes::{self, Mode},
};

impl Perform for Machine {
    #[inline]
    fn print(&mut self, character: char) {
        if matches!(character, ' '..='~') {
            self.run.push(character as u8);
        } else {
            self.flush_run();
            self.print_char(character);
        }
    }

    #[inline(never)]
    fn execute(&mut self, byte: u8) {
        self.begin_action();
        match byte {
            b'\x07' => {}
            b'\x08' => self.screen.x = self.screen.column().saturating_sub(1),
            b'\t' => self.screen.tab_forward(1),
            b'\n' | b'\x0b' | b'\x0c' => self.line_feed(),
            b'\r' => self.screen.x = 0,
            b'\x0e' => return self.charsets.shift = 1,
            b'\x0f' => return self.charsets.shift = 0,
            _ => return,
        }
        self.effects.relay.push(byte);
    }

    #[inline(never)]
    fn esc_dispatch(&mut self, intermediates: &[u8], _overflowed: bool, byte: u8) {
        self.begin_action();
        match (intermediates, byte) {
            ([], b'D' | b'E' | b'H' | b'M') => {
                self.index_or_tab(byte);
                self.effects.relay.extend([b'\x1b', byte]);
            }
            ([], b'7') => self.save_cursor(),
            ([], b'8') => self.restore_cursor(),
            ([], b'=' | b'>') => self.set_mode(modes::KEYPAD, byte == b'='),
            ([], b'c') => self.full_reset(),
            ([], b'n') => self.charsets.shift = 2,
            ([], b'o') => self.charsets.shift = 3,
            (&[slot @ b'('..=b'+'], _) => {
                self.charsets.designated[usize::from(slot - b'(')] =
                    if byte == b'0' { StandardCharset::SpecialCharacterAndLineDrawing } else { StandardCharset::Ascii };
            }
            _ => {}
        }
    }

    #[inline(never)]
    fn csi_dispatch(&mut self, params: &Params, intermediates: &[u8], overflowed: bool, action: char) {
        let repeatable = self.begin_action();
        if overflowed {
            return;
        }
        if let ([], 'm') = (intermediates, action) {
            return self.select_graphic_rendition(params);
        }
        let mut numbers = params.iter().map(|param| usize::from(param[0]));
        let (first, second) = (numbers.next().unwrap_or(0), numbers.next().unwrap_or(0));
        let count = first.max(1);
        match (intermediates, action) {
            ([], 'A'..='G' | '`' | 'a' | 'd' | 'e') => self.move_cursor(action, count),
            ([], 'H' | 'f') => self.place_and_relay(second.max(1) - 1, self.addressable_rows().start + count - 1),
            ([], '@' | 'I' | 'P' | 'X' | 'Z') => self.edit_row(action, count.min(self.screen.cols)),
            ([], 'L' | 'M' | 'S' | 'T') => self.shift_rows(action, count.min(self.screen.rows)),
            ([] | [b'?'], 'J') => self.erase_in_display(first),
            ([] | [b'?'], 'K') => self.erase_in_line(first),
            ([], 'b') => repeatable.into_iter().for_each(|character| self.repeat(character, count)),
            ([], 'g') => self.clear_tabs(first),
            ([], 'h' | 'l') => params.iter().for_each(|param| self.set_mode(Mode::Ansi(param[0]), action == 'h')),
            ([b'?'], 'h' | 'l') => {
                params.iter().for_each(|param| self.set_mode(Mode::Private(param[0]), action == 'h'))
            }
            ([], 'r') => self.set_margins(count, second),
            ([], 's') => self.save_cursor(),
            ([], 'u') => self.restore_cursor(),
            ([], 't') if first == 22 && second != 1 => self.push_title(),
            ([], 't') if first == 23 && second != 1 => self.pop_title(),
            ([b'!'], 'p') => self.soft_reset(),
            ([b' '], 'q') if first <= 6 => {
                self.modes.cursor_shape = first;
                self.effects.relay.csi("", &[first], " q");
            }
            _ => self.answer_csi(intermediates, action, first),
        }
    }

    fn osc_dispatch(&mut self, params: &[&[u8]], bell_terminated: bool) {
        self.begin_action();
        self.operating_system_command(params, bell_terminated);
    }

    fn hook(&mut self, _params: &Params, intermediates: &[u8], _overflowed: bool, action: char) {
        self.begin_action();
        self.answer_dcs(intermediates, action);
    }
}

impl Machine {
    /// Returns the character printed just before, if there was one.
    #[inline]
    fn begin_action(&mut self) -> Option<char> {
        self.flush_run();
        self.heard = true;
        self.repeatable.take()
    }

    fn line_feed(&mut self) {
        self.screen.x = if self.modes.has(modes::NEWLINE) { 0 } else { self.screen.column() };
        if self.advance_row() {
            self.screen.continues[self.screen.y] = false;
        }
    }

    /// IND, NEL, HTS and RI.
    fn index_or_tab(&mut self, action: u8) {
        let screen = &mut self.screen;
        if action == b'H' {
            return screen.set_tab(true);
        }
        screen.x = if action == b'E' { 0 } else { screen.column() };
        if action != b'M' {
            self.advance_row();
        } else if screen.y == screen.margins.start {
            screen.scroll_down(screen.margins.clone(), 1, self.pen.erased());
        } else {
            screen.y = screen.y.saturating_sub(1);
        }
    }

    fn move_cursor(&mut self, action: char, count: usize) {
        let (x, y, margins) = (self.screen.column(), self.screen.y, &self.screen.margins);
        let up = y.saturating_sub(count).max(if y >= margins.start { margins.start } else { 0 });
        let down = if y < margins.end { (y + count).min(margins.end - 1) } else { y + count };
        let (x, y) = match action {
            'A' => (x, up),
            'B' => (x, down),
            'C' | 'a' => (x + count, y),
            'D' => (x.saturating_sub(count), y),
            'E' => (0, down),
            'F' => (0, up),
            'G' | '`' => (count - 1, y),
            'd' => (x, self.addressable_rows().start + count - 1),
            _ => (x, y + count),
        };
        if self.modes.has(modes::ORIGIN) {
            // xterm.js adds the top margin a second time to these moves.
            self.place_and_relay(x, y);
        } else {
            self.place(x, y);
            self.relay_counted(action, count);
        }
    }

    /// ICH, CHT, DCH, ECH and CBT.
    fn edit_row(&mut self, action: char, count: usize) {
        let (screen, blank) = (&mut self.screen, self.pen.erased());
        if !matches!(action, 'I' | 'Z') {
            screen.x = screen.column();
        }
        match action {
            'I' => screen.tab_forward(count),
            'Z' => screen.tab_backward(count),
            'P' => screen.delete_cells(count, &blank),
            'X' => screen.erase(screen.x..screen.cols.min(screen.x + count), &blank),
            _ => {
                if screen.row(screen.y)[screen.x].is_right_half() {
                    // xterm.js would push this half along without the other.
                    self.effects.relay.text("\x1b[X");
                }
                screen.insert_cells(count, &blank);
            }
        }
        self.relay_counted(action, count);
    }

    /// IL, DL, SU and SD. None of them adds to the history.
    fn shift_rows(&mut self, action: char, count: usize) {
        let (screen, blank) = (&mut self.screen, self.pen.erased());
        let margins = screen.margins.clone();
        match action {
            'S' => screen.scroll_up(margins, count, blank),
            'T' => screen.scroll_down(margins, count, Cell::default()),
            _ if !margins.contains(&screen.y) => screen.x = screen.column(),
            _ => {
                screen.x = 0;
                if action == 'L' {
                    screen.scroll_down(screen.y..margins.end, count, blank);
                } else {
                    screen.scroll_up(screen.y..margins.end, count, blank);
                }
            }
        }
        self.relay_counted(action, count);
    }

    fn relay_counted(&mut self, action: char, count: usize) {
        self.effects.relay.csi("", if count == 1 { &[] } else { std::slice::from_ref(&count) }, "");
        self.effects.relay.char(action);
    }

    /// EL on the cursor's row, without the relay.
    fn erase_part_of_row(&mut self, part: usize) {
        let screen = &mut self.screen;
        let columns = match part {
            0 => screen.x..screen.cols,
            1 => 0..screen.column() + 1,
            _ => 0..screen.cols,
        };
        screen.continues[screen.y] &= part == 1 || columns.start > 0;
        screen.erase(columns, &self.pen.erased());
    }

    fn erase_in_line(&mut self, part: usize) {
        if part <= 2 {
            self.erase_part_of_row(part);
            self.effects.relay.text(["\x1b[K", "\x1b[1K", "\x1b[2K"][part]);
        }
    }

    fn erase_in_display(&mut self, part: usize) {
        let (x, y, rows, blank) = (self.screen.x, self.screen.y, self.screen.rows, self.pen.erased());
        match part {
            0 => {
                self.erase_part_of_row(0);
                self.screen.erase_rows(y + 1..rows, &blank);
            }
            1 if x + 1 >= self.screen.cols => {
                // From the last column, xterm.js unwraps an unrelated row, or throws.
                self.screen.erase_rows(0..y + 1, &blank);
                self.effects.relay.text("\r\x1b[1J\x1b[2K");
                return self.place_and_relay(x, y);
            }
            1 => {
                self.erase_part_of_row(1);
                self.screen.continues[y] = false;
                self.screen.erase_rows(0..y, &blank);
            }
            2 => self.screen.erase_rows(0..rows, &blank),
            3 if self.hidden.is_none() => self.history = History::default(),
            _ => return,
        }
        self.effects.relay.text(["\x1b[J", "\x1b[1J", "\x1b[2J", "\x1b[3J"][part]);
    }

    fn clear_tabs(&mut self, which: usize) {
        match which {
            0 => self.screen.set_tab(false),
            3 => self.screen.tabs.fill(false),
            _ => return,
        }
        self.effects.relay.csi("", &[which], "g");
    }

    fn set_margins(&mut self, top: usize, bottom: usize) {
        let bottom = if bottom == 0 { self.screen.rows } else { bottom.min(self.screen.rows) };
        if top < bottom {
            self.screen.margins = top - 1..bottom;
            self.place(0, 0);
            self.effects.relay.csi("", &[top, bottom], "r");
        }
    }
}
