//! A trusted project's set-up script, run in the instance's own terminal before the agent.

use std::{ffi::OsString, time::Duration};

/// The wait for an agent's readiness begins when the script has ended, or after this long.
pub const PATIENCE: Duration = Duration::from_secs(24 * 60 * 60);
/// The payload of the OSC 133 that the wrapper prints before it becomes the agent.
pub const DONE: &str = "agentwire-set-up";

/// The mark lies with the worktree's own git files, so the script runs until it has succeeded once there.
const WRAPPER: &str = r#"
script=.agentwire/setup
if [ -f $script ] && mark=$(git rev-parse --git-path agentwire-set-up) && [ ! -e "$mark" ]; then
  printf '\033[1mRunning %s\033[0m\n' $script
  if [ -x $script ]; then $script; else bash $script; fi || {
    code=$?
    echo "$script failed with code $code. Fix it in a shell, then restart this instance."
    exit $code
  }
  : >"$mark"
fi
printf '\033]133;%s\007' "$0"
exec "$@"
"#;

pub fn before(command: Vec<OsString>) -> Vec<OsString> {
    ["/bin/sh", "-c", WRAPPER, DONE].map(OsString::from).into_iter().chain(command).collect()
}
