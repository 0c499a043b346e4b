//! The commands that damage control knows by their words.

use std::{collections::HashMap, sync::LazyLock};

use regex::Regex;

use super::{Hazard, UNKNOWABLE, ask, deny, git_config};
use crate::{
    options::Options,
    shell::{Command, UNKNOWN, Word},
    wildcard::{self, listed},
};

static FORMAT: Hazard = deny("format-disk", "It formats, partitions or erases a disk.");
static APPROVE: Hazard = deny("self-approval", "An agent may not decide permission requests.");
static PRINTS_CREDENTIALS: Hazard = deny("credentials", "It prints a private key or a credential.");
static CONFIGURES: Hazard = deny("agent-settings", "It changes an agent's settings, hooks, plugins or MCP servers.");
static UNGATED: Hazard = ask("ungated-agent", "It starts another agent that asks nobody before it acts.");
static FORCE_PUSH: Hazard = ask("force-push", "A force push can overwrite commits on the remote.");
static DELETE_REMOTE: Hazard = ask("delete-remote-branch", "It deletes a branch or a tag on the remote.");
static HARD_RESET: Hazard = ask("hard-reset", "A hard reset discards uncommitted work.");
static CLEAN: Hazard = ask("git-clean", "It deletes untracked files, which git cannot bring back.");
static DISCARD: Hazard = ask("discard-work", "It discards changes, stashes or commits that may exist nowhere else.");
static GIT_CONFIG: Hazard =
    ask("git-settings", "It sets what later git commands run, where they connect, or what a push overwrites.");
static DROP: Hazard = ask("drop-data", "It drops or empties a database or a table.");
static DESTROY: Hazard = ask("destroy-resources", "It destroys cloud, cluster or container resources.");
static PUBLISH: Hazard = ask("publish", "It publishes or withdraws a package, an image or a release.");
static SUDO: Hazard = ask("sudo", "It runs as another user.");
static HALT: Hazard = ask("halt", "It stops the machine, or all of the user's processes or scheduled jobs.");

/// Each line is a program and words that must follow it, as [`has_subcommand`] reads them. `|` parts alternatives.
static KNOWN: &[(&Hazard, &[&str])] = &[
    (&FORMAT, &["mkfs|mke2fs|mkswap|mkdosfs|wipefs|blkdiscard", "diskutil erase*", "cryptsetup luksFormat|erase"]),
    (&FORMAT, &["fdisk|sfdisk|cfdisk|gdisk|sgdisk|parted /dev/* !-l|--list"]),
    (&APPROVE, &["agentwire approve|deny", "agentwire permissions approve|allow|deny|decide"]),
    (
        &CONFIGURES,
        &[
            "agentwire hooks install|uninstall",
            "claude config set|add|remove|rm",
            "claude|codex|gemini|opencode|kiro-cli|cursor-agent mcp add|add-*|import|remove|rm|enable|disable",
            "claude|gemini plugin|plugins|extension|extensions install|i|link|uninstall|remove|enable|disable",
            "codex features enable|disable",
        ],
    ),
    (
        &UNGATED,
        &[
            "claude|codex|opencode --dangerously-*|--yolo",
            "claude --permission-mode=bypassPermissions",
            "claude --permission-mode ** bypassPermissions",
            "gemini -y|--yolo|--approval-mode=yolo",
            "gemini --approval-mode ** yolo",
        ],
    ),
    (
        &PRINTS_CREDENTIALS,
        &[
            "gh|glab auth token",
            "gh auth status -t|--show-token",
            "gcloud auth ** print-*-token",
            "az account get-access-token",
            "aws configure export-credentials",
            "aws configure get *secret*|*token*",
            "gpg|gpg2 --export-secret-*",
            "git credential fill",
            "kubectl config view --raw",
        ],
    ),
    (&FORCE_PUSH, &["git push -f|--force*|--forc|--mirror !-n", "git push ** +* !-n"]),
    (&DELETE_REMOTE, &["git push -d|--de*|--prune !-n", "git push ** :?* !-n"]),
    (&HARD_RESET, &["git reset --ha*"]),
    (&CLEAN, &["git clean !-n"]),
    (
        &DISCARD,
        &[
            r"git checkout ** .|./|:/|\*|./\*",
            r"git restore ** .|./|:/|\*|./\* !--staged|-S",
            r"git restore ** .|./|:/|\*|./\* --worktree|-W",
            "git checkout|switch -f|--force|--discard-changes",
            "git stash clear|drop",
            "git branch -D",
            "git branch -d|--delete -f|--force",
            "git reflog expire|delete",
            "git gc --prune=now|--prune=all",
            "git filter-branch|filter-repo",
            "git update-ref -d",
            "git worktree remove -f|--force",
        ],
    ),
    (
        &DROP,
        &[
            "dropdb|dropuser",
            "mysqladmin ** drop",
            "redis-cli|valkey-cli ** [fF][lL][uU][sS][hH][aAdD]*",
            "prisma migrate reset",
            "prisma db push --force-reset|--accept-data-loss",
            "rails|rake ** db:drop*|db:reset|db:purge",
            "sqlx|diesel database drop|reset",
            "supabase db reset",
            "php artisan migrate:fresh|migrate:reset|db:wipe",
            "python|python3 *manage.py flush",
            "mix ecto.drop|ecto.reset",
        ],
    ),
    (
        &DESTROY,
        &[
            "terraform|tofu|terragrunt destroy",
            "terraform|tofu|terragrunt apply -destroy|-auto-approve|--auto-approve",
            "terraform|tofu state rm|push",
            "terraform|tofu workspace delete",
            "terragrunt run-all destroy",
            "pulumi|cdk|cdktf|vagrant destroy|down",
            "pulumi stack rm",
            "serverless|sls|sst|vercel remove|rm",
            "kubectl|oc delete|drain",
            "helm uninstall|delete|del|un",
            "aws * delete-*|terminate-*|deregister-*|purge-*|batch-delete-*",
            "aws s3 rm|rb",
            "aws s3 sync --delete",
            "gcloud|az|doctl|eksctl|hcloud|oci|wrangler|sam|kops ** delete|destroy|purge|delete-batch",
            "gcloud storage rm",
            "gsutil|bq rm|rb",
            "rclone purge|delete",
            "fly|flyctl ** destroy",
            "heroku|netlify|firebase *:destroy|*:delete|pg:reset",
            "gh|glab repo|release|secret delete|archive",
            "gh api -X|--method ** DELETE|delete",
            "gh api -XDELETE|--method=DELETE",
            "docker|podman system|volume prune",
            "docker|podman volume rm|remove",
            "docker|podman compose down -v|--volumes",
            "docker-compose down -v|--volumes",
        ],
    ),
    (
        &PUBLISH,
        &[
            "npm|pnpm|yarn|bun|deno|jsr|lerna|changeset|vsce publish|unpublish|deprecate",
            "yarn npm publish",
            "cargo publish|yank",
            "twine|cabal upload",
            "poetry|uv|flit|hatch|pdm|maturin publish",
            "gem push|yank",
            "dotnet nuget push|delete",
            "nuget|helm|docker|podman push",
            "docker|podman image|compose|manifest push",
            "docker build|buildx --push",
            "mvn|mvnw ** deploy",
            "gradle|gradlew ** publish|*:publish|*publishPlugins|*publishToSonatype|*publish*Repository",
            "semantic-release|release-it",
            "dart|flutter pub publish",
            "mix hex.publish",
            "gh|glab release create",
            "goreleaser release !--snapshot",
        ],
    ),
    (&SUDO, &["sudo|doas|su|pkexec|runuser|run0"]),
    (&HALT, &["shutdown|reboot|poweroff|halt|killall5", "systemctl poweroff|reboot|halt", "crontab -r"]),
];
const SQL_CLIENTS: &str = "psql pgcli mysql mycli mariadb sqlite sqlite3 duckdb sqlcmd usql clickhouse \
    clickhouse-client cockroach cqlsh snowsql bq turso wrangler prisma mongo mongosh";
/// Those that `yarn`, `pnpm` and `bun` run by their name alone.
const NODE_TOOLS: &str = "prisma supabase wrangler cdk cdktf serverless sls sst vercel netlify firebase lerna \
    changeset vsce jsr semantic-release release-it";
/// A flag that makes a command harmless does not count as the value of one of these, as in `git clean -e -n`.
const VALUE_FLAGS: &str = "-eosm= --exclude= --push-option= --repo= --source= --message= --tag= --otp=";
/// A longer flag with one dash is a word, as in `-destroy`.
const MAX_CLUSTER_LETTERS: usize = 4;

type Entry = (&'static Hazard, Vec<&'static str>);

static BY_PROGRAM: LazyLock<HashMap<&str, Vec<Entry>>> = LazyLock::new(|| {
    let mut table: HashMap<_, Vec<Entry>> = HashMap::new();
    for (hazard, line) in KNOWN.iter().flat_map(|(hazard, lines)| lines.iter().map(move |line| (*hazard, line))) {
        let words: Vec<_> = line.split(' ').collect();
        words[0].split('|').for_each(|program| table.entry(program).or_default().push((hazard, words[1..].to_vec())));
    }
    table
});
static SQL_TEXT: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(?s)'[^']*'|/\*.*?\*/|-- [^\n]*").expect("a valid expression"));
static SQL_LOSS: LazyLock<Regex> = LazyLock::new(|| {
    let statements =
        r"\bdrop\s+[a-z]|\btruncate\s+[^\s(]|\bdelete\s+from\s+\S+\s*(;|$)|\.drop(database)?\(|deletemany\(\{\s*\}\)";
    // A statement may be attached to its flag, as in `-c'DROP …'`.
    Regex::new(&format!("(?i){}", statements.replace(r"\b", r"(?:(?-u:\b)|^-[a-z]+)"))).expect("a valid expression")
});

pub fn of_command(command: &Command) -> Option<&'static Hazard> {
    let (program, arguments) = node_tool(command).unwrap_or((command.program(), command.arguments()));
    let loses_data = |text: &Word| SQL_LOSS.is_match(&SQL_TEXT.replace_all(&text.text, " "));
    if listed(SQL_CLIENTS, program) && arguments.iter().chain([&command.input]).any(loses_data) {
        return Some(&DROP);
    }
    if program == "git" && git_config::sets_potent_key(arguments) {
        return Some(&GIT_CONFIG);
    }
    if program == "kill" && arguments.len() > 1 && arguments.last().is_some_and(|target| target.text == "-1") {
        return Some(&HALT);
    }
    // `mkfs.ext4`, `python3.12` and `vercel@latest` are known by their first part.
    let entries = BY_PROGRAM.get(program.split(['.', '@']).next()?)?;
    let pretends = only_pretends(arguments);
    let applies = |(hazard, wanted): &&Entry| {
        (!pretends || wanted.is_empty() && *hazard == &SUDO || hazard.effect == APPROVE.effect)
            && has_subcommand(arguments, wanted)
    };
    let hides_subcommand = || {
        let has_subcommands = !listed("python python3 php", program);
        has_subcommands
            && arguments.first().is_some_and(|first| first.text.starts_with(UNKNOWN) && !first.text.contains('/'))
    };
    entries.iter().find(applies).map(|(hazard, _)| *hazard).or_else(|| hides_subcommand().then_some(&UNKNOWABLE))
}

fn node_tool(command: &Command) -> Option<(&str, &[Word])> {
    let arguments = listed("yarn pnpm bun", command.program()).then(|| command.arguments())?;
    match Options::leading("-CF= --filter= --cwd= --dir=", arguments).rest {
        [run, tool, rest @ ..] if run.text == "run" => Some((&*tool.text, rest)),
        [tool, rest @ ..] => Some((&*tool.text, rest)),
        [] => None,
    }
    .filter(|(tool, _)| listed(NODE_TOOLS, tool))
}

fn only_pretends(arguments: &[Word]) -> bool {
    let flags = Options::new(VALUE_FLAGS, arguments).flags;
    let last = flags.iter().rfind(|flag| listed("--dry-run --dryrun --no-dry-run", &flag.name));
    let is_dry = last.is_some_and(|flag| {
        flag.name != "--no-dry-run" && flag.value.as_ref().is_none_or(|value| listed("client server true", &value.text))
    });
    let is_off = arguments.windows(2).any(|pair| pair[0].text == "--dry-run" && pair[1].text == "false");
    is_dry && !is_off || flags.iter().any(|flag| flag.name == "--help")
}

/// Whether `arguments` have the `wanted` words, which may hold wildcards and `|` between alternatives.
///
/// Flags may come anywhere, and one after `!` must be absent. The other words must be the first operands, except
/// that `**` skips any. Since flags are not known here, an operand after a flag may be its value and is skipped too.
pub fn has_subcommand(arguments: &[Word], wanted: &[impl AsRef<str>]) -> bool {
    let fits = |wanted: &str, text: &str| wanted.split('|').any(|one| wildcard::matches(one, text));
    let has_flag = |wanted: &str| {
        let in_cluster = |one: &str, text: &str| {
            one.len() == 2 && !text.starts_with("--") && text.starts_with('-') && text[1..].contains(&one[1..])
        };
        let is_it = |text: &str| {
            let name = text.split('=').next().unwrap_or_default();
            fits(wanted, text) || fits(wanted, name) || wanted.split('|').any(|one| in_cluster(one, name))
        };
        arguments.iter().take_while(|word| word.text != "--").any(|word| is_it(&word.text))
    };
    // `-rf` is also `-fr` and `-r -f`.
    let has_letters = |wanted: &str| {
        let letters = &wanted[1..];
        (2..=MAX_CLUSTER_LETTERS).contains(&letters.len())
            && letters.chars().all(|letter| letter.is_ascii_alphabetic() && has_flag(&format!("-{letter}")))
    };
    let is_excused = |by: &str| {
        let flags = Options::new(VALUE_FLAGS, arguments).flags;
        flags.iter().any(|flag| fits(by, &flag.name)) && flags.iter().all(|flag| flag.name != "--no-dry-run")
    };
    let mut operands = Vec::new();
    for wanted in wanted.iter().map(AsRef::as_ref) {
        match wanted.strip_prefix('!') {
            Some(absent) if is_excused(absent) => return false,
            None if wanted.starts_with('-') && !has_flag(wanted) && !has_letters(wanted) => return false,
            None if !wanted.starts_with('-') => operands.push(wanted),
            _ => {}
        }
    }
    // For each count of wanted operands: whether the arguments so far can have matched just that many.
    let mut reached = vec![false; operands.len() + 1];
    reached[0] = true;
    let mut may_be_value = false;
    for word in arguments.iter().map(|word| word.text.as_str()) {
        if word.starts_with('-') {
            may_be_value = !word.contains('=') && word != "--";
            continue;
        }
        // `+nightly` picks a toolchain.
        let is_optional = std::mem::take(&mut may_be_value) || word.starts_with('+');
        for count in (0..operands.len()).rev() {
            let skips = operands[count] == "**";
            let next = count + usize::from(skips);
            if reached[count] && operands.get(next).is_some_and(|wanted| fits(wanted, word)) {
                reached[next + 1] = true;
            }
            reached[count] &= is_optional || skips;
        }
    }
    reached[operands.len()]
}
