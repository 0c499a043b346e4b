//! The parser, behind limits. It recurses and backtracks, so its input is measured first.

use std::panic::catch_unwind;

use brush_parser::{ParserOptions, Token, ast::Program};

use super::{Excess, scan};
use crate::wildcard::listed;

/// Linux takes no longer argument, so `bash -c` could not run more.
pub const MAX_LINE_BYTES: usize = 128 << 10;
/// The most that the number of tokens may come to, doubled for each level at which the grammar backtracks.
const MAX_GRAMMAR_WORK: usize = 1 << 16;
/// Of expansions or of compound commands, which may all be nested. Far above any real line.
const MAX_OPENERS: usize = 2048;
/// The parser reads `name[...]` as an index, at twenty times the cost for each bracket inside.
const MAX_BRACKETS_IN_INDEX: usize = 4;
/// Enough for a debug build, whose frames are the largest.
const STACK_PER_LEVEL: usize = 48 << 10;
const BASE_STACK: usize = 256 << 10;

/// Runs `work` on a stack with room for this many levels of the parser's recursion.
pub fn on_deep_stack<T>(levels: usize, work: impl FnOnce() -> T) -> T {
    let needed = BASE_STACK + levels * STACK_PER_LEVEL;
    stacker::maybe_grow(needed, 2 * needed, work)
}

/// Extended globs are off in a shell that runs one line.
fn options() -> ParserOptions {
    ParserOptions { enable_extended_globbing: false, ..ParserOptions::default() }
}

/// Nothing for a syntax error.
pub fn tokens(text: &str) -> Result<Option<Vec<Token>>, Excess> {
    let expansions = text.as_bytes().windows(2).filter(|pair| matches!(pair, [b'$', b'(' | b'{' | b'['])).count();
    if text.len() > MAX_LINE_BYTES || expansions > MAX_OPENERS {
        return Err(Excess);
    }
    if !scan::is_balanced(text)? {
        return Ok(None);
    }
    let tokenize = || brush_parser::uncached_tokenize_str(text, &options().tokenizer_options()).ok();
    Ok(on_deep_stack(expansions, || catch_unwind(tokenize).ok().flatten()))
}

/// Nothing for a syntax error.
pub fn parse(text: &str) -> Result<Option<Program>, Excess> {
    let Some(mut tokens) = tokens(text)? else { return Ok(None) };
    let (mut openers, mut cases, mut depth, mut deepest) = (0, 0, 0_u32, 0);
    for token in &tokens {
        match token {
            Token::Operator(operator, _) if operator == "(" => (openers, depth) = (openers + 1, depth + 1),
            Token::Operator(operator, _) if operator == ")" => depth = depth.saturating_sub(1),
            Token::Operator(..) => {}
            Token::Word(word, _) if word == "case" => cases += 1,
            Token::Word(word, _) if is_costly_index(word) => return Err(Excess),
            Token::Word(word, _) => openers += usize::from(listed("{ ! if for while until coproc", word)),
        }
        deepest = deepest.max(depth);
    }
    if openers > MAX_OPENERS || tokens.len() > MAX_GRAMMAR_WORK.unbounded_shr(deepest + cases) {
        return Err(Excess);
    }
    separate_subshells(&mut tokens);
    let parse = || brush_parser::parse_tokens(&tokens, &options()).ok();
    Ok(on_deep_stack(openers + cases as usize, || catch_unwind(parse).ok().flatten()))
}

fn is_costly_index(word: &str) -> bool {
    let after_name = word.trim_start_matches(|letter: char| letter.is_ascii_alphanumeric() || letter == '_');
    let is_index = after_name.len() < word.len() && after_name.starts_with('[');
    is_index && after_name.matches(['[', '{', '(']).count() > MAX_BRACKETS_IN_INDEX
}

/// The grammar takes `( (a) )` for arithmetic, where the shell runs `a`. A line break between the two settles it.
fn separate_subshells(tokens: &mut Vec<Token>) {
    let is = |token: &Token, wanted: &str| matches!(token, Token::Operator(operator, _) if operator == wanted);
    let touches_next = |at: usize| {
        tokens.get(at + 1).is_some_and(|next| {
            is(next, tokens[at].to_str()) && next.location().start.index == tokens[at].location().end.index
        })
    };
    let (mut open, mut breaks) = (Vec::new(), Vec::new());
    for (at, token) in tokens.iter().enumerate() {
        if is(token, "(") {
            open.push(at);
        } else if is(token, ")")
            && let Some(outer) = open.pop().and_then(|inner| inner.checked_sub(1))
            && is(&tokens[outer], "(")
            && !(touches_next(outer) && touches_next(at))
        {
            breaks.push(outer + 1);
        }
    }
    breaks.sort_unstable();
    for at in breaks.into_iter().rev() {
        tokens.insert(at, Token::Operator("\n".into(), tokens[at].location().clone()));
    }
}
