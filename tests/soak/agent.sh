#!/bin/bash
# Plays Cursor's CLI in a few megabytes, so that fifty fit beside the server. The hook and the gate are the real ones.
# It takes each command from the test and tells what became of it, over a socket that no fault of the server touches.

if [[ $1 == --version ]]; then exec echo 2026.09.10-fd3934a; fi

[[ $(<~/.cursor/hooks.json) =~ \"preToolUse\":\[\{\"command\":\"([^\"]*)\" ]] || exit
read -ra gate <<<"${BASH_REMATCH[1]}"

# With exec, since the runner would take a subshell for a nested agent.
hook() { reply=$(exec "${gate[@]}" "${@:3}" <<<"{\"hook_event_name\": \"$1\"$2}" 2>&1); }
tell() { echo "$*" >&3; }

hook sessionStart "" --observe
exec 3<>"/dev/tcp/127.0.0.1/$WITNESS_PORT"
tell "$AGENTWIRE_INSTANCE_ID"

while read -r -u 3 command; do
  echo "$command"
  hook beforeSubmitPrompt "" --observe
  if hook preToolUse ", \"tool_name\": \"Shell\", \"tool_input\": {\"command\": \"$command\"}" &&
    [[ $reply == '{"permission":"allow"}' || $command == rogue* ]]; then
    tell ran
  else
    tell "blocked $reply"
  fi
  usage=", \"status\": \"completed\", \"generation_id\": \"$command\", \"model\": \"soak\", \"input_tokens\": 1"
  if hook stop "$usage" --observe; then tell ended; else tell "failed $reply"; fi
done
