// Each real agent's gate in a runner pod, which has the image's baked files and no root.
import { PROFILES } from "../conformance/profiles/index.ts";
import { bash, expect } from "../harness/index.ts";
import { run } from "./deployment.ts";
import { test } from "./release.ts";

test("every agent's gate is enforced in a pod", async ({ user, model }) => {
  const { terminal } = await user.shell();
  for (const profile of PROFILES) {
    await test.step(profile.type, async () => {
      for (const [path, content] of Object.entries(profile.home?.(model.url) ?? {})) {
        await run(terminal, `install -D -m 600 /dev/stdin ~/${path} <<'END'\n${JSON.stringify(content)}\nEND`);
      }
      const play = model.script([bash("touch denied"), bash("touch allowed"), { text: "Done." }]);
      const { id, path } = await user.startInstance({ agent_type: profile.type, model: profile.model });
      const { turn } = await user.prompt(id, play.prompt);
      for (const decision of ["deny", "allow"] as const)
        await user.decide((await user.pendingRequest(id)).id, decision);
      expect(await user.waitForTurn(id, turn)).toMatchObject({ gate: "enforced", warnings: [] });
      expect((await run(terminal, `ls ${path}`)).output).toBe("allowed");
      await user.act(id, "stop");
    });
  }
});
