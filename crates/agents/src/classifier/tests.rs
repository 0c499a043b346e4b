use super::*;

/// The rows of a table that the classifier gets wrong, and how many rows there are.
fn mistakes(table: &str) -> (Vec<&str>, usize) {
    let rows: Vec<_> = table.lines().filter(|row| !row.starts_with('#')).collect();
    let is_wrong = |row: &&str| {
        let (state, message) = row.split_once('\t').expect("a state and a message");
        classify(&message.replace("\\n", "\n"), &[]).as_str() != state
    };
    (rows.iter().copied().filter(is_wrong).collect(), rows.len())
}

#[test]
fn the_messages_that_it_was_tuned_on() {
    let (wrong, _) = mistakes(include_str!("../../fixtures/classifier/tuning.tsv"));
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

/// With `--nocapture` this prints the figure that docs/usage.md gives.
#[test]
fn most_messages_that_it_was_not_tuned_on() {
    let (wrong, rows) = mistakes(include_str!("../../fixtures/classifier/held-out.tsv"));
    println!("{}\n{} of {rows} are right", wrong.join("\n"), rows - wrong.len());
    assert!(wrong.len() * 10 <= rows, "more than one in ten is wrong");
}

#[test]
fn an_offer_needs_an_answer_while_todos_are_open() {
    let verdict = |message, status| classify(message, &[Todo { text: "Write the tests".into(), status }]);
    let offer = "The parser is done. Want me to write the tests?";
    assert_eq!(verdict(offer, TodoStatus::Pending), State::WaitingInput);
    assert_eq!(verdict(offer, TodoStatus::InProgress), State::WaitingInput);
    assert_eq!(verdict(offer, TodoStatus::Completed), State::Idle);
    assert_eq!(verdict("The parser is done.", TodoStatus::Pending), State::Idle);
}

#[test]
fn a_question_is_found_after_any_text() {
    let pieces = [
        "`", "\n```", "\"", "“", "?", "？", "。", ".", " ", "\n", "#", "- ", "1.", "**", "é", "界", "://", "\0", "İ",
        "(a)",
    ];
    let mut random = fastrand::Rng::with_seed(5);
    for length in (0..300).chain([MAX_MESSAGE_BYTES]) {
        let junk: String = (0..length).map(|_| pieces[random.usize(..pieces.len())]).collect();
        assert_eq!(classify(&format!("{junk}\n\nWhich one is right?"), &[]), State::WaitingInput, "{length} pieces");
    }
}

#[test]
fn only_one_of_the_two_words_is_a_verdict() {
    let state = |text: &str| Opinion { text: text.into(), usage: Vec::new() }.state();
    assert_eq!(state("`Waiting_input`.\n"), Some(State::WaitingInput));
    assert_eq!(state("idle"), Some(State::Idle));
    for text in ["", "working", "not idle", "idle or waiting_input"] {
        assert_eq!(state(text), None, "{text}");
    }
}

#[test]
fn the_question_is_bounded_json_that_names_no_file() {
    let question = question(&format!("{} see @/etc/passwd", "界".repeat(100_000)), &[]);
    assert!(question.len() < 10_000 && !question.contains('@'));
    let sent: serde_json::Value = serde_json::from_str(&question).unwrap();
    assert!(sent["last_message"].as_str().unwrap().ends_with("界 see @/etc/passwd"));
}
