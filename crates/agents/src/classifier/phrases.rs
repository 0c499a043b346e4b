//! Finds the phrases of `phrases.txt` in a sentence.

use std::{cell::OnceCell, sync::LazyLock};

use serde::{Deserialize, de::value::StrDeserializer};

/// `phrases.txt` says what each one means.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Cue {
    Stalled,
    Request,
    Errand,
    Promise,
    Narration,
    Courtesy,
    Offer,
    Extra,
    Consent,
    Alternative,
    Addressed,
    Rhetorical,
    Answer,
    Comment,
    Done,
    Undone,
}

/// Each phrase is the runs of words between its gaps.
static PHRASES: LazyLock<Vec<(Cue, Vec<String>)>> = LazyLock::new(|| {
    let lines = include_str!("phrases.txt").lines().filter(|line| !line.starts_with('#'));
    let phrases_of = |(cue, phrases): (&str, &'static str)| {
        let cue = Cue::deserialize(StrDeserializer::<serde::de::value::Error>::new(cue)).expect("a known cue");
        phrases.split('|').map(move |phrase| (cue, phrase.split('*').map(spaced).collect()))
    };
    lines.filter_map(|line| line.split_once(':')).flat_map(phrases_of).collect()
});

/// A sentence in the form that phrases are matched against.
pub struct Words {
    text: String,
    cues: OnceCell<Vec<Cue>>,
}

impl Words {
    pub fn of(sentence: &str) -> Self {
        let text = spaced(&format!("^{}", sentence.replace(" - ", "^").replace([',', ';', ':', '—', '–'], "^")));
        Self { text, cues: OnceCell::new() }
    }

    pub fn is_empty(&self) -> bool {
        !self.text.contains(char::is_alphabetic)
    }

    pub fn have(&self, cue: Cue) -> bool {
        let matches = |runs: &[String]| {
            // Two runs share the space between them.
            runs.iter().try_fold(&*self.text, |rest, run| Some(&rest[rest.find(run)? + run.len() - 1..])).is_some()
        };
        let find_all = || PHRASES.iter().filter(|(_, runs)| matches(runs)).map(|(cue, _)| *cue).collect();
        self.cues.get_or_init(find_all).contains(&cue)
    }
}

/// Lower-case words with one space around each. In scripts that join their words, each character counts as one.
fn spaced(text: &str) -> String {
    let mut words = String::new();
    for character in text.chars().flat_map(char::to_lowercase) {
        match character {
            '\'' | '’' => words.push('\''),
            '^' | '\u{3040}'..='\u{d7af}' => words.extend([' ', character, ' ']),
            _ if character.is_alphanumeric() => words.push(character),
            _ => words.push(' '),
        }
    }
    format!(" {} ", words.split_whitespace().collect::<Vec<_>>().join(" "))
}
