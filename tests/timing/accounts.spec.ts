// Prints the figures of docs/accounts.md. Nothing here asserts a time.
import { IdentityProvider } from "../harness/identity-provider.ts";
import { byId, expect, ok, test, times } from "../harness/index.ts";
import { time } from "./time.ts";

test("signing in", async ({ startServer }) => {
  const provider = await IdentityProvider.start();
  const server = await startServer({ config: provider.config({ allowed_domains: ["example.com"] }) });
  provider.serve(server.url);
  provider.people.dev = { email: "dev@example.com", email_verified: true };
  await time("with a password", 20, () => server.admin());
  await time("through a provider on loopback, its own work included", 20, async () => {
    expect((await provider.signIn(server.client(), "dev")).status).toBe(200);
  });
  provider.stop();
});

for (const [instances, files] of [
  [1, 100],
  [20, 100_000],
] as const) {
  test(`offboarding someone with ${instances} instances and ${files} files`, async ({ server, user }) => {
    const admin = await server.admin();
    const [shell] = await times(instances, () => user.shell());
    await shell?.run(`cd; for d in $(seq ${files / 100}); do mkdir $d; (cd $d; touch $(seq 100)); done`);
    await time(`offboarding, ${instances} instances`, 1, () =>
      ok(admin.api.PATCH("/api/users/{id}", { ...byId(user.id), body: { disabled: true } })),
    );
    await time(`deleting ${files} files`, 1, () => ok(admin.api.DELETE("/api/users/{id}/files", byId(user.id))));
  });
}
