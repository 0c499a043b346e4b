//! Writes escape sequences. `fmt` is too slow for something that runs on every colour change.

pub(crate) trait Emit {
    fn text(&mut self, text: &str);
    fn char(&mut self, character: char);
    fn number(&mut self, number: usize);
    /// `start` is what comes between CSI and the parameters.
    fn csi(&mut self, start: &str, parameters: &[usize], end: &str);
    fn osc(&mut self, code: usize, payload: &str);
}

#[cold]
fn long_number(number: usize, out: &mut Vec<u8>) {
    out.text(&number.to_string());
}

impl Emit for Vec<u8> {
    #[inline]
    fn text(&mut self, text: &str) {
        self.extend_from_slice(text.as_bytes());
    }

    #[inline]
    fn char(&mut self, character: char) {
        if character.is_ascii() {
            self.push(character as u8);
        } else {
            self.text(character.encode_utf8(&mut [0; 4]));
        }
    }

    #[inline(always)]
    fn number(&mut self, number: usize) {
        let digit = |value: usize| b'0' + (value % 10) as u8;
        match number {
            0..10 => self.push(digit(number)),
            10..100 => self.extend_from_slice(&[digit(number / 10), digit(number)]),
            100..1000 => self.extend_from_slice(&[digit(number / 100), digit(number / 10), digit(number)]),
            _ => long_number(number, self),
        }
    }

    #[inline]
    fn csi(&mut self, start: &str, parameters: &[usize], end: &str) {
        self.text("\x1b[");
        self.text(start);
        for (index, &parameter) in parameters.iter().enumerate() {
            if index > 0 {
                self.push(b';');
            }
            self.number(parameter);
        }
        self.text(end);
    }

    fn osc(&mut self, code: usize, payload: &str) {
        self.text("\x1b]");
        self.number(code);
        self.push(b';');
        self.text(payload);
        self.text("\x1b\\");
    }
}
