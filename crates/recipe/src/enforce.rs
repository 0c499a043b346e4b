//! Fits a wish to the agent: what it lacks is supplied by us, reported, or a reason not to start.

use agentwire_agents::Adapter;
use agentwire_protocol::{
    api::{Capabilities, Gate, Mode, Preview},
    runner::{HookUse, Tuning},
    tool::ToolLimits,
};

use crate::{Fault, Inputs, Recipe, layers::Layers, resolve::Wish};

/// They travel as one argument, and Linux takes 128 KiB.
const MAX_INSTRUCTION_BYTES: usize = 100 << 10;

pub fn fit(layers: &Layers<'_>, wish: Wish<'_>, mut warnings: Vec<String>) -> Result<Recipe, Fault> {
    let Wish { adapter, session_type, mode, roles, tools } = wish;
    let (inputs, identity) = (layers.inputs, adapter.identity());
    let name = identity.display_name;
    let can = inputs.probed.map_or(adapter.capabilities(), |agent| agent.capabilities);

    let hooks_enabled = layers.setting(adapter, |section| section.permissions.hooks_enabled) != Some(false);
    let hooks = if !hooks_enabled || !layers.is_on(|fallback| fallback.use_agentwire_hooks) {
        HookUse::Off
    } else if !layers.is_on(|fallback| fallback.use_agentwire_permissions) {
        HookUse::Observe
    } else {
        HookUse::Gate
    };
    let gate = expected_gate(inputs, adapter, can.remote_approval && hooks == HookUse::Gate);
    let mode = permitted_mode(inputs, mode, &mut warnings)?;
    check_mode(inputs, name, mode, gate)?;

    let nearest = session_type.nearest(identity.agent_type, mode);
    if session_type.agent.is_some_and(|named| named != identity.agent_type) {
        let asked = session_type.session_type;
        warnings
            .push(format!("The type `{asked}` names another agent. On {name} it is `{nearest}`, in mode `{mode}`."));
    }

    let mut lacking = Vec::new();
    if !enforces_itself(&tools, can) {
        if gate == Gate::Native || !layers.is_on(|fallback| fallback.implement_role_filtering) {
            let why =
                if gate == Gate::Native { "AgentWire's gate is not in use" } else { "implement_role_filtering is off" };
            return Err(Fault(format!("{name} cannot enforce the roles' tool limits, and {why}. Choose other roles.")));
        }
        lacking.push(format!("{name} has no tool lists of its own, so the gate alone enforces the roles' limits."));
    }

    let texts: Vec<&str> =
        roles.iter().map(|role| role.instructions.as_str()).filter(|text| !text.is_empty()).collect();
    let text = Some(texts.join("\n\n")).filter(|text| !text.is_empty());
    if text.as_ref().is_some_and(|text| text.len() > MAX_INSTRUCTION_BYTES) {
        return Err(Fault(format!("The roles' instructions are over {MAX_INSTRUCTION_BYTES} bytes together.")));
    }
    let (instructions, preamble) = match text {
        Some(text) if can.system_prompt => (Some(text), None),
        Some(text) if layers.is_on(|fallback| fallback.prepend_role_instructions) => {
            lacking
                .push(format!("{name} takes no system prompt, so the roles' instructions go before the first prompt."));
            (None, Some(text))
        }
        Some(_) => {
            warnings.push(format!("{name} gets no role instructions: prepend_role_instructions is off."));
            (None, None)
        }
        None => (None, None),
    };
    // Only notes on what we make up for can be silenced. What is dropped is always reported.
    if layers.is_on(|fallback| fallback.warn_on_missing) {
        warnings.append(&mut lacking);
    }

    let command = inputs.server.command_for(identity.agent_type).cloned();
    let in_command = |placeholder| command.as_ref().is_some_and(|command| command.uses(placeholder));
    let mut model = layers.model(adapter, &roles);
    if let Some(model) = model.take_if(|_| !can.model && !in_command("model")) {
        warnings.push(format!("{name} cannot be given a model, so `{model}` is ignored."));
    }
    let fork = layers.setting(adapter, |section| section.fork_session) == Some(true);
    let mut session = layers.setting(adapter, |section| section.session_id.clone()).map(|id| (id, fork));
    if session.take_if(|_| !in_command("session_id") && !(if fork { can.fork } else { can.resume })).is_some() {
        warnings.push(format!("{name} cannot go on from the configured session_id, so this is a new conversation."));
    }
    if gate == Gate::Native && identity.gated {
        warnings
            .push(format!("AgentWire's gate is not in use, so {name} asks in its own terminal and no rule applies."));
    }

    let tuning = Tuning {
        command: None,
        instructions,
        preamble,
        tools: tools.clone(),
        hooks,
        agent_role: layers.agent_role(adapter).map(str::to_owned),
        config_path: layers.setting(adapter, |section| section.config_path.clone()),
    };
    let preview = Preview {
        agent_type: identity.agent_type.to_owned(),
        agent_display_name: name.to_owned(),
        session_type: nearest,
        mode,
        roles: roles.iter().map(|role| role.name.clone()).collect(),
        model,
        tools,
        gate,
        voice: layers.project.voice.clone(),
        warnings,
    };
    Ok(Recipe { preview, session, command, tuning })
}

fn expected_gate(inputs: &Inputs<'_>, adapter: &dyn Adapter, in_use: bool) -> Gate {
    let tested = adapter.identity().package.as_ref().map(|package| package.version);
    let is_baked = inputs.probed.is_some_and(|agent| agent.baked_gate);
    let is_exposed = !inputs.sandboxed && adapter.doubt_without_sandbox(inputs.protects_gate, is_baked).is_some();
    match inputs.probed {
        _ if !in_use => Gate::Native,
        _ if tested.is_none() => Gate::Unverified,
        Some(agent) if is_exposed || agent.version.as_deref() != tested => Gate::Unverified,
        // One that cannot start is refused for that reason, which says more.
        _ => Gate::Enforced,
    }
}

/// A caller who asks for a forbidden `bypass` is refused. One who only inherits it gets `prompted`.
fn permitted_mode(inputs: &Inputs<'_>, mode: Mode, warnings: &mut Vec<String>) -> Result<Mode, Fault> {
    if mode != Mode::Bypass || inputs.consent.bypass {
        return Ok(mode);
    }
    let by_type = inputs.request.session_type.and_then(|asked| crate::session_types::meaning(asked).mode);
    if inputs.request.mode.or(by_type).is_some() {
        return Err(Fault("The admin has forbidden the mode `bypass` on this server.".into()));
    }
    warnings.push("The admin has forbidden the mode `bypass`, so this runs in `prompted`.".into());
    Ok(Mode::Prompted)
}

fn check_mode(inputs: &Inputs<'_>, name: &str, mode: Mode, gate: Gate) -> Result<(), Fault> {
    let cause = match gate {
        _ if mode == Mode::Prompted => return Ok(()),
        Gate::Native => "it runs without AgentWire's gate. Use the mode `prompted`",
        Gate::Unverified if !inputs.consent.unverified => {
            "its gate is not verified here. Use `prompted`, or ask the admin to set permissions.allow_unverified"
        }
        _ => return Ok(()),
    };
    Err(Fault(format!("{name} cannot run in the mode `{mode}`, because {cause}.")))
}

fn enforces_itself(tools: &ToolLimits, can: Capabilities) -> bool {
    (tools.allowed.is_none() || can.tool_allow_list) && (tools.denied.is_empty() || can.tool_deny_list)
}
