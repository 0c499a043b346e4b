#!/usr/bin/env bash
# Usage: ci-job.sh PROJECT_ID JOB_ID PROMPT
# Has an agent do one task on the branch ci/JOB_ID. Prints its last message, and writes its changes to changes.patch.
# Needs curl, jq, AGENTWIRE_URL, and AGENTWIRE_TOKEN with the scope `instances`. Running it again for one JOB_ID, within
# 48 hours, joins the same instance.
set -euo pipefail
project=${1:?project id} job=${2:?job id} prompt=${3:?prompt}
: "${AGENTWIRE_URL:?}" "${AGENTWIRE_TOKEN:?}"
deadline=$((SECONDS + ${TIMEOUT_SECONDS:-1800}))
answer=$(mktemp)

# Leaves the body in $answer and the status in $status. It tries again when the server is away or its answer is lost.
api() {
  local method=$1 path=$2 attempt
  shift 2
  for attempt in 1 2 3 4 5 6; do
    # The token comes through a pipe, so that no process list shows it.
    status=$(curl --silent --show-error --max-time 300 --request "$method" --output "$answer" \
      --write-out '%{http_code}' --header @<(echo "Authorization: Bearer $AGENTWIRE_TOKEN") \
      "$@" "$AGENTWIRE_URL/api$path") || status=lost
    case $status in
      2??) return ;;
      lost | 429 | 502 | 503 | 504) sleep "$attempt" ;;
      *) break ;;
    esac
  done
  echo "$method $path: $status $(jq --raw-output .detail "$answer" 2>/dev/null)" >&2
  return 1
}

finish() {
  if [[ -n ${id:-} ]]; then api POST "/instances/$id/stop" || true; fi
  rm -f "$answer"
}
trap finish EXIT

api GET "/projects/$project"
if [[ $(jq .git_url "$answer") != null ]]; then api POST "/projects/$project/fetch"; fi

# The key makes a retry safe: it answers with the instance that the first try created.
body=$(jq --null-input --arg project "$project" --arg job "$job" --arg prompt "$prompt" --arg agent "${AGENT:-claude}" \
  '{name: "ci-\($job)", agent_type: $agent, project_id: $project, branch: "ci/\($job)", prompt: $prompt}')
api POST /instances --header "Idempotency-Key: ci-$job" --header 'Content-Type: application/json' --data-raw "$body"
id=$(jq --raw-output .id "$answer")
echo "Watch it at $AGENTWIRE_URL/instances/$id" >&2

# 200 says that the turn or the instance has ended, and 202 that neither has yet.
while :; do
  left=$((deadline - SECONDS))
  if ((left <= 0)); then
    echo "The agent did not finish in time." >&2
    exit 1
  fi
  api GET "/instances/$id/wait?turn=1&timeout=$((left < 25 ? left : 25))"
  if [[ $status == 200 ]]; then break; fi
done
jq --raw-output '.last_turn.message // .status_message // ""' "$answer"
outcome=$(jq --raw-output '.last_turn.outcome // .status' "$answer")

api GET "/instances/$id/diff"
jq --raw-output '.files[] | "\(.status) \(.path)"' "$answer" >&2
api GET "/instances/$id/patch"
cat "$answer" >changes.patch

if [[ $outcome != completed ]]; then
  echo "The turn was not completed: $outcome." >&2
  exit 1
fi
