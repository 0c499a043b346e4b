//! An agent's questions in the common shape.

use agentwire_protocol::tool::Details;
use serde_json::{Value, json};

use crate::{Call, Verdict};

/// The details of `AskUserQuestion`, from an input with a list of `questions`. Each one's id is its position, and
/// `multi_select` is the agent's name for the flag that allows several answers.
pub fn common(input: &Details, multi_select: &str) -> Details {
    let items = |list: Option<&Value>| list.and_then(Value::as_array).cloned().unwrap_or_default().into_iter();
    let with_text = |mut common: Value, own: &Value, key: &str| {
        if own[key].is_string() {
            common[key] = own[key].clone();
        }
        common
    };
    let option = |own: Value| with_text(json!({"label": own["label"].as_str().unwrap_or("")}), &own, "description");
    let question = |(position, own): (usize, Value)| {
        let common = json!({
            "id": position.to_string(),
            "question": own["question"].as_str().unwrap_or(""),
            "multi_select": own[multi_select] == true,
            "options": items(own.get("options")).map(option).collect::<Value>(),
        });
        with_text(common, &own, "header")
    };
    Details::from_iter([("questions".into(), items(input.get("questions")).enumerate().map(question).collect())])
}

/// What stops the call, if anything does. Where a hook cannot answer a question, the answers reach the model this way.
pub fn objection(call: &Call, verdict: &Verdict) -> Option<String> {
    if !verdict.granted {
        // An agent may take a denial with no reason for a broken hook.
        let reason = Some(verdict.reason.trim()).filter(|reason| !reason.is_empty());
        return Some(reason.unwrap_or("This call was denied.").into());
    }
    let asked = call.details.get("questions").and_then(Value::as_array).filter(|_| call.operation == "AskUserQuestion");
    let line = |(position, question): (usize, &Value)| {
        Some(format!("\n{}: {}", question["question"], verdict.answer(position)?.join(", ")))
    };
    let answers: String = asked?.iter().enumerate().filter_map(line).collect();
    (!answers.is_empty()).then(|| format!("The user has answered already, so do not ask again.{answers}"))
}
