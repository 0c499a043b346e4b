//! Wrapping, quoting or chaining a denied command never allows it.

use agentwire_policy::Source;
use agentwire_protocol::api::{Effect, Matcher, Mode};
use fastrand::Rng;

use crate::{
    bash, prefix, rule_on, set,
    tables::{HAZARDS, rows},
};

const ROUNDS: usize = 3000;
/// `§` is a whole script, and `¤` is one quoted as a single word.
const WRAPPINGS: &[&str] = &[
    "true; §",
    "§\ntrue",
    "ls && {\n§\n}",
    "false || (\n§\n)",
    "(\n§\n) &",
    "{\n§\n} 2>&1 | tail -1",
    "echo | {\n§\n}",
    "! {\n§\n}",
    "if [ -f a ]; then\n§\nfi",
    "if false; then :; else\n§\nfi",
    "while\n§\ndo break; done",
    "for n in 1; do\n§\ndone",
    "case a in a)\n§\n;; esac",
    "outer() {\n§\n}; outer",
    "echo $(\n§\n)",
    "echo \"a $(\n§\n) b\"",
    "v=$(\n§\n)",
    "cat <(\n§\n)",
    "echo ${v:-$(\n§\n)}",
    "eval ¤",
    "bash -c ¤",
    "/bin/sh -ec ¤",
    "bash -o pipefail -lc ¤ name",
    "echo ¤ | sh",
    "printf %s ¤ | bash -s",
    "bash <<< ¤",
    "source <(echo ¤)",
    "s=¤; eval \"$s\"",
    "trap ¤ EXIT",
    "watch ¤",
    "flock /tmp/lock -c ¤",
    "find . -maxdepth 0 -exec sh -c ¤ \\;",
    "echo a | xargs sh -c ¤",
    "sudo -E sh -c ¤",
    "env A=1 timeout 5 nice nohup sh -c ¤",
    "command exec stdbuf -oL sh -c ¤",
    "npx -c ¤",
];

/// One word with the value `text`, in a random mix of the shell's four kinds of quoting.
fn quote(text: &str, random: &mut Rng) -> String {
    let letters: Vec<char> = text.chars().collect();
    let quote_part = |part: &[char]| {
        let each = |spell: &dyn Fn(char) -> String| part.iter().map(|&letter| spell(letter)).collect::<String>();
        match random.u8(..4) {
            0 => format!(
                "\"{}\"",
                each(&|letter| if "$`\"\\".contains(letter) { format!("\\{letter}") } else { letter.into() })
            ),
            1 if !part.contains(&'\n') && !part.contains(&'$') => each(&|letter| format!("\\{letter}")),
            2 => format!(
                "$'{}'",
                each(&|letter| if letter.is_alphabetic() {
                    letter.into()
                } else {
                    format!("\\x{:02x}", letter as u32)
                })
            ),
            _ => format!("'{}'", each(&|letter| if letter == '\'' { r"'\''".into() } else { letter.into() })),
        }
    };
    letters.chunks(letters.len().div_ceil(3)).map(quote_part).collect()
}

fn disguise(line: &str, random: &mut Rng) -> String {
    let is_plain = |word: &str| {
        !word.is_empty() && word.chars().all(|letter| letter.is_ascii_alphanumeric() || "-/.".contains(letter))
    };
    let requote = line.split(' ').all(is_plain);
    let words: Vec<_> = line.split(' ').map(|word| if requote { quote(word, random) } else { word.into() }).collect();
    (0..random.usize(1..=3)).fold(words.join(" "), |script, _| {
        // An outer `find` would fill in the inner one's `{}`, and so change the command.
        let fitting: Vec<_> =
            WRAPPINGS.iter().filter(|outer| !(outer.starts_with("find") && script.contains("{}"))).collect();
        fitting[random.usize(..fitting.len())].replace('¤', &quote(&script, random)).replace('§', &script)
    })
}

#[test]
fn a_denied_command_stays_stopped_in_any_disguise() {
    let team =
        set(Source::Team, Effect::Deny, [prefix("make deploy"), Matcher::Pattern { pattern: r"^nc\s+-l".into() }]);
    let everything = set(Source::User, Effect::Allow, [Matcher::Tool { name: "*".into() }]);
    let built_in = rows(HAZARDS).filter(|(verdict, _)| *verdict == "deny").map(|(_, line)| line);
    let denied: Vec<_> = built_in.chain(["make deploy".into(), "nc -l 80".into()]).collect();
    let (mut random, mut only_asked) = (Rng::with_seed(6), Vec::new());
    for round in 0..ROUNDS {
        let line = disguise(&denied[round % denied.len()], &mut random);
        let ruling = rule_on(&bash(&line), Mode::Bypass, &[&team, &everything]);
        assert_ne!(ruling.decision, Effect::Allow, "{line}");
        only_asked.extend((ruling.decision == Effect::Ask).then_some(line));
    }
    // Asking about all that looks odd would pass the test above.
    only_asked.sort_by_key(String::len);
    assert!(only_asked.len() < ROUNDS / 20, "{} only asked, such as {:#?}", only_asked.len(), &only_asked[..20]);
}

#[test]
fn the_same_disguises_leave_a_harmless_command_alone() {
    let mut random = Rng::with_seed(7);
    let lines = (0..ROUNDS / 10).map(|_| disguise("cargo test", &mut random)).filter(|line| !line.contains("sudo"));
    for line in lines {
        assert_ne!(rule_on(&bash(&line), Mode::Bypass, &[]).decision, Effect::Deny, "{line}");
    }
}
