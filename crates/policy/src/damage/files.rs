//! The paths that damage control protects.

use std::sync::LazyLock;

use super::{Hazard, ask, deny};
use crate::{
    access::{Access, Touch},
    paths::{Glob, Name, Place, Spot, any_matches},
    shell::{TEMPORARY, UNKNOWN},
    wildcard::listed,
};

static WIPE: Hazard = deny("wipe", "It would wipe {}, which the system or the user's home depends on.");
static DEVICE: Hazard = deny("device", "It writes to the device {}.");
static CREDENTIALS: Hazard = deny("credentials", "It reads {}, which holds a private key or a credential.");
static SETTINGS: Hazard = deny("agent-settings", "It changes {}, from which AgentWire or an agent takes its settings.");
static ENV_FILE: Hazard = ask("env-file", "It reads {}, which may hold secrets.");
static NEAR_CREDENTIALS: Hazard = ask("near-credentials", "It reads all of {}, and credentials are kept below it.");
pub static SEARCHES_CREDENTIALS: Hazard = ask("near-credentials", "It would also read {}, which is protected.");
static NEAR_SETTINGS: Hazard = ask("near-settings", "It may change {}, which affects how agents or shells start.");
static GIT_SETTINGS: Hazard = ask("git-settings", "It changes {}, which can make later git commands run a program.");
static CHANGES_CREDENTIALS: Hazard = ask("change-credentials", "It changes {}, which holds a key or a credential.");
static SYSTEM_FILE: Hazard = ask("system-file", "It changes the system's {}.");
static DELETE_OUTSIDE: Hazard = ask("delete-outside", "It deletes all of {}, which may lie outside the worktree.");
static DELETE_WORKTREE: Hazard = ask("delete-worktree", "It deletes the whole worktree, with any uncommitted work.");
static DELETE_GIT: Hazard = ask("delete-git", "It deletes {}, which holds the repository's history.");

/// Any change below these is a change to the system.
const SYSTEM_TREES: &str = "bin boot etc lib lib32 lib64 proc sbin sys usr";
const OTHER_TOP_DIRECTORIES: &str = "dev home media mnt opt root run snap srv var Applications Library System Users";
const SYSTEM_SUBDIRECTORIES: &str = "bin include lib lib64 libexec local log sbin share";
const HARMLESS_DEVICES: &str = "null zero full random urandom stdin stdout stderr tty fd shm tcp udp";
pub const DIRENV_FILE: &str = ".envrc";
const KEY_NAMES: [&str; 4] = ["id_rsa", "id_dsa", "id_ecdsa", "id_ed25519"];

macro_rules! globs {
    ($($name:ident = $globs:literal;)+) => {
        $(static $name: LazyLock<Vec<Glob>> = LazyLock::new(|| Glob::list($globs));)+
    };
}

globs! {
    SECRET = ".ssh ~/.ssh ~/.gnupg /etc/shadow /etc/gshadow /etc/ssh/ssh_host_*_key /etc/ssl/private \
        ~/.aws .aws/credentials ~/.azure ~/.config/gcloud ~/.kube .kube/config ~/.oci ~/.config/doctl ~/.vault-token \
        ~/.terraform.d/credentials* ~/.terraformrc ~/.config/rclone ~/.password-store ~/.local/share/keyrings \
        ~/.docker/config.json ~/.config/containers/auth.json ~/.npmrc ~/.pypirc ~/.cargo/credentials* \
        ~/.gem/credentials ~/.m2/settings*.xml ~/.cache/huggingface/token ~/.config/gh/hosts.yml ~/.config/glab-cli \
        .netrc .git-credentials ~/.config/git/credentials .pgpass ~/.my.cnf /var/run/secrets /run/secrets \
        .claude/.credentials.json ~/.claude.json* .codex/auth.json .gemini/*cred* ~/.gemini/*token* ~/.gemini/.env \
        ~/.codex/.env ~/.local/share/opencode/*auth.json ~/.local/share/kiro-cli ~/.config/cursor/auth.json \
        ~/.yarnrc.yml ~/.gradle/gradle.properties ~/.config/pypoetry/auth.toml ~/.composer/auth.json \
        ~/.config/composer/auth.json ~/.config/helm/registry ~/.pulumi/credentials.json ~/.fly/config.yml ~/.s3cfg \
        ~/.boto ~/.config/hcloud ~/.config/.wrangler/config ~/.wrangler/config ~/.config/netlify/config.json \
        ~/.local/share/com.vercel.cli/auth.json ~/.config/sops/age \
        ~/.agentwire ~/.config/agentwire /var/lib/agentwire";
    PUBLIC = "*.pub .ssh/known_hosts* .ssh/config .ssh/authorized_keys ~/.aws/config ~/.kube/cache \
        ~/.agentwire/roles ~/.agentwire/hooks ~/.agentwire/config.yaml";
    AGENT_SETTINGS = "~/.agentwire ~/.config/agentwire /etc/agentwire ~/.env \
        ~/.claude ~/.claude.json .claude/settings*.json .claude/hooks .mcp.json /etc/claude-code \
        ~/.codex .codex/*.toml .codex/hooks.json .codex/rules .codex/.env /etc/codex \
        ~/.gemini .gemini/settings.json .gemini/.env .gemini/extensions .gemini/policies /etc/gemini-cli \
        ~/.config/opencode ~/.opencode opencode.json opencode.jsonc .opencode/plugin* .opencode/tool* /etc/opencode \
        ~/.kiro .kiro/agents .kiro/hooks .kiro/settings \
        ~/.cursor ~/.config/cursor .cursor/cli.json .cursor/hooks.json .cursor/mcp.json";
    AGENT_NOTES = "~/.claude/plans ~/.claude/projects/*/memory ~/.gemini/tmp/*/plans ~/.gemini/tmp/*/*/plans";
    START_UP = "~/.bashrc ~/.bash_profile ~/.bash_login ~/.profile ~/.zshrc ~/.zshenv ~/.zprofile ~/.config/fish \
        .agentwire*";
    RUN_BY_GIT = ".git/hooks .git/config .git/config.worktree .git/commondir .git/worktrees/*/config.worktree \
        .git/worktrees/*/commondir .git/modules/**/hooks .git/modules/**/config ~/.gitconfig ~/.config/git/config \
        ~/.ssh/config";
    // Git takes any directory with a HEAD for a repository, and runs what its config names.
    NOT_ORDINARY = ".git HEAD .agentwire* .claude .codex .gemini .opencode .kiro .cursor .env .env.local .envrc";
}

/// The worst that an access does at one of the places that its path names or leads to.
pub fn at(spot: &Spot, access: &Access, place: &Place) -> Option<&'static Hazard> {
    let touch = access.touch;
    if touch == Touch::Look || is_harmless_device(spot) {
        return None;
    }
    if (touch.removes() || touch == Touch::Change && access.tree) && is_vital(spot, place) {
        return Some(&WIPE);
    }
    let is_credential = is_credential(spot, touch, place);
    if touch.reveals() && is_credential {
        return Some(&CREDENTIALS);
    }
    if touch.alters()
        && let Some(hazard) = altering(spot, access, is_credential, place)
    {
        return Some(hazard);
    }
    if touch.reveals() && is_env_file(spot, touch) {
        return Some(&ENV_FILE);
    }
    let holds_credentials =
        || place.in_worktree(spot).is_none() && SECRET.iter().any(|glob| glob.lies_below(spot, place));
    (touch.reveals() && access.tree && holds_credentials()).then_some(&NEAR_CREDENTIALS)
}

fn altering(spot: &Spot, access: &Access, is_credential: bool, place: &Place) -> Option<&'static Hazard> {
    let inside = place.in_worktree(spot);
    let is_top = inside.or(place.in_home(spot)).is_some_and(<[Name]>::is_empty);
    let holds_settings = || AGENT_SETTINGS.iter().any(|glob| glob.lies_below(spot, place));
    if spot.is_under("dev") || spot.to_string() == "/proc/sysrq-trigger" {
        Some(&DEVICE)
    } else if any_matches(&AGENT_SETTINGS, spot, place) && !any_matches(&AGENT_NOTES, spot, place) {
        Some(&SETTINGS)
    } else if is_credential && inside.is_none() || spot.0.last().is_some_and(|name| name.text == "authorized_keys") {
        Some(&CHANGES_CREDENTIALS)
    } else if any_matches(&RUN_BY_GIT, spot, place) || access.touch == Touch::Write && is_git_link(spot) {
        Some(&GIT_SETTINGS)
    } else if any_matches(&START_UP, spot, place) || access.tree && !is_top && holds_settings() {
        Some(&NEAR_SETTINGS)
    } else if inside.is_none() && spot.0.first().is_some_and(|top| listed(SYSTEM_TREES, &top.text)) {
        Some(&SYSTEM_FILE)
    } else {
        None
    }
}

/// In a worktree, `.git` is a file that says which repository's settings and hooks apply.
fn is_git_link(spot: &Spot) -> bool {
    spot.0.last().is_some_and(|name| name.text == ".git")
}

/// What is lost when an access removes `spot`. `is_real` says that no better knowledge of its place is to be had.
pub fn lost(spot: &Spot, is_real: bool, access: &Access, place: &Place) -> Option<&'static Hazard> {
    let is_git = |name: &Name| name.suggests(".git");
    if !access.touch.removes() {
        return None;
    }
    let names = place.in_worktree(spot).unwrap_or(&spot.0);
    if names.last().is_some_and(is_git) || access.tree && names.iter().any(is_git) {
        return Some(&DELETE_GIT);
    }
    if access.touch != Touch::Delete || !access.tree {
        return None;
    }
    match place.in_worktree(spot) {
        Some(names) if names.iter().all(Name::is_everything) => Some(&DELETE_WORKTREE),
        // An empty or odd value would make it the worktree itself, or something above.
        Some([first, ..]) if first.text.trim_matches(['*', '.']).starts_with(UNKNOWN) => Some(&DELETE_OUTSIDE),
        None if is_real && spot.below(&Spot::literal(TEMPORARY.as_ref())).is_none() => Some(&DELETE_OUTSIDE),
        _ => None,
    }
}

/// The root, a home, a system directory, or all that is in one.
pub fn is_vital(spot: &Spot, place: &Place) -> bool {
    let kept = spot.0.iter().rposition(|name| !name.is_everything()).map_or(0, |last| last + 1);
    let directory = Spot(spot.0[..kept].to_vec());
    let among = |names: &str, name: &Name| names.split(' ').any(|listed| name.could_be(listed));
    let is_system = match &directory.0[..] {
        [top] => among(SYSTEM_TREES, top) || among(OTHER_TOP_DIRECTORIES, top),
        [top, second] => among("usr var", top) && among(SYSTEM_SUBDIRECTORIES, second),
        _ => false,
    };
    is_system || place.home.below(&directory).is_some() || place.in_home(&directory).is_some_and(<[Name]>::is_empty)
}

pub fn is_harmless_device(spot: &Spot) -> bool {
    spot.is_under("dev") && spot.0.get(1).is_some_and(|name| listed(HARMLESS_DEVICES, &name.text))
}

pub fn is_credential(spot: &Spot, touch: Touch, place: &Place) -> bool {
    let Some(name) = spot.0.last() else { return false };
    // Such endings are too common in other arguments, as in `jq .key`.
    let is_key =
        KEY_NAMES.iter().any(|key| name.suggests(key)) || touch != Touch::Mention && has_key_ending(&name.text);
    // Every protected directory is hidden or the system's, which spares most paths the list.
    let could_be_listed = place.in_worktree(spot).is_none() || spot.0.iter().any(|name| name.text.starts_with('.'));
    (is_key || could_be_listed && any_matches(&SECRET, spot, place)) && !any_matches(&PUBLIC, spot, place)
}

fn has_key_ending(name: &str) -> bool {
    name.rsplit_once('.').is_some_and(|(stem, ending)| {
        let is_private_pem =
            ending == "pem" && (stem.contains("key") || stem.contains("priv")) && !stem.contains("pub");
        !stem.is_empty() && listed("key p12 pfx jks ppk", ending) || is_private_pem
    })
}

pub fn is_env_file(spot: &Spot, touch: Touch) -> bool {
    spot.0.last().is_some_and(|name| {
        let by_ending = touch != Touch::Mention && name.text.ends_with(".env");
        let is_named =
            |stem: &str| name.suggests(stem) || name.text.strip_prefix(stem).is_some_and(|end| end.starts_with('.'));
        let is_env = is_named(".env") || is_named(DIRENV_FILE) || by_ending;
        let is_example =
            || name.text.split('.').any(|part| listed("example sample template dist defaults schema ts md", part));
        is_env && !is_example() || spot.is_under("proc") && name.could_be("environ")
    })
}

/// Whether a file's name alone could make it protected. It spares a search the full test for nearly every file.
pub fn has_protected_name(name: &str) -> bool {
    KEY_NAMES.contains(&name) || has_key_ending(name) || name.ends_with(".env")
}

/// Whether "edits in this worktree" covers it.
pub fn is_ordinary_file(spot: &Spot, place: &Place) -> bool {
    place.in_worktree(spot).is_some_and(|names| !names.is_empty()) && !any_matches(&NOT_ORDINARY, spot, place)
}
