//! Storing a pasted key where an agent keeps its own.

use agentwire_agents::{Key, KeyPlace};
use agentwire_protocol::runner::{Answer, Refusal, RefusalCode};

use crate::{Runner, files::off_thread, instance::adapter_for};

impl Runner {
    pub async fn store_key(&self, agent_type: &str, key_id: &str, key: &str) -> Answer<()> {
        let keys = adapter_for(agent_type)?.sign_in().map_or(&[][..], |sign_in| sign_in.keys);
        let Some(&Key { place: KeyPlace::File { path, fields }, .. }) = keys.iter().find(|key| key.id == key_id) else {
            return Err(Refusal::new(RefusalCode::Unsupported, "This agent keeps no such key in a file."));
        };
        let (home, fields) = (self.home.clone(), fields(key));
        off_thread(move || home.set_fields(path, fields)).await.map_err(|error| {
            Refusal::new(
                RefusalCode::Failed,
                format!("Cannot store the key in ~/{path} ({error}): repair or remove it."),
            )
        })
    }
}
