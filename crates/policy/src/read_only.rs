//! The commands that do nothing but read. Where they read is checked by the caller.

use crate::{
    options::Options,
    programs::{self, GIT_OPTIONS, GIT_READ_OPTIONS},
    shell::{Command, Word},
    wildcard::listed,
};

const GIT_READERS: &str = "status diff log show blame grep ls-files ls-tree rev-parse rev-list merge-base describe \
    shortlog check-ignore";
const FIND_TESTS: &str = "-name -iname -path -ipath -regex -type -maxdepth -mindepth -size -mtime -mmin -perm -printf";
const FIND_SWITCHES: &str = "-o -or -a -and -not ! ( ) -print -print0 -prune -empty -executable -ls -quit";

pub fn only_reads(command: &Command) -> bool {
    // A pattern that is not a known file's could turn into anything, flags included.
    let patterns = command.words.iter().filter(|word| word.pattern.is_some()).count();
    let files = command.accesses.iter().filter(|access| access.path.pattern.is_some()).count();
    if !command.literal || patterns != files || command.accesses.iter().any(|access| access.touch.alters()) {
        return false;
    }
    let arguments = command.arguments();
    match command.words[0].text.as_str() {
        _ if is_say(command) => true,
        "git" => git(arguments),
        "find" => find(arguments),
        "echo" => true,
        "command" => arguments.first().is_some_and(|flag| flag.text == "-v"),
        name => programs::find(name).filter(|program| program.only_reads).is_some_and(|program| {
            let options = Options::new(program.options, arguments);
            let mut scripts =
                options.values("-e").chain(options.operands.first().copied().filter(|_| !options.has("-e")));
            let is_harmless = match name {
                "sed" => !options.has("-f --expression") && scripts.all(|script| only_prints(&script.text)),
                "jq" => {
                    let reaches_out =
                        |word: &&Word| ["env", "ENV", "import", "include"].iter().any(|name| word.text.contains(name));
                    !options.has("-f") && !options.operands.first().is_some_and(reaches_out)
                }
                _ => true,
            };
            options.are_known() && is_harmless
        }),
    }
}

pub fn is_say(command: &Command) -> bool {
    let is_plain = command.literal && command.words.iter().all(|word| word.pattern.is_none());
    let words: Vec<_> = command.words.iter().take(2).map(|word| word.text.as_str()).collect();
    is_plain && matches!(words[..], ["say", _] | ["agentwire", "say"])
}

/// For a script of `sed` such as `10,20p`. Others can write files and run commands.
fn only_prints(script: &str) -> bool {
    script.chars().all(|letter| letter.is_ascii_digit() || ",;$+ pq".contains(letter))
}

fn git(arguments: &[Word]) -> bool {
    let global = Options::leading(GIT_OPTIONS, arguments);
    let Some((subcommand, arguments)) = global.rest.split_first() else { return false };
    let has_only = |flags, operands: &[&str]| {
        let options = Options::new(flags, arguments);
        options.are_known() && options.operands.iter().map(|word| &word.text).eq(operands)
    };
    let only_reads = match subcommand.text.as_str() {
        "branch" => has_only("-arv --all --list --remotes --show-current --verbose --merged --no-merged", &[]),
        "tag" => has_only("-l --list --sort", &[]),
        "remote" => has_only("-v", &[]),
        "stash" | "worktree" => has_only("", &["list"]),
        // A flag's value is never taken from the next word here, since subcommands differ in which flags have one.
        name => listed(GIT_READERS, name) && arguments.iter().all(is_reading_flag_or_operand),
    };
    only_reads && global.flags.iter().all(|flag| listed("-P -C --no-pager", &flag.name))
}

fn is_reading_flag_or_operand(word: &Word) -> bool {
    let options = Options::new(GIT_READ_OPTIONS, std::slice::from_ref(word));
    // `git grep -O` opens its matches with a program, also from inside a cluster of flags.
    options.are_known() && (word.text.starts_with("--") || !word.text.starts_with('-') || !word.text.contains('O'))
}

fn find(arguments: &[Word]) -> bool {
    let mut expression = arguments.iter().skip_while(|word| !word.text.starts_with(['-', '(', '!']));
    while let Some(word) = expression.next() {
        if listed(FIND_TESTS, &word.text) {
            expression.next();
        } else if !listed(FIND_SWITCHES, &word.text) {
            return false;
        }
    }
    true
}
