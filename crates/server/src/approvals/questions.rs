//! An agent's questions, and whether a person's answers fit them.

use std::collections::HashSet;

use agentwire_protocol::tool::{Details, QuestionAnswer};
use serde::Deserialize;

use crate::{
    error::{Error, Result},
    validate,
};

/// Agents ask up to four at once.
const MAX_QUESTIONS: usize = 20;
/// More options than any agent offers.
const MAX_VALUES: usize = 50;
/// A few paragraphs for the model.
const MAX_VALUE_BYTES: usize = 8 << 10;

#[derive(Deserialize)]
pub struct Question {
    id: String,
    #[serde(rename = "question")]
    _text: String,
    #[serde(default)]
    multi_select: bool,
    #[serde(default)]
    options: Vec<Choice>,
}

#[derive(Deserialize)]
struct Choice {
    label: String,
}

/// Nothing if the input is not a list of questions that a card can put.
pub fn of(details: &Details) -> Option<Vec<Question>> {
    let questions = Vec::<Question>::deserialize(details.get("questions")?).ok()?;
    let ids: HashSet<&str> = questions.iter().map(|question| &*question.id).collect();
    let fits = (1..=MAX_QUESTIONS).contains(&questions.len())
        && ids.len() == questions.len()
        && questions.iter().all(|question| question.options.len() < MAX_VALUES && !question.id.contains('\0'));
    fits.then_some(questions)
}

/// Each question needs one answer: options by their labels, and at most one text of the person's own.
pub fn check(questions: &[Question], answers: &[QuestionAnswer]) -> Result<()> {
    if let Some(stray) = answers.iter().find(|answer| questions.iter().all(|asked| asked.id != answer.question_id)) {
        return Err(Error::invalid(format!("answers: this request has no question `{}`.", stray.question_id)));
    }
    for Question { id, multi_select, options, .. } in questions {
        let refuse = |rule: &str| Err(Error::invalid(format!("answers: question `{id}` {rule}.")));
        let [answer] = answers.iter().filter(|answer| answer.question_id == *id).collect::<Vec<_>>()[..] else {
            return refuse("needs exactly one answer");
        };
        let values = &answer.values;
        if values.is_empty() || values.iter().any(|value| value.trim().is_empty()) {
            return refuse("needs a value that is not blank");
        }
        if values.len() > if *multi_select { MAX_VALUES } else { 1 } {
            return refuse(&if *multi_select {
                format!("takes at most {MAX_VALUES} values")
            } else {
                "takes one value".into()
            });
        }
        if values.iter().collect::<HashSet<_>>().len() < values.len() {
            return refuse("has the same value twice");
        }
        if values.iter().filter(|value| options.iter().all(|option| option.label != **value)).count() > 1 {
            return refuse("takes the labels of its options, and at most one other text");
        }
        values.iter().try_for_each(|value| validate::text("answers: a value", value, MAX_VALUE_BYTES))?;
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn questions(questions: Value) -> Option<Vec<Question>> {
        of(&Details::from_iter([("questions".to_owned(), questions)]))
    }

    #[test]
    fn only_a_list_of_distinct_questions_can_be_answered() {
        let one = json!({"id": "a", "question": "Which?"});
        assert!(questions(json!([one])).is_some());
        for bad in [json!([]), json!("Which?"), json!([one, one]), json!([{"id": "a"}]), json!([{"question": "?"}])] {
            assert!(questions(bad.clone()).is_none(), "{bad}");
        }
    }

    #[test]
    fn answers_must_fit_their_questions() {
        let options = json!([{"label": "x"}, {"label": "y"}]);
        let asked = questions(json!([
            {"id": "one", "question": "?", "options": options},
            {"id": "many", "question": "?", "options": options, "multi_select": true},
        ]));
        let complaint = |answers: &[(&str, &[&str])]| {
            let answer = |&(id, values): &(&str, &[&str])| QuestionAnswer {
                question_id: id.to_owned(),
                values: values.iter().map(|&value| value.to_owned()).collect(),
            };
            let outcome = check(asked.as_ref().unwrap(), &answers.iter().map(answer).collect::<Vec<_>>());
            outcome.err().map(|error| error.detail).unwrap_or_default()
        };
        assert_eq!(complaint(&[("many", &["x", "y", "own"]), ("one", &["own"])]), "");
        assert!(complaint(&[("one", &["x"])]).contains("`many` needs exactly one"));
        assert!(complaint(&[("one", &["x"]), ("one", &["y"])]).contains("`one` needs exactly one"));
        assert!(complaint(&[("other", &["x"])]).contains("no question `other`"));
        assert!(complaint(&[("one", &["x", "y"])]).contains("takes one value"));
        assert!(complaint(&[("one", &[" "])]).contains("not blank"));
        assert!(complaint(&[("one", &["a\0"])]).contains("NUL"));
        assert!(complaint(&[("one", &["x"]), ("many", &["x", "x"])]).contains("twice"));
        assert!(complaint(&[("one", &["x"]), ("many", &["a", "b"])]).contains("at most one other"));
    }
}
