//! A permission request in words. All that comes out of here is safe to print.

use agentwire_protocol::{
    api::{FileChange, PermissionRequest, RequestSource},
    tool::QuestionAnswer,
};
use serde::Deserialize;
use serde_json::Value;

use super::{Tone, visible};

/// The detail that says most, in this order.
const MAIN_DETAILS: [&str; 7] = ["command", "file_path", "url", "pattern", "query", "name", "description"];
/// Wider than any terminal.
const MAX_SUMMARY_CHARS: usize = 600;
/// A longer operation may be cut where it is a title, so it is repeated.
const MAX_TITLE_BYTES: usize = 20;

pub fn summary(request: &PermissionRequest) -> String {
    summarize(&request.operation, |key| request.details.get(key))
}

pub fn summarize<'a>(operation: &str, detail: impl Fn(&str) -> Option<&'a Value>) -> String {
    let question = || detail("questions")?[0]["question"].as_str();
    let main = MAIN_DETAILS.iter().find_map(|key| detail(key)?.as_str()).or_else(question).unwrap_or_default();
    let more = if main.chars().nth(MAX_SUMMARY_CHARS).is_some() { "…" } else { "" };
    visible(format!("{operation} {}{more}", main.chars().take(MAX_SUMMARY_CHARS).collect::<String>()).trim_end())
}

/// Every detail in full. Each line of the agent's text stands behind a mark, so that none can pass for ours.
pub fn describe(request: &PermissionRequest) -> Vec<(Tone, String)> {
    let facts = [
        request.asked.as_ref().map(|asked| format!("{} ({})", asked.reason, asked.rule)),
        request.other_approver.then(|| "A team rule needs someone other than its owner to allow it.".to_owned()),
        (request.source == RequestSource::Api).then(|| "Sent through the API: it is only what its caller says.".into()),
        request.self_reported.then(|| "Self-reported: the agent runs outside the server.".into()),
        request.cwd.as_ref().map(|cwd| format!("In {cwd}")),
    ];
    let mut lines: Vec<_> = facts.into_iter().flatten().map(|fact| (Tone::Faint, visible(&fact))).collect();
    if request.operation.len() > MAX_TITLE_BYTES {
        lines.extend(quoted(&request.operation));
    }
    let mut details: Vec<_> = request.details.iter().collect();
    details.sort_by_key(|(key, _)| MAIN_DETAILS.iter().position(|main| main == key).unwrap_or(usize::MAX));
    for (key, value) in details {
        if key == "content" {
            lines.extend(request.file_change.iter().flat_map(describe_change));
        }
        lines.push((Tone::Strong, format!("{}:", visible(key))));
        lines.extend(quoted(&value.as_str().map_or_else(|| format!("{value:#}"), str::to_owned)));
    }
    lines
}

fn describe_change(change: &FileChange) -> Vec<(Tone, String)> {
    let (title, diff) = match change {
        FileChange::Creates => ("The file is new.", None),
        FileChange::Replaces => ("It replaces a file that cannot be shown.", None),
        FileChange::Edits { diff } if diff.is_empty() => ("The file has this content already.", None),
        FileChange::Edits { diff } => ("Change to the file:", Some(diff.strip_suffix('\n').unwrap_or(diff))),
    };
    [(Tone::Strong, title.to_owned())].into_iter().chain(diff.into_iter().flat_map(quoted)).collect()
}

fn quoted(text: &str) -> impl Iterator<Item = (Tone, String)> {
    text.split('\n').map(|line| (Tone::Plain, format!("│ {}", visible(&line.replace('\t', "    ")))))
}

#[derive(Deserialize)]
pub struct Question {
    id: String,
    question: String,
    #[serde(default)]
    pub multi_select: bool,
    #[serde(default)]
    options: Vec<Offered>,
}

#[derive(Deserialize)]
struct Offered {
    label: String,
    description: Option<String>,
}

impl Question {
    /// None unless the request takes answers.
    pub fn all_of(request: &PermissionRequest) -> Vec<Self> {
        let questions = request.details.get("questions").filter(|_| request.answerable);
        questions.and_then(|questions| Vec::deserialize(questions).ok()).unwrap_or_default()
    }

    pub fn describe(&self) -> Vec<(Tone, String)> {
        let option = |(position, option): (usize, &Offered)| {
            let about = option.description.as_ref().map(|text| format!(": {text}")).unwrap_or_default();
            (Tone::Plain, visible(&format!("  {}. {}{about}", position + 1, option.label)))
        };
        quoted(&self.question).chain(self.options.iter().enumerate().map(option)).collect()
    }

    /// The numbers of options with commas between them, or else the person's own words.
    pub fn answer(&self, typed: &str) -> Result<QuestionAnswer, &'static str> {
        let numbers: Option<Vec<usize>> = typed.split(',').map(|number| number.trim().parse().ok()).collect();
        let values = match numbers.filter(|_| !self.options.is_empty()) {
            None if typed.trim().is_empty() => return Err("The answer must not be empty."),
            None => vec![typed.to_owned()],
            Some(numbers) if numbers.len() > 1 && !self.multi_select => return Err("This question takes one answer."),
            Some(mut numbers) => {
                numbers.sort_unstable();
                numbers.dedup();
                let label = |number: usize| Some(self.options.get(number.checked_sub(1)?)?.label.clone());
                numbers.into_iter().map(label).collect::<Option<_>>().ok_or("No option has that number.")?
            }
        };
        Ok(QuestionAnswer { question_id: self.id.clone(), values })
    }
}
