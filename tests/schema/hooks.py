"""Aims Schemathesis at things that exist, and keeps its calls short and on this machine."""

import itertools
import json
import os
import re
from pathlib import Path

import schemathesis
from schemathesis.openapi.checks import RejectedPositiveData

SCENE = json.loads(os.environ["SCENE"])
UUID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}")
ADDRESS_FIELDS = ("url", "endpoint", "git_url")
UNGUESSABLE = (*ADDRESS_FIELDS, "approver_ids", "expires_at", "gate_key", "key_id", "keys", "origin", "session")
LINES = Path(__file__).with_name("unstated-rules.txt").read_text().splitlines()
UNSTATED_RULES = re.compile("|".join(line for line in LINES if line and not line.startswith("#")))
calls = itertools.count()


@schemathesis.hook
def before_load_schema(context, document):
    """Gives each operation the access walk's valid body as an example, so that its success is checked too."""
    for label, call in SCENE["calls"].items():
        method, path = label.split()
        if "json" in call:
            body = document["paths"][path][method.lower()]["requestBody"]["content"]["application/json"]
            body["example"] = call["json"]


@schemathesis.hook
def before_call(context, case, kwargs):
    aim_at_what_exists(case)
    number = next(calls)
    if case.meta and case.meta.generation.mode.is_positive:
        fit_the_scene(case, number)
    if isinstance(key := case.headers.get("Idempotency-Key"), str):
        # HTTP drops these blanks, and the client library refuses to send them.
        case.headers["Idempotency-Key"] = key.strip(" \t")
    keep_short(case)
    keep_at_home(case)
    case.headers["X-Forwarded-For"] = f"127.2.{number // 250 % 250}.{number % 250 + 1}"


@schemathesis.hook
def filter_failure(context, failure, case, response):
    """Every other refusal of what the document allows is a failure, as is every failure of another check."""
    return not (isinstance(failure, RejectedPositiveData) and UNSTATED_RULES.search(response.json()["detail"]))


def aim_at_what_exists(case):
    """A made-up id is only ever a 404. Some stay, as do the real ones of the stateful phase, which are version 7."""
    phase = case.meta and case.meta.phase.name.value
    for name, real in zip(re.findall(r"{(\w+)}", case.operation.path), SCENE["calls"][case.operation.label]["ids"]):
        value = str(case.path_parameters.get(name))
        if not real or not UUID.fullmatch(value):
            continue
        if not {"stateful": value[14] == "7", "fuzzing": value[-1] in "01"}.get(phase):
            case.path_parameters[name] = real


def fit_the_scene(case, number):
    """Three valid calls in four get a key of their own, and a real value in each field that cannot be guessed."""
    if number % 4 == 0:
        return
    if "Idempotency-Key" in case.headers:
        case.headers["Idempotency-Key"] = f"call {number}"
    real = SCENE["calls"][case.operation.label].get("json", {}) | SCENE["fields"]
    if isinstance(case.body, dict):
        case.body = case.body | {name: real[name] for name in UNGUESSABLE if case.body.get(name) and name in real}


def keep_short(case):
    """A valid time to wait becomes none. An invalid one stays as it is."""
    for name in {"wait", "timeout"} & {parameter.name for parameter in case.operation.query}:
        value = str(case.query.get(name, 0))
        if re.fullmatch(r"\+?[0-9]{1,5}", value) and int(value) <= 86_400:
            case.query[name] = 0


def keep_at_home(case):
    """Whatever could name a host becomes a path at the test's own receiver."""
    for field in ADDRESS_FIELDS:
        value = case.body.get(field) if isinstance(case.body, dict) else None
        if isinstance(value, str) and ":" in value and not value.startswith(SCENE["receiver"]):
            home = SCENE["receiver"] + "/"
            case.body[field] = home + value[len(home) :]
