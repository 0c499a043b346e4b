import { dialogChecks } from "./checks/dialogs.ts";
import { gateChecks } from "./checks/gate.ts";
import { lifetimeChecks } from "./checks/lifetime.ts";
import { recordChecks } from "./checks/records.ts";
import { tamperingChecks } from "./checks/tampering.ts";
import { turnChecks } from "./checks/turns.ts";
import { test } from "./fixtures.ts";
import { PROFILES } from "./profiles/index.ts";

for (const profile of PROFILES) {
  test.describe(profile.type, () => {
    test.use({ profile });
    gateChecks(profile);
    turnChecks();
    dialogChecks(profile);
    tamperingChecks(profile);
    lifetimeChecks(profile);
    recordChecks(profile);
  });
}
