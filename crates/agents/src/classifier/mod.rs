//! Whether an agent that has ended its turn needs an answer to go on.

mod judge;
mod phrases;
mod prose;
#[cfg(test)]
mod tests;

use agentwire_protocol::api::{State, Todo, TodoStatus};

pub use self::judge::*;
use self::{
    phrases::{Cue, Words},
    prose::{Block, Sentence},
};

/// An agent asks at the end of its message, so earlier sentences are not read.
const LAST_SENTENCES: usize = 24;
/// A question with more statements than this after it is seldom what the message ends on.
const MAX_CLOSING_REMARKS: usize = 2;
/// Bounds the work on the runner's one thread. No real message comes near it.
const MAX_MESSAGE_BYTES: usize = 64 << 10;

/// [`State::WaitingInput`] or [`State::Idle`].
pub fn classify(message: &str, todos: &[Todo]) -> State {
    let sentences = prose::sentences(tail(message, MAX_MESSAGE_BYTES));
    let sentences = &sentences[sentences.len().saturating_sub(LAST_SENTENCES)..];
    let has_open_todos = todos.iter().any(|todo| matches!(todo.status, TodoStatus::Pending | TodoStatus::InProgress));
    let needs_answer = |(at, sentence): (usize, &Sentence)| {
        let (before, after) = (&sentences[..at], &sentences[at + 1..]);
        let reported = |cue| before.iter().any(|sentence| sentence.words.have(cue));
        let is_finished = || !has_open_todos && reported(Cue::Done) && !reported(Cue::Undone);
        match sentence.is_question {
            true => is_open(sentence, after) && !is_polite(&sentence.words, has_open_todos, is_finished()),
            false => is_demand(sentence, is_finished),
        }
    };
    if sentences.iter().enumerate().any(needs_answer) { State::WaitingInput } else { State::Idle }
}

fn tail(text: &str, max_bytes: usize) -> &str {
    &text[text.ceil_char_boundary(text.len().saturating_sub(max_bytes))..]
}

/// A statement that asks for something all the same.
fn is_demand(Sentence { words, block, .. }: &Sentence, is_finished: impl Fn() -> bool) -> bool {
    if words.have(Cue::Courtesy) {
        return words.have(Cue::Promise) && words.have(Cue::Consent) && !is_finished();
    }
    let is_errand = words.have(Cue::Errand) || words.have(Cue::Promise) && !words.have(Cue::Narration);
    // A list of commands is a how-to.
    words.have(Cue::Stalled) || *block != Block::Item && (words.have(Cue::Request) || is_errand && !is_finished())
}

/// The agent does not go on to answer the question itself.
fn is_open(question: &Sentence, after: &[Sentence]) -> bool {
    let words = &question.words;
    let is_addressed = (words.have(Cue::Addressed) || words.have(Cue::Offer)) && !words.have(Cue::Rhetorical);
    let is_option = |next: &Sentence| next.block == Block::Item && next.line != question.line;
    if question.block == Block::Heading {
        return is_addressed && after.iter().all(is_option);
    }
    let statements: Vec<_> = after.iter().filter(|next| !next.is_question).collect();
    let Some(next) = statements.first() else { return true };
    let is_answered = words.have(Cue::Rhetorical) || next.words.have(Cue::Answer);
    let is_near_end = question.block == Block::Paragraph && statements.len() <= MAX_CLOSING_REMARKS;
    let is_left = (is_near_end || is_option(next)) && !next.words.have(Cue::Done);
    is_addressed || !is_answered && (is_left || next.words.have(Cue::Comment))
}

/// The question offers more help, and the task stands without an answer.
fn is_polite(words: &Words, has_open_todos: bool, is_finished: bool) -> bool {
    if words.have(Cue::Courtesy) && !words.have(Cue::Consent) {
        return true;
    }
    let is_plain_offer = words.have(Cue::Offer) && !words.have(Cue::Alternative) && !has_open_todos;
    is_plain_offer && (words.have(Cue::Extra) || is_finished && !words.have(Cue::Consent))
}
