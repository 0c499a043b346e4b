//! What a `Write` would do to its file. Of the old text, only changed lines and their context get past here.

use std::time::Duration;

use agentwire_policy::{Context, Rules, may_show_target};
use agentwire_protocol::{
    api::FileChange,
    surroundings::{MAX_COMPARED_BYTES, Target},
    tool::ToolCall,
};
use similar::TextDiff;

use super::Mask;

const CONTEXT_LINES: usize = 3;
/// After this, the diff is still right but no longer the shortest.
const MAX_SEARCH_TIME: Duration = Duration::from_millis(50);

pub fn of(call: &ToolCall, context: &Context<'_>, rules: &Rules<'_>, mask: &Mask) -> Option<FileChange> {
    let target = call.surroundings.as_ref()?.target.as_ref().filter(|_| call.operation == "Write")?;
    let new = call.details.get("content")?.as_str()?;
    Some(match target {
        Target::Absent => FileChange::Creates,
        Target::Text(old)
            if old.len().max(new.len()) <= MAX_COMPARED_BYTES && may_show_target(call, context, rules) =>
        {
            // Masked first, since a hunk could cut a secret of several lines.
            let diff = diff(&mask.text(old), &mask.text(new));
            // Masks can be alike where the secrets are not.
            if diff.is_empty() && old != new { FileChange::Replaces } else { FileChange::Edits { diff } }
        }
        Target::Text(_) | Target::Withheld => FileChange::Replaces,
    })
}

fn diff(old: &str, new: &str) -> String {
    // As on a card, only a line feed ends a line.
    let [old, new] = [old, new].map(|text| Vec::from_iter(text.split_inclusive('\n')));
    let diff = TextDiff::configure().timeout(MAX_SEARCH_TIME).newline_terminated(true).diff_slices(&old, &new);
    diff.unified_diff().context_radius(CONTEXT_LINES).to_string()
}
