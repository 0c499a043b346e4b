//! Brace expansion: `a{b,c}` and `{1..3}`.

use super::{
    Excess, UNKNOWN,
    scan::{self, Piece, Quoting},
};

/// The most text that one word may grow to.
const MAX_BYTES: usize = 64 << 10;
/// A longer range is cut to its ends and an unknown middle.
const MAX_RANGE: usize = 26;

/// The words that the shell makes of `word`, still quoted.
pub fn alternatives(word: &str) -> Result<Vec<String>, Excess> {
    let (mut done, mut open, mut bytes) = (Vec::new(), vec![word.to_owned()], 0);
    while let Some(word) = open.pop() {
        let Some((start, end, members)) = first_group(&word) else {
            done.push(word);
            continue;
        };
        bytes += word.len() * members.len();
        if bytes > MAX_BYTES {
            return Err(Excess);
        }
        open.extend(members.iter().rev().map(|member| [&word[..start], member, &word[end + 1..]].concat()));
    }
    Ok(done)
}

/// The positions of the first closing brace that ends a group and of its opening brace, and the group's members.
fn first_group(word: &str) -> Option<(usize, usize, Vec<String>)> {
    let pieces = word.contains('{').then(|| scan::pieces(word, Quoting::None))??;
    let bare = pieces.iter().filter_map(|piece| if let Piece::Bare(text) = piece { Some(*text) } else { None });
    let offset = |text: &str| text.as_ptr().addr() - word.as_ptr().addr();
    // For each open brace: its position, then those of its commas.
    let mut groups: Vec<Vec<usize>> = Vec::new();
    for (at, byte) in bare.flat_map(|text| (offset(text)..).zip(text.bytes())) {
        match byte {
            b'{' => groups.push(vec![at]),
            b',' => groups.last_mut().into_iter().for_each(|marks| marks.push(at)),
            b'}' if let Some(mut marks) = groups.pop() => {
                marks.push(at);
                let members: Vec<_> = marks.windows(2).map(|pair| &word[pair[0] + 1..pair[1]]).collect();
                let members = match members[..] {
                    [only] => range(only),
                    _ => Some(members.into_iter().map(str::to_owned).collect()),
                };
                if let Some(members) = members {
                    return Some((marks[0], at, members));
                }
            }
            _ => {}
        }
    }
    None
}

fn range(text: &str) -> Option<Vec<String>> {
    /// Two 64-bit numbers and a step.
    const MAX_LENGTH: usize = 64;
    let mut ends = (text.len() <= MAX_LENGTH).then_some(text)?.split("..");
    let (first, last) = (ends.next()?, ends.next()?);
    if let (Ok(from), Ok(to)) = (first.parse::<i64>(), last.parse::<i64>()) {
        let is_short = from.abs_diff(to) < MAX_RANGE as u64 && !first.starts_with('0');
        return Some(match is_short {
            true => (from.min(to)..=from.max(to)).map(|number| number.to_string()).collect(),
            false => vec![first.to_owned(), format!("{first}{UNKNOWN}"), last.to_owned()],
        });
    }
    let letter = |text: &str| text.parse().ok().filter(char::is_ascii_alphabetic);
    let (from, to) = (letter(first)?, letter(last)?);
    Some((from.min(to)..=from.max(to)).filter(char::is_ascii_alphabetic).map(String::from).collect())
}
