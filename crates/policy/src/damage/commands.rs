//! The commands that damage control knows by their words.

use std::{collections::HashMap, sync::LazyLock};

use regex::Regex;

use super::{Hazard, UNKNOWABLE, ask, deny};
use crate::{
    shell::{Command, UNKNOWN, Word},
    wildcard::{self, listed},
};

static FORMAT: Hazard = deny("format-disk", "It formats, partitions or erases a disk.");
static APPROVE: Hazard = deny("self-approval", "An agent may not decide permission requests.");
static PRINTS_CREDENTIALS: Hazard = deny("credentials", "It prints a private key or a credential.");
static FORCE_PUSH: Hazard = ask("force-push", "A force push can overwrite commits on the remote.");
static DELETE_REMOTE: Hazard = ask("delete-remote-branch", "It deletes a branch or a tag on the remote.");
static HARD_RESET: Hazard = ask("hard-reset", "A hard reset discards uncommitted work.");
static CLEAN: Hazard = ask("git-clean", "It deletes untracked files, which git cannot bring back.");
static DISCARD: Hazard = ask("discard-work", "It discards changes, stashes or commits that may exist nowhere else.");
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
            "git checkout ** .|./|:/",
            "git restore ** .|./|:/ !--staged|-S",
            "git restore ** .|./|:/ --worktree|-W",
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
            "redis-cli|valkey-cli ** flushall|flushdb|FLUSHALL|FLUSHDB",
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
            "gh api -X|--method ** DELETE",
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
            "gradle|gradlew ** publish|publishPlugins|publishToSonatype|publish*Repository",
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
    Regex::new(&format!("(?i){}", statements.replace(r"\b", r"(?-u:\b)"))).expect("a valid expression")
});

pub fn of_command(command: &Command) -> Option<&'static Hazard> {
    let (program, arguments) = (command.program(), command.arguments());
    let loses_data = |text: &Word| SQL_LOSS.is_match(&SQL_TEXT.replace_all(&text.text, " "));
    if listed(SQL_CLIENTS, program) && arguments.iter().chain([&command.input]).any(loses_data) {
        return Some(&DROP);
    }
    if program == "kill" && arguments.len() > 1 && arguments.last().is_some_and(|target| target.text == "-1") {
        return Some(&HALT);
    }
    // `mkfs.ext4`, `python3.12` and `vercel@latest` are known by their first part.
    let entries = BY_PROGRAM.get(program.split(['.', '@']).next()?)?;
    let only_pretends = |word: &Word| listed("--help --dry-run --dry-run=client --dry-run=server --dryrun", &word.text);
    let pretends = arguments.iter().take_while(|word| word.text != "--").any(only_pretends);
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
    let mut operands = Vec::new();
    for wanted in wanted.iter().map(AsRef::as_ref) {
        match wanted.strip_prefix('!') {
            Some(absent) if has_flag(absent) => return false,
            None if wanted.starts_with('-') && !has_flag(wanted) => return false,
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
