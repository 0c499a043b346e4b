//! Ways to damage an input. Lines of JSON are mostly damaged value by value, so that they get past the syntax.

use std::ops::Range;

use fastrand::Rng;
use serde_json::{Value, json};

use crate::lines;

/// What means something to one of the parsers, with a space between them.
const PIECES: &str = "\0 \n \r \t \" ' ` \\ $( $(( ${ ) ( { } [ ] [[ ]] << <<< < > & && | ; ;; # ~ * ** ? .. / ../ , : - -- = \
    é 日 😀 \u{301} \u{200d} \u{feff} \u{a0} \u{202e} İ ß \\ud83d \\u0000 0 -1 65535 4294967296 18446744073709551615 1e308 \
    \x1b \x1b[ \x1b] \x1bP \x07 \x1b[?1049h \x1b[?6h \x1b[2;3r \x1b[4h \x1b[99@ \x1b[99b \x1b[?7l \x1b7 \x1b8 \x08 \
    &a *a !! --- ``` @ %s {a,b} {1..9} -c -exec EOF";

fn piece(random: &mut Rng) -> &'static str {
    random.choice(Vec::from_iter(PIECES.split(' '))).unwrap_or_default()
}

fn span(length: usize, random: &mut Rng) -> Range<usize> {
    let (start, most) = (random.usize(..=length), 1 << random.u32(..8));
    start..length.min(start + random.usize(..=most))
}

pub fn damaged(seeds: &[Vec<u8>], random: &mut Rng) -> Vec<u8> {
    let [mut input, donor] = [(); 2].map(|()| seeds[random.usize(..seeds.len())].clone());
    if let Some(mut rows) = rows(&input).filter(|_| random.u8(..4) > 0) {
        let donors = self::rows(&donor).unwrap_or_else(|| rows.clone());
        for _ in 0..random.usize(1..=3 + rows.len()) {
            let (row, mut donor) = (random.usize(..rows.len()), donors[random.usize(..donors.len())].clone());
            damage_value(inner(&mut rows[row], random), inner(&mut donor, random), random);
        }
        return text(&rows);
    }
    for _ in 0..random.usize(1..=3 + input.len() / 100) {
        damage_bytes(&mut input, &donor, random);
    }
    input
}

fn damage_bytes(input: &mut Vec<u8>, donor: &[u8], random: &mut Rng) {
    let mut place = span(input.len(), random);
    let new = match random.u8(..6) {
        0 => vec![random.u8(..)],
        1 => Vec::new(),
        2 => donor[span(donor.len(), random)].to_vec(),
        3 => input[place.clone()].repeat(random.usize(2..6)),
        _ => piece(random).into(),
    };
    if !new.is_empty() && random.bool() {
        place.end = place.start;
    }
    input.splice(place, new);
}

fn damage_value(value: &mut Value, donor: &Value, random: &mut Rng) {
    match (value, random.u8(..8)) {
        (Value::String(text), 0..5) => {
            let mut bytes = std::mem::take(text).into_bytes();
            damage_bytes(&mut bytes, donor.as_str().unwrap_or_default().as_bytes(), random);
            *text = String::from_utf8_lossy(&bytes).into();
        }
        (value @ Value::Number(_), 0..6) => {
            let extremes = [json!(0), json!(-1), json!(i32::MAX), json!(i64::MAX), json!(u64::MAX), json!(1e308)];
            *value = random.choice(extremes).unwrap_or_default();
        }
        (Value::Object(fields), 0..3) => fields.retain(|_, _| random.u8(..4) > 0),
        (Value::Array(items), 0..3) => items.extend(items.clone()),
        // Around the depth at which a parser gives up.
        (value, 5) => (0..random.usize(118..130)).for_each(|_| *value = Value::Array(vec![value.take()])),
        (value, 6) => *value = donor.clone(),
        (value, _) => *value = random.choice([json!(null), json!(""), json!([]), json!({}), json!(true)]).unwrap(),
    }
}

/// The seed with one piece repeated until it has about this many bytes. The same `random` chooses the same piece.
pub fn swollen(seed: &[u8], bytes: usize, random: &mut Rng) -> Vec<u8> {
    let Some(mut rows) = rows(seed) else { return swell(seed, bytes, random) };
    let row = random.usize(..rows.len());
    match inner(&mut rows[row], random) {
        Value::String(text) => *text = String::from_utf8_lossy(&swell(text.as_bytes(), bytes, random)).into(),
        Value::Array(items) if !items.is_empty() => *items = vec![items[0].clone(); bytes / items[0].to_string().len()],
        Value::Object(fields) => fields.extend((0..bytes / 10).map(|key| (key.to_string(), key.into()))),
        _ => return swell(seed, bytes, random),
    }
    text(&rows)
}

fn swell(seed: &[u8], bytes: usize, random: &mut Rng) -> Vec<u8> {
    let place = span(seed.len(), random);
    let mut unit = seed[place.clone()].to_vec();
    if unit.is_empty() || random.bool() {
        unit.extend(piece(random).bytes());
    }
    // An even count at every size, so that quotes balance in all of them or in none.
    let count = (bytes / unit.len()).next_multiple_of(2);
    [&seed[..place.start], &unit.repeat(count), &seed[place.end..]].concat()
}

/// Some value inside this one, more often a leaf than not.
fn inner<'a>(value: &'a mut Value, random: &mut Rng) -> &'a mut Value {
    let count = value.as_array().map(Vec::len).or(value.as_object().map(|fields| fields.len())).unwrap_or(0);
    if count == 0 || random.u8(..8) == 0 {
        return value;
    }
    let child = match value {
        Value::Object(fields) => fields.values_mut().nth(random.usize(..count)).expect("it has that many"),
        items => &mut items[random.usize(..count)],
    };
    inner(child, random)
}

fn rows(input: &[u8]) -> Option<Vec<Value>> {
    let rows: Option<Vec<_>> = lines(input).map(|line| serde_json::from_slice(line).ok()).collect();
    rows.filter(|rows| !rows.is_empty())
}

pub fn text(rows: &[Value]) -> Vec<u8> {
    rows.iter().flat_map(|row| format!("{row}\n").into_bytes()).collect()
}
