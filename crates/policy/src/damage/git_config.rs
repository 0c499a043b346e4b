//! The settings with which `git config` makes a later, harmless-looking git command do harm.

use crate::{
    options::Options,
    programs::GIT_OPTIONS,
    shell::{UNKNOWN, Word},
    wildcard::{self, listed},
};

/// They name a program or more settings, send traffic and tokens elsewhere, or make a plain push a forced one.
const POTENT: &str = "alias.* include.* includeif.* credential.* filter.* hook.* pager.* protocol.* url.* *.cmd \
    *command *program *.driver *.textconv *.external *editor *.pager *.fsmonitor *.askpass *.hookspath *.templatedir \
    *difffilter *proxy *.sslverify *.sslca* *.curloptresolve *.worktree *.uploadpack *.receivepack *.vcs \
    remote.*.push remote.*.mirror submodule.*.update";
const VALUE_FLAGS: &str = "-ft= --file= --blob= --type= --default= --comment= --value= --url=";
const READING_FLAGS: &str = "-l --list --get --get-all --get-regexp --get-urlmatch --get-color --get-colorbool --unset \
    --unset-all --remove-section";
/// What people set so that git never waits for a terminal, or to switch a program off.
const INERT_VALUES: &str = "cat false true";

pub fn sets_potent_key(arguments: &[Word]) -> bool {
    let [subcommand, arguments @ ..] = Options::leading(GIT_OPTIONS, arguments).rest else { return false };
    // Git takes all that follows the key as values, even if it looks like a flag.
    let mut options = Options::leading(VALUE_FLAGS, arguments);
    if subcommand.text != "config" || options.flags.iter().any(|flag| listed(READING_FLAGS, &flag.name)) {
        return false;
    }
    match options.rest {
        _ if options.is_ambiguous || options.has("-e --edit --rename-section") => return true,
        [verb, ..] if listed("edit rename-section", &verb.text) => return true,
        [verb, ..] if listed("get list unset remove-section", &verb.text) => return false,
        [verb, rest @ ..] if verb.text == "set" => options = Options::leading(VALUE_FLAGS, rest),
        _ => {}
    }
    if options.is_ambiguous {
        return true;
    }
    // An unquoted variable may hold both.
    let [key, value, ..] = options.rest else { return options.rest.iter().any(|word| word.text.starts_with(UNKNOWN)) };
    let key = key.text.to_lowercase();
    let is_inert = listed(INERT_VALUES, &value.text) && listed("core.pager core.editor sequence.editor", &key)
        || value.text == "false" && (key.starts_with("pager.") || key == "core.fsmonitor");
    // Only the middle of a key, such as a branch's name, may be unknown.
    let is_unknown =
        [key.split('.').next(), key.rsplit('.').next()].iter().flatten().any(|part| part.contains(UNKNOWN));
    is_unknown || !is_inert && POTENT.split_whitespace().any(|pattern| wildcard::matches(pattern, &key))
}
